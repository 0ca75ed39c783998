"""Picks the real errors among a system's worst trials, and finds the labels that they make doubtful."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from biofw.metrics.estimates import Mistake, Stray
from biofw.runs.document import SystemResult

FEWEST_TRIALS = 2
"""A sample or a pair of subjects recurs if it is in this many different wrong trials."""


@dataclass(frozen=True)
class Errors:
    """Those of a system's worst trials that are wrong at one threshold, or all of them without one."""

    threshold: float | None
    rule: str
    """Which threshold that is, in words."""
    false_matches: list[Mistake]
    misses: list[Mistake]


def errors_of(system: SystemResult) -> Errors:
    """Return the errors at the first threshold that was given, else the development set's, else the EER's."""
    metrics = system["metrics"]
    rules = {key: "the given threshold" for key in metrics if key.startswith("fnmr@threshold")}
    rules |= {"fnmr": "the threshold of the development set's EER", "eer": "the threshold of the EER"}
    for key, rule in rules.items():
        if key in metrics and (threshold := metrics[key].get("threshold")) is not None:
            sign = _sign(system)
            accepted = [it for it in system["false_matches"] if sign * it["score"] >= sign * threshold]
            rejected = [it for it in system["misses"] if sign * it["score"] < sign * threshold]
            return Errors(threshold, rule, accepted, rejected)
    return Errors(None, "", system["false_matches"], system["misses"])


@dataclass
class Suspect:
    """A sample, or a pair of subjects, with all that speaks against its label."""

    trials: set[tuple[str, str]] = field(default_factory=set)
    """The wrong trials that it takes part in."""
    systems: set[str] = field(default_factory=set)
    strays: list[Stray] = field(default_factory=list)
    margin: float = 0.0
    """The mean over the systems of its strays' margins."""
    channel: str | None = None


Suspects = dict[tuple[str, str], Suspect]


def suspects(systems: Sequence[SystemResult]) -> tuple[Suspects, Suspects]:
    """Return the suspect samples by name and subject, and pairs of subjects, the most doubtful first."""
    samples: Suspects = defaultdict(Suspect)
    pairs: Suspects = defaultdict(Suspect)
    searching = sum("strays" in system for system in systems)
    for system in systems:
        for stray in system.get("strays", []):
            sample = samples[stray["sample"], stray["subject"]]
            sample.channel = stray["channel"]
            for suspect in sample, pairs[_pair(stray["subject"], stray["nearest_subject"])]:
                suspect.strays.append(stray)
                suspect.systems.add(system["name"])
                suspect.margin += stray["margin"] / searching
        errors = errors_of(system)
        for mistake in [] if errors.threshold is None else errors.false_matches + errors.misses:
            subjects, is_miss = (
                (mistake["probe_subject"], mistake["template_subject"]),
                mistake in errors.misses,
            )
            blamed = [] if is_miss else [pairs[_pair(*subjects)]]
            for (name, side), channel in _samples_in(mistake, is_miss).items():
                blamed.append(sample := samples[name, subjects[side]])
                sample.channel = sample.channel or channel
            for suspect in blamed:
                suspect.trials.add((mistake["probe"], mistake["template"]))
                suspect.systems.add(system["name"])
    return _doubtful(samples), _doubtful(pairs)


def _pair(subject: str, other: str) -> tuple[str, str]:
    return min(subject, other), max(subject, other)


def _samples_in(mistake: Mistake, is_miss: bool) -> dict[tuple[str, int], str | None]:
    """Return the channel of each sample that may be to blame, by its name and its side: 0 for the probe."""
    names = mistake["probe"], mistake["template"]
    found: dict[tuple[str, int], str | None] = {}
    for compared in mistake.get("compared", []):
        found.setdefault((compared["probe"], 0), compared["probe_channel"])
        found.setdefault((compared["template"], 1), compared["template_channel"])
    subjects = mistake["probe_subject"], mistake["template_subject"]  # these stand in for unnamed samples
    # Where a whole template misses, its best sample is the one least to blame.
    return {
        (name, side): channel
        for (name, side), channel in (found or {(names[0], 0): None, (names[1], 1): None}).items()
        if name != subjects[side] and (name == names[side] or not is_miss)
    }


def _doubtful(found: Suspects) -> Suspects:
    kept = [(key, it) for key, it in found.items() if it.strays or len(it.trials) >= FEWEST_TRIALS]
    return dict(sorted(kept, key=lambda item: (-item[1].margin, -len(item[1].trials), -len(item[1].systems))))


def _sign(system: SystemResult) -> int:
    return -1 if system["direction"] == "distance" else 1
