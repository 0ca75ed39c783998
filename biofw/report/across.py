"""Sums up several protocols: mean ranks, and wins, ties and losses, each by a protocol's leading metric."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from biofw.errors import counted
from biofw.report.benchmarks import Benchmark, listed
from biofw.report.standing import Outcome, compared_metrics, gaps, own_systems
from biofw.report.tables.cells import ReportTable, number_column, text_column, text_columns
from biofw.report.verdicts import figure_of

_TITLES: dict[Outcome, str] = {"win": "Wins", "tie": "Ties", "loss": "Losses"}


@dataclass(frozen=True)
class Across:
    """The systems of several protocols. A sweep counts as one system, whichever candidate each chose."""

    benchmarks: Sequence[Benchmark]

    def headline(self) -> str:
        """Return the one sentence on the user's best system, or on the best of all."""
        over, ranks = f"Across {len(self.benchmarks)} protocols", self._mean_ranks
        if len(ranks) == 1 and all(len(it.systems) == 1 for it in self.benchmarks):
            name = next(iter(ranks))
            leading = ((it, it.leading_metric) for it in self.benchmarks)
            said = (f"{figure_of(it, name, by)} {it.in_a_sentence(by)} on {it.label}" for it, by in leading)
            return f"{name} has {listed([*said])}."
        if not self._records:
            return f"{over}, no two systems could be tested against each other."
        name = next(iter(self._records))[0]
        found = Counter(it for (one, _), on in self._records.items() if one == name for it in on.values())
        rivals = [rival for one, rival in self._records if one == name]
        losses = f"{found['loss']} {'loss' if found['loss'] == 1 else 'losses'}"
        record = listed([counted(found["win"], "win"), counted(found["tie"], "tie"), losses])
        against = rivals[0] if len(rivals) == 1 else f"the {len(rivals)} other systems"
        rank = f", and a mean rank of {ranks[name]:.1f} of {len(ranks)}" if name in ranks else ""
        return f"{over}, {name} has {record} against {against}{rank}."

    def tables(self) -> Iterator[ReportTable]:
        """Yield the table of wins, ties and losses, and that of mean ranks."""
        if records := self._records:
            columns = text_columns(("System", "Against"), records)
            where = {
                outcome: [[label for label, it in on.items() if it == outcome] for on in records.values()]
                for outcome in _TITLES
            }
            columns += [number_column(title, [*map(len, where[it])]) for it, title in _TITLES.items()]
            columns.append(text_column("Wins on", map(", ".join, where["win"])))
            columns.append(text_column("Loses on", map(", ".join, where["loss"])))
            note = "By the paired test of each protocol's leading metric. A tie may be chance."
            yield ReportTable("wins", "Wins, ties and losses", columns, [note])
        if len(means := self._mean_ranks) > 1:
            columns = [text_column("System", means), number_column("Mean rank", [*means.values()], ".2f")]
            for benchmark, ranks in zip(self.benchmarks, self._ranks, strict=True):
                columns.append(number_column(benchmark.label, [ranks[name] for name in means], "g"))
            columns[1:] = [replace(column, better="lower") for column in columns[1:]]
            notes = ["By each protocol's leading metric. Equal figures share their ranks."]
            if any(len(it.contenders) > len(means) for it in self.benchmarks):
                notes.append("Only the systems that have a figure on every protocol are ranked.")
            yield ReportTable("ranks", "Mean ranks", columns, notes)

    @cached_property
    def _ranks(self) -> list[dict[str, float]]:
        """On each protocol, of the systems that ran on all: a rank among fewer would flatter."""
        figures = []
        for benchmark in self.benchmarks:
            metric, names = benchmark.leading_metric, _entrants(benchmark)
            sign, values = benchmark.catalogue.sign(metric), benchmark.values(metric)
            figures.append({names[name]: sign * value for name, value in values.items() if name in names})
        figures = [{name: it[name] for name in it if all(name in one for one in figures)} for it in figures]
        return [{name: _rank(value, [*it.values()]) for name, value in it.items()} for it in figures]

    @cached_property
    def _mean_ranks(self) -> dict[str, float]:
        """From the best to the worst."""
        means = {name: fmean(ranks[name] for ranks in self._ranks) for name in self._ranks[0]}
        return {name: means[name] for name in sorted(means, key=means.__getitem__)}

    @cached_property
    def _records(self) -> dict[tuple[str, str], dict[str, Outcome]]:
        """For each of the user's systems, or else the best, and each rival: the outcome on each protocol."""
        entrants = [_entrants(benchmark) for benchmark in self.benchmarks]
        systems = [system for benchmark in self.benchmarks for system in benchmark.contenders]
        own = {names[name] for name in own_systems(systems) for names in entrants if name in names}
        order = [*dict.fromkeys([*self._mean_ranks, *(name for it in entrants for name in it.values())])]
        heroes = [name for name in order if name in own] or order[:1]
        records: dict[tuple[str, str], dict[str, Outcome]] = defaultdict(dict)
        for benchmark, names in zip(self.benchmarks, entrants, strict=True):
            for metric in compared_metrics(benchmark)[:1]:
                for name in (name for name in names if names[name] in heroes):
                    for gap in (it for it in gaps(benchmark, name, metric) if names[it.rival] not in heroes):
                        records[names[name], names[gap.rival]][benchmark.label] = gap.outcome
        return {pair: records[pair] for pair in sorted(records, key=lambda it: [*map(order.index, it)])}


def _entrants(benchmark: Benchmark) -> dict[str, str]:
    """Return the name under which each tested system counts on all protocols."""
    sweeps = {sweep["chosen"]: sweep["name"] for sweep in benchmark.sweeps}
    return {system["name"]: sweeps.get(system["name"], system["name"]) for system in benchmark.contenders}


def _rank(value: float, values: Sequence[float]) -> float:
    return sum(other > value for other in values) + (values.count(value) + 1) / 2
