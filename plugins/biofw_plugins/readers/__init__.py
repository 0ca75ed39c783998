"""The bundled readers. Every run on files imports their classes, so their libraries load only on use."""

from biofw import Reference

READERS = {
    "npy": Reference(f"{__name__}.npy:Npy", "reader", "One NumPy array."),
    "scans": Reference(f"{__name__}.frgc:Scans", "reader", "FRGC's range scans."),
    "meshes": Reference(
        f"{__name__}.mesh_reader:Meshes", "reader", "PLY and OBJ meshes, seen from the front."
    ),
    "audio": Reference(
        f"{__name__}.audio:Audio", "reader", "Sound files, as one channel of float32 from -1 to 1."
    ),
    "iso_minutiae": Reference(
        f"{__name__}.minutiae:IsoMinutiae", "reader", "Fingerprint minutiae records of ISO/IEC 19794-2:2005."
    ),
    "numbers": Reference(
        f"{__name__}.numbers:Numbers",
        "reader",
        "Numbers as text: a row for each point, and a column for each of its values.",
    ),
    # Last, because it asks Pillow about any file that the others do not recognise.
    "pictures": Reference(
        f"{__name__}.pictures:Pictures", "reader", "Picture files, upright and at full depth."
    ),
}
