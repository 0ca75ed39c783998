"""Says whether the gaps between groups are more than chance gives."""

from collections.abc import Iterator

from biofw.metrics.estimates import Groups
from biofw.metrics.fairness import real_gaps
from biofw.metrics.intervals import ALPHA, FEW_SUBJECTS
from biofw.report.benchmarks import Benchmark
from biofw.trials.groups import EMPTY


def gaps(benchmark: Benchmark) -> Iterator[str]:
    """Yield a sentence for each system that has groups, on the gaps in its FNMR and its FMR."""
    for system in benchmark.contenders:
        if (groups := system.get("groups")) is None or groups.get("impostors") in ("claimed", "either"):
            continue  # where each subject is a group, none has subjects to compare
        about = f"{system['name']} by {groups['column']}"
        tested = [name for name in ("fnmr", "fmr") if "p_value" in groups["disparity"].get(name, {})]
        if tested:
            clauses = (_clause(groups, it, benchmark.catalogue.in_a_sentence(it, False)) for it in tested)
            yield f"{about}: {'; '.join(clauses)}."
        elif sum((row["counts"]["subjects"] or FEW_SUBJECTS) >= FEW_SUBJECTS for row in groups["rows"]) < 2:
            yield f"By {groups['column']}, the groups have too few subjects to tell a gap from chance."


def _clause(groups: Groups, name: str, label: str) -> str:
    found = ((row["value"], row["metrics"][name]["value"]) for row in groups["rows"] if row["value"] != EMPTY)
    rates = {value: rate for value, rate in found if rate is not None}
    high, low = (choose(rates, key=rates.__getitem__) for choose in (max, min))
    if high == low:
        return f"every group has the same {label}"
    ratio, p_value = groups["disparity"][name]["max_over_min"], groups["disparity"][name]["p_value"]
    size = "" if ratio is None else f"{ratio:.{2 if ratio < 2 else 1}f}-fold "
    ends = [f"{_percent(rates[group])} for {group}" for group in (low, high)]
    is_real = name in real_gaps(groups["disparity"])
    finding = "is more than chance gives" if is_real else "could be chance in groups of these sizes"
    chance = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.{3 if p_value < 0.1 else 2}f}"
    chance += ", in one of two tests" * (p_value < ALPHA and not is_real)
    if is_real and (name == "fmr" or groups.get("impostors") != "within") and len(rates) > 2:
        # This test finds that some two groups differ, and those need not be the two at the ends.
        return f"the {label} differs by more than chance gives ({chance}), from {' to '.join(ends)}"
    return f"the {size}gap in {label} ({', '.join(ends[::-1])}) {finding} ({chance})"


def _percent(rate: float) -> str:
    return f"{100 * rate:.3g}%"
