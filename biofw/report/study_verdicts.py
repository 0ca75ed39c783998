"""The sentences that name the worst group, the most robust system and a sweep's chosen candidate."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from biofw.metrics.estimates import Estimate
from biofw.report.benchmarks import Benchmark, listed, ranked
from biofw.report.standing import own_systems
from biofw.report.tables.cells import figure_text
from biofw.report.tables.studies import degraded, group_figures, group_metric, robustness_metric, worst_groups
from biofw.runs.document import Robustness

MOST_NAMED = 3


def worst_group(benchmark: Benchmark) -> Iterator[str]:
    """Yield the group on which the user's own system, or the best, does worst, and who else does."""
    metric, own = group_metric(benchmark), own_systems(benchmark.systems)
    sign, unit = benchmark.catalogue.sign(metric), benchmark.catalogue[metric]["unit"]
    systems = {it["name"]: it for it in benchmark.contenders or benchmark.systems if "groups" in it}
    figures = {name: group_figures(system["groups"], metric) for name, system in systems.items()}
    order = sorted(benchmark.ranked(benchmark.leading_metric), key=lambda name: name not in own)
    if not (name := next((name for name in order if len(figures.get(name, {})) > 1), None)):
        return
    groups, column = figures[name], systems[name]["groups"]["column"]
    words = benchmark.catalogue.in_a_sentence(metric, False)
    best = ranked({group: it["value"] for group, it in groups.items()}, sign)[0]
    if not (worst := worst_groups(groups, sign)):
        yield f"By {column}, {name} has the same {words} in every group: {figure_text(groups[best], unit)}."
        return
    named = listed(worst if len(worst) <= MOST_NAMED else [worst[0], f"{len(worst) - 1} others"])
    said = f"The worst group for {name} is {column} {named}: its {words} is "
    said += f"{figure_text(groups[worst[0]], unit, interval=True)}, against "
    said += f"{figure_text(groups[best], unit)} for {column} {best}."
    if len(worst) == 1 and len(figures) > 1:
        alike = sum(worst[0] in worst_groups(it, sign) for it in figures.values())
        said += f" It is the worst for {alike} of the {len(figures)} systems."
    yield said


def most_robust(benchmark: Benchmark) -> Iterator[str]:
    """Yield the system with the best mean figure under each degradation, or what hurts a lone system most.

    The smallest loss would not do, since a system that only guesses loses nothing.
    """
    tested = {system["name"] for system in benchmark.contenders or benchmark.systems}
    winners: dict[tuple[str, str], list[Robustness]] = defaultdict(list)
    for curves in benchmark.degradations().values():
        metric = robustness_metric(benchmark, curves)
        by_name = {curve["system"]: curve for curve in curves if curve["system"] in tested}
        means = {name: _mean(degraded(benchmark, curve, metric)[1:]) for name, curve in by_name.items()}
        if order := ranked(means, benchmark.catalogue.sign(metric)):
            best = [name for name in order if means[name] == means[order[0]]]
            names = listed(best if len(best) <= MOST_NAMED else [best[0], f"{len(best) - 1} others"])
            winners[names, metric].append(by_name[best[0]])
    alone = len({curve["system"] for curve in benchmark.robustness} & tested) == 1
    for (name, metric), curves in winners.items():
        sign, words = benchmark.catalogue.sign(metric), benchmark.in_a_sentence(metric)
        hardest = min(curves, key=lambda it: sign * (degraded(benchmark, it, metric)[-1]["value"] or 0))
        plain, *_, last = degraded(benchmark, hardest, metric)
        ends = (figure_text(it, benchmark.catalogue[metric]["unit"]) for it in (plain, last))
        at = f"{hardest['degradation']}({hardest['parameter']}={hardest['points'][-1]['strength']:g})"
        change = f"from {' to '.join(ends)} at {at}"
        if alone:
            worst = f"Of the degradations, {hardest['degradation']} hurts {name} most: its {words}"
            yield f"{worst if curves[1:] else f'The {words} of {name}'} goes {change}."
        else:
            under = listed([curve["degradation"] for curve in curves])
            which = "It" if name == hardest["system"] else hardest["system"]
            yield f"Most robust under {under}, by mean {words}: {name}. {which} goes {change}."


def sweep_choice(benchmark: Benchmark) -> Iterator[str]:
    """Yield each sweep's chosen candidate, or the reason why there is none."""
    return (f"Sweep of {sweep['name']}. {sweep['verdict']}" for sweep in benchmark.sweeps)


def _mean(estimates: list[Estimate]) -> float | None:
    values = [estimate["value"] for estimate in estimates if estimate["value"] is not None]
    return fmean(values) if len(values) == len(estimates) else None
