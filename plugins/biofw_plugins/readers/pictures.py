"""The reader of picture files, which goes by their content."""

import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import ClassVar

import biofw
from biofw_plugins.readers.damage import as_damage
from biofw_plugins.readers.netpbm import decode_netpbm

_SIGNATURE = re.compile(
    rb"""(?P<netpbm>P[2356fF]\s*+[#\d])
    | \xff\xd8\xff | \x89PNG | GIF8[79]a | II[*+]\0 | MM\0[*+] | BM.{4}\0{4} | RIFF.{4}WEBP
    | .{4}ftyp(?:avi|hei|hev|mif) | \0\0\0\x0cjP | \xff\x4f\xff\x51""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Pictures:
    """Picture files, upright and at full depth.

    PGM, PPM, PFM, JPEG, PNG, TIFF and the other raster formats of Pillow. A file that is cut short, or that
    line-end conversion has damaged, is refused.
    """

    suffixes: ClassVar = (
        *(".jpg", ".jpeg", ".png", ".pgm", ".ppm", ".pnm", ".pbm", ".pfm", ".bmp", ".gif", ".tif", ".tiff"),
        *(".webp", ".avif", ".heic", ".jp2"),
    )
    cache: ClassVar[bool] = True

    @staticmethod
    def recognises(head: bytes) -> bool:
        if _SIGNATURE.match(head):
            return True
        from biofw_plugins.readers.images import open_image  # Pillow knows many rarer formats

        try:
            open_image(BytesIO(head))
        except Exception as error:  # however it declines
            return isinstance(error, biofw.InputError)
        return True

    def read(self, path: Path, content: bytes) -> biofw.Picture:
        if not content:
            raise biofw.InputError("it is empty")
        with as_damage():
            if (found := _SIGNATURE.match(content)) and found["netpbm"]:
                return biofw.Picture(*decode_netpbm(content))
            from biofw_plugins.readers.images import decode_image

            return biofw.Picture(*decode_image(content))
