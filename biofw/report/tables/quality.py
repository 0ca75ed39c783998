"""The tables and the sentence on measures of quality."""

from collections.abc import Iterator
from dataclasses import replace

from biofw.metrics.catalogue import threshold_text
from biofw.metrics.estimates import QualityFigures
from biofw.metrics.quality import RANDOM
from biofw.report.benchmarks import Benchmark, listed
from biofw.report.tables.cells import Cell, Column, ReportTable, estimate_column, number_column, text_column

_NO_EVIDENCE = "shows no evidence of a difference from"


def _measured(benchmark: Benchmark) -> dict[str, QualityFigures]:
    return {system["name"]: system["quality"] for system in benchmark.contenders if "quality" in system}


def areas(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield for each system the partial area of each measure, and the paired tests between them."""
    for name, found in _measured(benchmark).items():
        pauc = replace(estimate_column("pAUC", [*found["pauc"].values()], ""), better="lower")
        notes = [
            f"The area under the FNMR as up to {found['most_discarded']:.0%} of the genuine pairs are "
            "discarded, lowest quality first, with 95% intervals. Lower is better.",
            f"The threshold stays at {threshold_text(found['threshold'])}, where the FNMR starts at "
            f"{100 * found['fnmr']:.3g}%.",
            *dict.fromkeys(f"There is {it['reason']}." for it in found["pauc"].values() if "reason" in it),
        ]
        title = f"{name}: error against discard"
        yield ReportTable(f"quality-{name}", title, [text_column("Quality", found["pauc"]), pauc], notes)
        tests = found["comparisons"]
        numbers = [{"": it["difference"], "low": it["low"], "high": it["high"]} for it in tests]
        cells = [
            Cell(f"{it['']:+.3g}", f"{it['low']:+.3g} to {it['high']:+.3g}", numbers=it) for it in numbers
        ]
        columns = [
            text_column("A", [it["a"] for it in tests]),
            text_column("B", [it["b"] for it in tests]),
            Column("A - B", cells),
            number_column("p", [it["p_value"] for it in tests], ".3f"),
            text_column("Better", [it["winner"] or "no evidence" for it in tests]),
        ]
        note = "Paired differences in pAUC; p is corrected for the number of comparisons."
        yield ReportTable(f"quality-tests-{name}", f"{name}: measures compared", columns, [note], detail=True)


def best_measure(benchmark: Benchmark) -> Iterator[str]:
    """Yield a sentence for each system on the measure of quality that foretells its errors best."""
    for name, found in _measured(benchmark).items():
        values = {measure: it["value"] or 0 for measure, it in found["pauc"].items() if measure != RANDOM}
        best = min(values, key=values.__getitem__)
        outcomes: dict[str, list[str]] = {}
        for test in (test for test in found["comparisons"] if best in (test["a"], test["b"])):
            rival = test["b" if test["a"] == best else "a"]
            outcome = {best: "beats", rival: "loses to"}.get(test["winner"] or "", _NO_EVIDENCE)
            outcomes.setdefault(outcome, []).append("discarding at random" if rival == RANDOM else rival)
        standing = "; ".join(f"{outcome} {listed(outcomes[outcome])}" for outcome in sorted(outcomes))
        lead = f"{best} has the lowest pAUC. It" if len(values) > 1 else best
        yield f"Quality, for {name}: {lead} {standing}."
