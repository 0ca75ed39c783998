"""The material and texture files that a PLY or OBJ mesh refers to."""

import os
import re
from pathlib import Path, PurePosixPath

from biofw import read_file

_MTL_STATEMENT = re.compile(rb"^[ \t]*+(newmtl|map_kd)[ \t]++([^\r\n]++)", re.IGNORECASE | re.MULTILINE)


def ply_header(data: bytes) -> bytes:
    return data[: max(data.find(b"end_header"), 0)]


def library_name(obj: bytes) -> str | None:
    match = re.search(rb"mtllib[ \t]++([^\r\n]++)", obj)
    return os.fsdecode(match[1].strip()) if match else None


def material_name(written: bytes) -> str:
    return " ".join(written.decode("latin-1").split())


def find_beside(path: Path, name: str) -> Path | None:
    """Scanners write Windows paths, and absolute ones, for a file that now lies beside the mesh."""
    written = PurePosixPath(name.replace("\\", "/"))
    places = (path.parent / written, path.parent / written.name)
    return next((place for place in places if place.is_file()), None)


def texture_names(data: bytes, path: Path, kind: str) -> tuple[Path, dict[str, str]]:
    """The file that names the textures, and each material's texture. A PLY's one material is called ""."""
    if kind == "ply":
        match = re.search(rb"(?i)comment[ \t]++TextureFile[ \t]++([^\r\n]++)", ply_header(data))
        return path, {"": os.fsdecode(match[1].strip())} if match else {}
    name = library_name(data)
    library = None if name is None else find_beside(path, name)
    if library is None:
        return path, {}
    textures, material = {}, ""
    for keyword, value in _MTL_STATEMENT.findall(read_file(library).removeprefix(b"\xef\xbb\xbf")):
        if keyword.lower() == b"newmtl":
            material = material_name(value)
        else:
            textures[material] = os.fsdecode(value.strip())
    return library, textures


def companions(data: bytes, path: Path, kind: str) -> list[Path]:
    """Those that exist: the depth can be rendered without any."""
    library, textures = texture_names(data, path, kind)
    files = [library, *(find_beside(library, name) for name in textures.values())]
    return [file for file in dict.fromkeys(files) if file is not None and file != path]
