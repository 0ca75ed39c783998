"""Chooses among a sweep's candidates on the development set, and refuses to without one."""

from collections.abc import Mapping, Sequence

from biofw.metrics.summary import summarise
from biofw.metrics.types import fair_metrics
from biofw.report.wording import listed
from biofw.results.document import Candidate, Sweep
from biofw.results.run import Entry
from biofw.systems.requests import Request

_CRITERIA = {"eer": ("the lowest EER", 1), "rank1": ("the highest rank-1", -1)}


def judge_sweeps(requests: Sequence[Request], entries: Sequence[Entry], fmrs: Sequence[float]) -> list[Sweep]:
    by_name = {entry.info["name"]: entry for entry in entries}
    titles = dict.fromkeys(title for request in requests for title in request.sweeps)
    return [
        _judge(title, [one for one in requests if title in one.sweeps], by_name, fmrs) for title in titles
    ]


def _judge(title: str, requests: list[Request], entries: Mapping[str, Entry], fmrs: Sequence[float]) -> Sweep:
    candidates = [entries[request.name] for request in requests]
    sweep = Sweep(
        protocol=candidates[0].info["protocol"],
        name=title,
        candidates=[Candidate(name=request.name, values=dict(request.sweeps[title])) for request in requests],
        metric="rank1" if any(entry.ranks_only for entry in candidates) else "eer",
        chosen=None,
        verdict=(
            f"No candidate is chosen: there is no development set, and the best of {len(requests)} "
            "on the test set would overstate what it achieves."
        ),
    )
    criterion, sign = _CRITERIA[sweep["metric"]]
    figures = {
        entry.info["name"]: value
        for entry in candidates
        if entry.development is not None
        for summary in [summarise(entry.development, fmrs=fmrs, ranks_only=entry.ranks_only)]
        if (value := fair_metrics(summary)[sweep["metric"]]["value"]) is not None
    }
    if figures:
        sweep["chosen"] = chosen = min(figures, key=lambda name: sign * figures[name])
        sweep["verdict"] = (
            f"{chosen} has {criterion} of {len(requests)} candidates on the development set "
            f"({figures[chosen]:.1%}), so its evaluation figures are the sweep's result."
        )
        if tied := [name for name in figures if name != chosen and figures[name] == figures[chosen]]:
            sweep["verdict"] += f" It ties with {listed(tied)}, and is chosen only because it comes first."
    return sweep
