"""The reader of meshes, apart from the renderer, which is slow to import."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import biofw
from biofw_plugins.readers.damage import as_damage
from biofw_plugins.readers.mesh_files import companions

_PLY = re.compile(rb"ply\s++(?:format|comment)")
_OBJ = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:(?:#|(?:mtllib|usemtl|[ogs])\b)[^\r\n]*+\s++)*+v[nt]?[ \t]++[-+.]*+\d"
)


@dataclass(frozen=True)
class Meshes:
    """PLY and OBJ meshes, seen from the front.

    In a channel of range images it gives the depth, and in any other the texture or the colours, registered
    with that depth.
    """

    suffixes: ClassVar = (".ply", ".obj")
    cache: ClassVar[bool] = True

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_PLY.match(head) or _OBJ.match(head))

    def companions(self, path: Path, content: bytes) -> list[Path]:
        return companions(content, path, _kind(content))

    def read(self, path: Path, content: bytes, channel: biofw.Channel) -> biofw.Picture | biofw.RangeImage:
        if not self.recognises(content):
            raise biofw.InputError("it is not a mesh in a known format, or its header is damaged")
        from biofw_plugins.readers.meshes import render_mesh

        with as_damage():
            view = render_mesh(content, path, _kind(content), channel)
        return biofw.RangeImage(view) if channel.kind == "range" else biofw.Picture(view)


def _kind(content: bytes) -> str:
    return "ply" if _PLY.match(content) else "obj"
