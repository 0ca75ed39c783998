"""The table of attacks by species, and the sentence on the worst of them."""

from collections.abc import Iterator

from biofw.metrics.estimates import Metrics
from biofw.report.benchmarks import Benchmark, measured
from biofw.report.tables.cells import RATES_NOTE, ReportTable, metric_column, text_columns
from biofw.runs.document import SystemResult

_NOTES = {
    "iapar": "IAPAR is the share of attacks accepted",
    "apcer": "APCER is the share of attacks taken as bona fide",
}
_THRESHOLD = "at the EER's threshold unless another is named"


def by_species(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield the table with a row for each system and species of attack, if there are any attacks."""
    rows = {(it["name"], kind): found for it in benchmark.contenders for kind, found in _rows(it).items()}
    if shown := measured(rows.values()):
        further_targets = [metric for metric in shown if "apcer=" in metric][1:]
        shown = [metric for metric in shown if metric not in further_targets]
        columns = text_columns(("System", "Species"), rows)
        columns += [metric_column(metric, [*rows.values()], benchmark.catalogue) for metric in shown]
        notes = [RATES_NOTE, f"{_NOTES[shown[0].partition('@')[0]]}, {_THRESHOLD}."]
        notes += ["The other figures take the species' attacks for impostors."] * ("eer" in shown)
        yield ReportTable("attacks", "Attacks", columns, notes, counts=True)


def _rows(system: SystemResult) -> dict[str, Metrics]:
    species = system.get("attacks", {})
    together = system.get("all_attacks", {}) if len(species) > 1 else {}
    return species | {f"({kind})": rates for kind, rates in together.items()}


def worst_species(benchmark: Benchmark) -> Iterator[str]:
    """Yield a sentence for each system on the species that it accepts most often."""
    for system in benchmark.contenders:
        if not (worst := system.get("all_attacks", {}).get("worst")):
            continue
        metric = next((key for key in worst if "@threshold" in key), next(iter(worst)))
        rows = [worst, system["all_attacks"]["pooled"]]
        own, pooled = metric_column(metric, rows, benchmark.catalogue).cells
        interval = f" (interval {own.interval})" if own.interval else ""
        label = benchmark.catalogue.label(metric) + " at the EER's threshold" * ("@" not in metric)
        said = f"{system['name']}: {label} is {own.text}%{interval} for {worst[metric]['species']}"
        yield (
            f"{said}, the worst species, and {pooled.text}% pooled."
            if len(system["attacks"]) > 1
            else f"{said}."
        )
