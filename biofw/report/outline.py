"""What is said of each protocol, and in which order, for all outputs.

To add a table, list its function under a topic in `_TABLES`. A plot goes in `plots_by_topic` of page.py, a
new topic in `SECTIONS`, and a sentence among the verdicts in `_VERDICTS`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from biofw.report import fairness, fusion, study_verdicts
from biofw.report.across import Across
from biofw.report.benchmarks import Benchmark, benchmarks, listed, sentence, size_sentence
from biofw.report.standing import in_focus
from biofw.report.tables import attacks, quality, results, studies
from biofw.report.tables.cells import ReportTable
from biofw.report.tables.errors import suspect_labels
from biofw.report.true_accepts import in_true_accepts
from biofw.report.verdicts import headline, verdicts
from biofw.runs.document import Document

SECTIONS = {
    "curves": "Curves",
    "scores": "Score distributions",
    "bayes": "Costs of decisions",
    "quality": "Quality",
    "groups": "Groups",
    "sweeps": "Sweeps",
    "robustness": "Robustness",
    "thresholds": "Thresholds",
    "cost": "Cost",
}
"""The heading of each topic that follows the results on the page. A topic has tables, plots or both."""

_VERDICTS: list[Callable[[Benchmark], Iterable[str]]] = [
    verdicts,
    fusion.whether_it_helped,
    study_verdicts.sweep_choice,
    study_verdicts.most_robust,
    study_verdicts.worst_group,
]
_VERDICTS_ON_EACH: list[Callable[[Benchmark], Iterable[str]]] = [
    fairness.gaps,
    attacks.worst_species,
    quality.best_measure,
]
"""These give a sentence for each system, so of many systems they get only the user's own, or the best."""

_TABLES = {
    "results": [
        results.accuracy,
        results.fixed_thresholds,
        attacks.by_species,
        results.failures,
        results.sizes,
    ],
    "sweeps": [studies.sweeps],
    "quality": [quality.areas],
    "groups": [studies.groups],
    "robustness": [studies.robustness],
    "thresholds": [results.thresholds],
    "cost": [results.cost],
    "comparisons": [results.comparisons],
}


@dataclass(frozen=True)
class Chapter:
    """All that is said of one protocol."""

    benchmark: Benchmark
    scope: list[str]
    """How many trials there were, and what one is."""
    headline: str
    verdicts: list[str]
    tables: dict[str, list[ReportTable]]
    """By topic."""
    notes: list[str]

    @property
    def facts(self) -> list[str]:
        """The sentences below its heading."""
        description = self.benchmark.protocol["description"]
        return [sentence(description), *self.scope] if description else self.scope

    @cached_property
    def suspects(self) -> list[ReportTable]:
        """The tables of the labels that are in doubt, if any are."""
        return [*suspect_labels(self.benchmark.systems)]

    def caption(self, table: ReportTable) -> str:
        """Return the caption of one of its tables, for use outside the report."""
        return " ".join([f"{table.title}, on {self.benchmark.label}.", *self.scope])


@dataclass(frozen=True)
class Outline:
    """All that is said of a run, in no particular format."""

    headline: str
    overview: list[ReportTable]
    """Empty for a single protocol."""
    chapters: list[Chapter]

    def caption(self, table: ReportTable) -> str:
        """Return the caption of a table of the overview, for use outside the report."""
        return f"{table.title}."


def outline(document: Document) -> Outline:
    """Return the tables and sentences that every output shows of a document."""
    parts = [in_true_accepts(part) for part in benchmarks(document)]
    chapters = [_chapter(part) for part in parts]
    if len(chapters) == 1:
        return Outline(chapters[0].headline, [], chapters)
    across = Across(parts)
    return Outline(across.headline(), [*results.overview(parts), *across.tables()], chapters)


def _chapter(benchmark: Benchmark) -> Chapter:
    tables = {topic: [it for make in makers for it in make(benchmark)] for topic, makers in _TABLES.items()}
    scope = [size_sentence(benchmark.systems[0]["counts"])] if results.same_size(benchmark) else []
    scope.append(sentence(f"A trial is {benchmark.protocol['unit']}"))
    said = [text for say in _VERDICTS for text in say(benchmark)]
    said += dict.fromkeys(text for say in _VERDICTS_ON_EACH for text in say(in_focus(benchmark)))
    first = headline(benchmark)
    if not benchmark.ranked("eer") and not benchmark.ranked("rank1"):  # genuine trials alone
        first = next(quality.best_measure(in_focus(benchmark)), first)
        said = [text for text in said if text != first]
    # Results without a figure are not shown, but their reasons are.
    reasons = (note for table in tables["results"][:1] if table.detail for note in table.notes)
    return Chapter(benchmark, scope, first, said, tables, [*reasons, *_notes(benchmark)])


def _notes(benchmark: Benchmark) -> Iterator[str]:
    for reason in dict.fromkeys(skipped["reason"] for skipped in benchmark.skipped):
        names = [skipped["name"] for skipped in benchmark.skipped if skipped["reason"] == reason]
        yield sentence(f"Skipped {'each of ' * (len(names) > 1)}{listed(names)}: {reason}")
    yield from benchmark.protocol["notes"]
    concerned: dict[str, list[str]] = {}
    for system in benchmark.systems:
        for note in system["notes"]:
            concerned.setdefault(note, []).append(system["name"])
    for note, names in concerned.items():
        yield note if len(names) == len(benchmark.systems) else f"{listed(names)}: {note}"
