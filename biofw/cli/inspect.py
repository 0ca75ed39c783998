"""biofw inspect"""

from itertools import chain, count
from pathlib import Path
from typing import Annotated

import typer

from biofw.cli.options import PluginFiles, White
from biofw.errors import InputError

FORMATS = (".png", ".pdf", ".svg")


def inspect(
    system: Annotated[str, typer.Argument(metavar="SYSTEM", help="A name or a line.", show_default=False)],
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="One sample's file.", show_default=False)],
    plugins: PluginFiles = None,
    white: White = None,
    channel: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sample's channel. By default, the probes'.")
    ] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="What a step needs to know of the sample.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .png, .pdf or .svg file. By default, a new inspect.png."),
    ] = None,
) -> None:
    """Draw what each step of a system makes of one sample."""
    import biofw

    out = out or _unused_name()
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


def _unused_name() -> Path:
    numbered = (Path(f"inspect-{number}.png") for number in count(2))
    return next(path for path in chain([Path("inspect.png")], numbered) if not path.exists())
