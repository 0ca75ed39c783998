"""Picks, from all the paired comparisons, the few that answer "which is best, and is that real?"."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from biofw.errors import counted
from biofw.metrics.catalogue import PERCENT, Catalogue
from biofw.metrics.estimates import Comparison, fair_metrics
from biofw.report.benchmarks import Benchmark, listed
from biofw.report.tables.cells import MISSING, metric_column

MOST_PAIRS = 3
"""Up to this many pairs of systems, each gets its own sentence."""
MOST_NAMES = 8


def verdicts(benchmark: Benchmark) -> list[str]:
    """Return sentences on the leading metric and the EER, and on any other metric that disagrees."""
    by_metric: dict[str, list[Comparison]] = {}
    for comparison in benchmark.comparisons:
        by_metric.setdefault(comparison["metric"], []).append(comparison)
    catalogue = benchmark.catalogue
    first = dict.fromkeys([catalogue.leading(by_metric), *catalogue.asked_for, "eer"])
    main = [metric for metric in first if metric in by_metric]
    named = [system["name"] for system in benchmark.contenders if not system.get("baseline")]
    own = named if len(named) < len(benchmark.contenders) else []
    sentences = [text for metric in main for text in _on_one_metric(by_metric[metric], own, catalogue)]
    winners: dict[tuple[str, str], set[str | None]] = defaultdict(set)
    for pair in (pair for metric in main for pair in by_metric[metric] if pair["winner"]):
        winners[pair["a"], pair["b"]].add(pair["winner"])
    few = all(len(pairs) <= MOST_PAIRS for pairs in by_metric.values())
    news = [
        pair["verdict"]
        for pair in benchmark.comparisons
        if pair["winner"] not in (None, *(known := winners[pair["a"], pair["b"]])) and (known or few)
    ]
    told = " ".join([*sentences, *news[:MOST_PAIRS]])
    cautions = dict.fromkeys(pair.get("caution", "") for metric in main for pair in by_metric[metric])
    sentences += [caution for caution in cautions if caution not in told][:MOST_NAMES]
    sweeps = [f"Sweep of {sweep['name']}. {sweep['verdict']}" for sweep in benchmark.sweeps]
    caution = "The tests are corrected for the number of comparisons; fewer systems give more power."
    return [*sentences, *news[:MOST_PAIRS], *sweeps, *([] if few else [caution])]


def headlines(benchmark: Benchmark) -> list[str]:
    """Return each system's leading figure as a sentence, where there is no comparison to tell of."""
    systems = [] if benchmark.comparisons else benchmark.contenders
    metric = benchmark.leading_metric
    label, unit = benchmark.catalogue.label(metric), benchmark.catalogue[metric]["unit"]
    unit = unit if unit in ("", PERCENT) else f" {unit}"
    cells = metric_column(metric, [fair_metrics(system) for system in systems], benchmark.catalogue).cells
    shown = [(it["name"], cell) for it, cell in zip(systems, cells, strict=True) if cell.text != MISSING]
    intervals = {name: cell.interval and f", 95% interval {cell.interval}" for name, cell in shown}
    return [f"{name}: {label} {cell.text}{unit}{intervals[name]}." for name, cell in shown]


def _on_one_metric(pairs: list[Comparison], own: list[str], catalogue: Catalogue) -> Iterator[str]:
    """`own` are the systems that were named beside the baselines."""
    if len(pairs) <= MOST_PAIRS:
        yield from (pair["verdict"] for pair in pairs)
        return
    metric = catalogue.label(pairs[0]["metric"])
    if own:
        yield from (f"{metric}: {name} {_standing(name, pairs)}." for name in own if _rivals(name, pairs))
        return
    leader = _leader(pairs, catalogue.sign(pairs[0]["metric"]))
    rivals = _rivals(leader, pairs)
    yield f"{metric}: {leader} has the best figure. It {_standing(leader, pairs)}."
    runner_up = min(rivals, key=lambda name: abs(rivals[name]["difference"]))
    first_given = pairs[0]["a"]  # most often the user's own
    yield from (rivals[name]["verdict"] for name in dict.fromkeys([runner_up, first_given]) if name in rivals)


def _rivals(name: str, pairs: list[Comparison]) -> dict[str, Comparison]:
    return {pair["b" if pair["a"] == name else "a"]: pair for pair in pairs if name in (pair["a"], pair["b"])}


def _standing(name: str, pairs: list[Comparison]) -> str:
    winners = {rival: pair["winner"] for rival, pair in _rivals(name, pairs).items()}
    outcomes = {
        "beats": [rival for rival, winner in winners.items() if winner == name],
        "loses to": [rival for rival, winner in winners.items() if winner == rival],
        "shows no evidence of a difference from": [rival for rival, winner in winners.items() if not winner],
    }
    return "; ".join(
        f"{outcome} {listed(rivals) if len(rivals) <= MOST_NAMES else counted(len(rivals), 'system')}"
        for outcome, rivals in outcomes.items()
        if rivals
    )


def _leader(pairs: list[Comparison], sign: int) -> str:
    lead: Counter[str] = Counter()
    for pair in pairs:
        lead[pair["a"]] += sign * pair["difference"] >= 0
        lead[pair["b"]] += sign * pair["difference"] < 0
    return lead.most_common(1)[0][0]
