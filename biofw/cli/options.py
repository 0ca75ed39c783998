"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

PluginFiles = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="A file of your own plugins.")
]
MetricCalls = Annotated[
    list[str] | None,
    Option(
        "--metric", metavar="METRIC", help="A further metric, such as 'd = min_dcf(prior=0.05)'. Repeatable."
    ),
]
Format = Annotated[
    str | None, Option("--format", metavar="NAME", help="The list format, if it is not recognised.")
]
White = Annotated[
    float | None, Option(metavar="VALUE", help="White in pictures of more than 8 bits, such as 1 or 4095.")
]
