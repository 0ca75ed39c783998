"""The outcome of a run, as Python code and notebooks see it."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType

from biofw.errors import InputError, RegressionError, unknown
from biofw.files import PathLike, short_names
from biofw.metrics.catalogue import Catalogue
from biofw.metrics.estimates import Comparison, Counts, Metrics
from biofw.runs.assemble import make_record
from biofw.runs.document import Document, Run, SystemResult, to_json
from biofw.runs.gate import regressions
from biofw.runs.merge import merge_runs
from biofw.runs.run_folder import load_run, run_folder, save_run
from biofw.runs.score_export import export_scores

_TEXT_WIDTH = 110


@dataclass(frozen=True, repr=False)
class SystemFigures:
    """One system's figures on one protocol."""

    document: SystemResult
    """Its entry in results.json."""

    @property
    def name(self) -> str:
        """The system's name: its label, or else its line."""
        return self.document["name"]

    @property
    def protocol(self) -> str:
        """The name of the protocol that it ran on."""
        return self.document["protocol"]

    @property
    def metrics(self) -> Metrics:
        """Each figure by its key, such as "eer", with its `value` and its interval's `low` and `high`."""
        return self.document["metrics"]

    @property
    def counts(self) -> Counts:
        """How many subjects, probes, templates and trials stand behind the figures."""
        return self.document["counts"]

    def __repr__(self) -> str:
        values = ((name, estimate["value"]) for name, estimate in self.metrics.items())
        figures = ", ".join(f"{name} {value:.4g}" for name, value in values if value is not None)
        return f"<{self.name} on {self.protocol}: {figures}>"


class Result:
    """Prints as the command's table. `result["lbp_hist"].metrics["eer"]["value"]` is one figure."""

    def __init__(self, run: Run, folder: Path | None = None) -> None:
        self.run = run
        self.folder = folder
        """Where the run was last saved, or loaded from."""

    @property
    def document(self) -> Document:
        """What results.json holds."""
        return self.run.document

    @property
    def systems(self) -> list[SystemFigures]:
        """The figures of each system on each protocol, in the order in which they ran."""
        return [SystemFigures(system) for system in self.document["systems"]]

    @property
    def comparisons(self) -> list[Comparison]:
        """The paired tests, each with its difference, interval, p-value and verdict."""
        return self.document["comparisons"]

    def __len__(self) -> int:
        return len(self.document["systems"])

    def __iter__(self) -> Iterator[SystemFigures]:
        return iter(self.systems)

    def __contains__(self, name: object) -> bool:
        return any(name in (system, system.name) for system in self)

    def __getitem__(self, key: int | str | tuple[str, str]) -> SystemFigures:
        """A system by its position, its name, or its protocol and name."""
        if isinstance(key, int):
            return self.systems[key]
        protocol, name = key if isinstance(key, tuple) else (None, key)
        systems = [system for system in self if protocol in (None, system.protocol)]
        if protocol is not None and not systems:
            raise unknown("protocol", protocol, {system.protocol for system in self})
        found = [system for system in systems if system.name == name]
        if not found:
            raise unknown("system", name, {system.name for system in systems})
        if len(found) > 1:
            raise InputError(f"{name} ran on several protocols. Name one, as in result[PROTOCOL, {name!r}].")
        return found[0]

    def rows(self) -> list[dict[str, Any]]:
        """Return a record for each system and metric, which pandas and polars take as a data frame."""
        return [
            {"protocol": system.protocol, "system": system.name, "metric": metric}
            | {"value": estimate["value"], "low": estimate["low"], "high": estimate["high"]}
            for system in self
            for metric, estimate in system.metrics.items()
        ]

    def to_json(self) -> str:
        """Return the text of results.json."""
        return to_json(self.document)

    def save(self, out: PathLike | None = None) -> Path:
        """Write the run folder, as `out` or else under runs/, and return its path.

        An earlier run is never overwritten: the new one then gets a numbered name beside it.
        """
        from biofw.report.export import write_report

        self.folder = save_run(self.run, None if out is None else Path(out), write_report)
        return self.folder

    def export(self, folder: PathLike) -> None:
        """Write the figures and tables for a paper in `folder`, and the kept scores as bob's CSV."""
        from biofw.report.export import export

        export(self.run, Path(folder))
        export_scores(self.run, Path(folder))

    def __rich__(self) -> RenderableType:
        from biofw.report.terminal import render

        return render(self.document)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        from biofw.report.page import notebook_html

        return notebook_html(self.run)


def as_text(shown: RenderableType) -> str:
    """Return what the terminal would show, without colours."""
    text = io.StringIO()
    Console(file=text, width=_TEXT_WIDTH, color_system=None, force_jupyter=False).print(shown)
    return text.getvalue().rstrip()


def load(path: PathLike) -> Result:
    """Open a saved run, given its folder or its results.json. Raise `InputError` if it is damaged."""
    return Result(load_run(path), run_folder(path))


def compare(
    runs: Result | PathLike | Iterable[Result | PathLike],
    *more: Result | PathLike,
    fail_if_worse: float | None = None,
) -> Result:
    """Return the systems of several runs side by side, with paired tests between them.

    Each run is a `Result` or the path of a run folder. Raises `InputError` if they hold different trials.
    With `fail_if_worse`, raises `RegressionError` if the last run's leading figure is worse than an earlier
    run's by more than so many points.
    """
    given = [runs, *more] if isinstance(runs, Result | str | os.PathLike) else [*runs, *more]
    if not given:
        raise InputError("Name the runs to compare.")
    if fail_if_worse is not None and not (isinstance(fail_if_worse, Real) and fail_if_worse >= 0):
        raise InputError(f"--fail-if-worse is a number of points from 0 up, not {fail_if_worse!r}.")
    results = [it if isinstance(it, Result) else Result(load_run(it, False), run_folder(it)) for it in given]
    folders = [result.folder for result in results if result.folder is not None]
    all_saved = len(folders) == len(results)
    labels = short_names(folders) if all_saved else [f"run {number}" for number in range(1, len(results) + 1)]
    command = ["biofw", "compare", *map(str, folders)] if all_saved else []
    record = make_record(command, results[0].document["record"]["seed"])
    parts = [result.run for result in results]
    merged = Result(merge_runs(parts, labels, record))
    catalogue = Catalogue(merged.document.get("metrics", {}))
    if fail_if_worse is not None and (worse := regressions(parts, labels, catalogue, fail_if_worse)):
        error = RegressionError(f"{' '.join(worse)} The limit is {fail_if_worse:g}.")
        error.result = merged
        raise error
    return merged
