"""biofw inspect"""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer

import biofw
from biofw.cli.options import PluginFiles, Texts, White, option
from biofw.errors import InputError

FORMATS = (".png", ".pdf", ".svg")


def inspect(
    system: Annotated[str, typer.Argument(metavar="SYSTEM", help="A name or a line.", show_default=False)],
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="One sample's file.", show_default=False)],
    plugins: PluginFiles = None,
    white: White = None,
    channel: Annotated[str | None, option("--channel", "NAME", "Its channel, if not the probes'.")] = None,
    metadata: Annotated[Texts, option("--metadata", "NAME=VALUE", "What a step must know of it.")] = None,
    out: Annotated[
        Path | None, option("--out", "FILE", "A .png, .pdf or .svg. Default: inspect.png.")
    ] = None,
) -> None:
    """Draw what each step of a system makes of one sample."""
    names = (Path(f"inspect-{number}.png" if number > 1 else "inspect.png") for number in count(1))
    out = out or next(path for path in names if not path.exists())
    if out.suffix.lower() not in FORMATS:
        raise InputError(f"--out must name a file that ends in one of {', '.join(FORMATS)}, not {out}.")
    if out.resolve() == image.resolve():
        raise InputError(f"--out would replace the sample itself, {image}.")
    known = dict(map(_name_and_value, metadata or ()))
    biofw.inspect(system, image, plugins=plugins or (), channel=channel, white=white, metadata=known, out=out)
    print(f"Saved in {out}")


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--metadata takes NAME=VALUE, not {text!r}.")
    return name, value
