"""Tells whether the last of several runs is worse than an earlier one, as a gate for CI."""

from collections.abc import Iterator, Sequence

from biofw.errors import InputError
from biofw.metrics.catalogue import PERCENT, Catalogue
from biofw.metrics.comparisons import amount_text
from biofw.metrics.estimates import fair_metrics
from biofw.runs.document import Run
from biofw.runs.merge import Member, same_trials
from biofw.runs.true_accepts import leading_metric


def regressions(runs: Sequence[Run], labels: Sequence[str], catalogue: Catalogue, points: float) -> list[str]:
    """Return a sentence for each system of the last run that is worse by more than so many points.

    A system is held against its namesakes. If none has any, the best of the last run is held against all.
    """
    if len(runs) < 2:
        raise InputError("--fail-if-worse compares the last run with an earlier one: name at least two.")
    groups, _ = same_trials(runs, labels)
    return [found for group in groups for found in _in_one_protocol(group, len(runs) - 1, catalogue, points)]


def _in_one_protocol(
    group: Sequence[Member], last: int, catalogue: Catalogue, points: float
) -> Iterator[str]:
    new, old = ([it for it in group if (it.number == last) == is_new] for is_new in (True, False))
    if not new:
        return
    figures = [fair_metrics(member.system) for member in group]
    shared = [
        key for key in figures[0] if all(it.get(key) and it[key]["value"] is not None for it in figures)
    ]
    if (metric := leading_metric(shared, catalogue)) not in shared:
        raise InputError(f"The runs share no figure on {group[0].protocol['name']} to hold the last one to.")

    def merit(member: Member) -> float:
        return catalogue.sign(metric) * (fair_metrics(member.system)[metric]["value"] or 0)

    rivals = [(one, [it for it in old if it.system["name"] == one.system["name"]]) for one in new]
    unit = catalogue[metric]["unit"]
    for one, others in [pair for pair in rivals if pair[1]] or [(max(new, key=merit), old)]:
        loss = merit(best := max(others, key=merit)) - merit(one)
        if round(loss * (100 if unit == PERCENT else 1), 9) > points:
            amount = f"{amount_text(loss, unit)} {'points' if unit == PERCENT else unit}".rstrip()
            what = catalogue.in_a_sentence(
                metric, "generalised" in one.system or "generalised" in best.system
            )
            yield (
                f"On {group[0].protocol['name']}, {one.system['name']} of {one.run} is worse than "
                f"{best.system['name']} of {best.run} by {amount} in {what}."
            )
