"""The options that several commands take."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand


def option(name: str, metavar: str, text: str) -> Any:
    """Return an option that takes a value. Left out, it is None, and the Python API's default holds."""
    return Option(name, metavar=metavar, help=text, show_default=False)


Texts = list[str] | None
Paths = list[Path] | None
PluginFiles = Annotated[Paths, option("--plugin", "FILE.py", "A file of your own plugins.")]
MetricCalls = Annotated[Texts, option("--metric", "METRIC", "Also this, as in 'd = min_dcf(prior=0.05)'.")]
Format = Annotated[str | None, option("--format", "NAME", "The list format, if it is not recognised.")]
Columns = Annotated[str | None, option("--columns", "NAMES", "'label,gallery,probe', or 'old=new'.")]
Join = Annotated[Paths, option("--join", "FILE", "Add the columns of a key, or of samples or subjects.")]
JoinColumns = Annotated[Texts, option("--join-columns", "NAMES", "As --columns, for the --join before it.")]
Pairs = Annotated[Paths, option("--pairs", "FILE", "A pair list that names the protocol's samples.")]
AllPairs = Annotated[bool, Option("--all-pairs", help="Compare every two samples once.")]
Pattern = Annotated[str | None, option("--pattern", "TEXT", "How names give the subject: '{subject}_*.jpg'.")]
White = Annotated[float | None, option("--white", "VALUE", "White in pictures of over 8 bits: 1, or 4095.")]
Fmrs = Annotated[list[float] | None, option("--fmr", "RATE", "A target false match rate, such as 0.001.")]
Fars = Annotated[list[float] | None, option("--far", "RATE", "Show TAR at this FAR, such as 1e-4.")]
By = Annotated[str | None, option("--by", "COLUMN", "Also give rates for each value of this column.")]
ExcludeSame = Annotated[
    str | None, option("--exclude-same", "COLUMN", "Leave out mates with the probe's own camera, say.")
]
Quality = Annotated[Texts, option("--quality", "COLUMN", "Error against discard, by this quality.")]
Seed = Annotated[int, Option(metavar="N", help="Fixes all that is random.")]
Jobs = Annotated[int | None, option("--jobs", "N", "Cores to use. By default, all.")]
Out = Annotated[Path | None, option("--out", "DIR", "The run folder. By default, a new one under runs/.")]
AsJson = Annotated[bool, Option("--json", help="Print results.json, and no table.")]


class JoiningCommand(TyperCommand):
    """A command in which each --join-columns belongs to the --join before it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names = [word.partition("=")[0] for word in args]
        joining = [(at, name) for at, name in enumerate(names) if name in ("--join", "--join-columns")]
        for (at, name), (_, following) in reversed([*pairwise([*joining, (0, "--join")])]):
            if name == following == "--join":
                args.insert(at, "--join-columns=")
        return super().parse_args(ctx, args)
