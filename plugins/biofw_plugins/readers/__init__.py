"""The bundled readers. Every run on files imports the four classes, so their libraries load only on use."""

from biofw import Reference

READERS = {
    "npy": Reference(f"{__name__}.npy:Npy", "reader", "One NumPy array."),
    "scans": Reference(f"{__name__}.frgc:Scans", "reader", "FRGC's range scans."),
    "meshes": Reference(
        f"{__name__}.mesh_reader:Meshes", "reader", "PLY and OBJ meshes, seen from the front."
    ),
    # Last, because it asks Pillow about any file that the others do not recognise.
    "pictures": Reference(
        f"{__name__}.pictures:Pictures", "reader", "Picture files, upright and at full depth."
    ),
}
