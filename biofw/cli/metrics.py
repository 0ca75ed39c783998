"""biofw metrics"""

from pathlib import Path
from typing import Annotated, Any

import typer

from biofw.cli.options import Format, MetricCalls, PluginFiles
from biofw.cli.output import finish, output_to_stderr


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


def metrics(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Score files, one for each system.", show_default=False),
    ] = None,
    genuine: Annotated[list[Path] | None, _option("--genuine", "FILE", "Genuine scores, one a line.")] = None,
    impostor: Annotated[
        list[Path] | None, _option("--impostor", "FILE", "Impostor scores, one a line.")
    ] = None,
    true_pairs: Annotated[
        Path | None,
        _option("--true-pairs", "FILE", "Each probe's true template, for 'probe template score' rows."),
    ] = None,
    distance: Annotated[bool, typer.Option("--distance", help="Lower scores mean more alike.")] = False,
    by: Annotated[
        str | None, _option("--by", "COLUMN", "Also give rates for each value of this column.")
    ] = None,
    fmr: Annotated[
        list[float] | None, _option("--fmr", "RATE", "A target false match rate, such as 0.001. Repeatable.")
    ] = None,
    metric: MetricCalls = None,
    list_format: Format = None,
    plugin: PluginFiles = None,
    development: Annotated[
        list[Path] | None,
        _option("--dev", "FILE", "Development scores to fix thresholds on, one for each FILE."),
    ] = None,
    threshold: Annotated[
        list[float] | None, _option("--threshold", "SCORE", "Also give rates at this threshold. Repeatable.")
    ] = None,
    score: Annotated[
        list[str] | None, _option("--score", "COLUMN", "The column of scores. Repeat it for several systems.")
    ] = None,
    label: Annotated[
        str | None, _option("--label", "COLUMN", "The column that marks genuine trials.")
    ] = None,
    out: Annotated[
        Path | None, _option("--out", "DIR", "The run folder. Default: a new one in runs/.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Evaluate scores from bob, pyeer or any CSV."""
    from biofw.api.measurement import measure
    from biofw.metrics.summary import DEFAULT_FMRS
    from biofw.runs.placement import check_writable

    check_writable(out)
    with output_to_stderr():
        result = measure(
            files or None,
            genuine=genuine or None,
            impostor=impostor or None,
            true_pairs=true_pairs,
            development=development or None,
            threshold=threshold or (),
            distance=distance,
            by=by,
            fmr=fmr or DEFAULT_FMRS,
            metric=metric or (),
            format=list_format,
            plugins=plugin or (),
            score_column=score or (),
            label_column=label,
        )
    finish(result, out, as_json)
