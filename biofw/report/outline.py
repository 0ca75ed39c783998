"""What is said of each protocol, and in which order, for all outputs."""

from collections.abc import Iterator
from dataclasses import dataclass

from biofw.report.benchmarks import Benchmark, benchmarks
from biofw.report.tables import results, studies
from biofw.report.tables.cells import ReportTable
from biofw.report.verdicts import headlines, verdicts
from biofw.report.wording import listed, sentence, size_sentence
from biofw.runs.document import Document


@dataclass(frozen=True)
class Chapter:
    """All that is said of one protocol."""

    benchmark: Benchmark
    scope: list[str]
    """How many trials there were, and what one is."""
    headlines: list[str]
    verdicts: list[str]
    tables: dict[str, list[ReportTable]]
    """By topic."""
    notes: list[str]

    @property
    def facts(self) -> list[str]:
        """The sentences below its heading."""
        description = self.benchmark.protocol["description"]
        return [sentence(description), *self.scope] if description else self.scope


@dataclass(frozen=True)
class Outline:
    """All that is said of a run, in no particular format."""

    overview: list[ReportTable]
    """Empty for a single protocol."""
    chapters: list[Chapter]


def outline(document: Document) -> Outline:
    """Return the tables and sentences that every output shows of a document."""
    parts = benchmarks(document)
    return Outline([*results.overview(parts)] if len(parts) > 1 else [], [_chapter(part) for part in parts])


def _chapter(benchmark: Benchmark) -> Chapter:
    tables = {
        "results": [
            *results.accuracy(benchmark),
            *results.fixed_thresholds(benchmark),
            *results.attacks(benchmark),
            *results.failures(benchmark),
            *results.sizes(benchmark),
        ],
        "sweeps": [*studies.sweeps(benchmark)],
        "groups": [*studies.groups(benchmark)],
        "robustness": [*studies.robustness(benchmark)],
        "thresholds": [*results.thresholds(benchmark)],
        "cost": [*results.cost(benchmark)],
        "comparisons": [*results.comparisons(benchmark)],
    }
    return Chapter(
        benchmark,
        [*_scope(benchmark)],
        headlines(benchmark),
        verdicts(benchmark),
        tables,
        [*_notes(benchmark)],
    )


def _scope(benchmark: Benchmark) -> Iterator[str]:
    if results.same_size(benchmark):
        yield size_sentence(benchmark.systems[0]["counts"])
    yield sentence(f"A trial is {benchmark.protocol['unit']}")


def _notes(benchmark: Benchmark) -> Iterator[str]:
    for skipped in benchmark.skipped:
        yield sentence(f"Skipped {skipped['name']}: {skipped['reason']}")
    yield from benchmark.protocol["notes"]
    concerned: dict[str, list[str]] = {}
    for system in benchmark.systems:
        for note in system["notes"]:
            concerned.setdefault(note, []).append(system["name"])
    for note, names in concerned.items():
        yield note if len(names) == len(benchmark.systems) else f"{listed(names)}: {note}"
