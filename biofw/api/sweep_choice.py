"""Chooses among a sweep's candidates on the development set, and refuses to without one."""

from collections.abc import Mapping, Sequence

from biofw.metrics.catalogue import PERCENT, Catalogue
from biofw.metrics.estimates import fair_metrics
from biofw.metrics.summary import summarise
from biofw.report.wording import listed
from biofw.runs.document import Candidate, Sweep
from biofw.runs.run import Outcome
from biofw.systems.requests import Request


def judge_sweeps(
    requests: Sequence[Request], entries: Sequence[Outcome], catalogue: Catalogue
) -> list[Sweep]:
    """Return each sweep among the requests, with its best candidate if the entries have a development set."""
    by_name = {entry.info["name"]: entry for entry in entries}
    titles = dict.fromkeys(title for request in requests for title in request.sweeps)
    return [
        _judge(title, [one for one in requests if title in one.sweeps], by_name, catalogue)
        for title in titles
    ]


def _judge(
    title: str, requests: list[Request], entries: Mapping[str, Outcome], catalogue: Catalogue
) -> Sweep:
    candidates = [entries[request.name] for request in requests]
    metric = (
        "rank1" if any(entry.ranks_only for entry in candidates) else next(iter(catalogue.asked_for), "eer")
    )
    sweep = Sweep(
        protocol=candidates[0].info["protocol"],
        name=title,
        candidates=[Candidate(name=request.name, values=dict(request.sweeps[title])) for request in requests],
        metric=metric,
        chosen=None,
        verdict=(
            f"No candidate is chosen: there is no development set, and the best of {len(requests)} "
            "on the test set would overstate what it achieves."
        ),
    )
    developed = {
        entry.info["name"]: summarise(
            entry.development, ranks_only=entry.ranks_only, measured=entry.measured_development
        )
        for entry in candidates
        if entry.development is not None
    }
    found = {name: fair_metrics(summary)[metric]["value"] for name, summary in developed.items()}
    if values := {name: value for name, value in found.items() if value is not None}:
        sign = catalogue.sign(metric)
        sweep["chosen"] = chosen = max(values, key=lambda name: sign * values[name])
        shown = format(values[chosen], ".1%" if catalogue[metric]["unit"] == PERCENT else ".4g")
        best = f"{'highest' if sign > 0 else 'lowest'} {catalogue.in_a_sentence(metric, False)}"
        sweep["verdict"] = (
            f"{chosen} has the {best} of {len(requests)} candidates on the development set ({shown}), so its "
            "evaluation figures are the sweep's result."
        )
        if tied := [name for name in values if name != chosen and values[name] == values[chosen]]:
            sweep["verdict"] += f" It ties with {listed(tied)}, and is chosen only because it comes first."
    elif developed:
        sweep["verdict"] = (
            f"No candidate is chosen: none has a {catalogue.label(metric)} on the development set."
        )
    return sweep
