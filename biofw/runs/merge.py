"""Sets the systems of several runs side by side, where they were tried on the same trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from biofw.errors import InputError
from biofw.metrics.catalogue import Catalogue, MetricInfo
from biofw.metrics.summary import DEFAULT_FMRS
from biofw.runs.assemble import contenders, development_notes, paired_comparisons
from biofw.runs.document import FORMAT_VERSION, Document, ProtocolInfo, Record, Skipped, SystemResult
from biofw.runs.encoding import json_ready
from biofw.runs.file_names import numbered
from biofw.runs.run import Outcome, Run
from biofw.trials.tally_arrays import trial_keys


@dataclass(frozen=True)
class _Member:
    """One system of one run."""

    run: str
    protocol: ProtocolInfo
    entry: Outcome
    system: SystemResult
    trials: str = ""


def merge_runs(runs: Sequence[Run], labels: Sequence[str], record: Record) -> Run:
    """Return one run of the systems of several, with new paired tests. Each keeps its own figures.

    Protocols are matched by their trials, whatever they are called.
    """
    members = [member for run, label in zip(runs, labels, strict=True) for member in _members(run, label)]
    keys = trial_keys([member.entry.tally for member in members])
    members = [replace(member, trials=key) for member, key in zip(members, keys, strict=True)]
    groups, left_out = _grouped(members, labels)
    protocols = list(map(_protocol, groups, numbered([group[0].protocol["name"] for group in groups])))
    entries, systems = [], []
    for protocol, group in zip(protocols, groups, strict=True):
        for member, name in zip(group, _system_names(group), strict=True):
            info, system = member.entry.info.copy(), member.system.copy()
            info["protocol"] = system["protocol"] = protocol["name"]
            info["name"] = system["name"] = name
            entries.append(replace(member.entry, info=info))
            systems.append(system)
    shared = [fmr for fmr in runs[0].document["fmrs"] if all(fmr in run.document["fmrs"] for run in runs)]
    fmrs = shared or list(DEFAULT_FMRS)
    metrics = _metrics(runs)
    document = Document(
        format=FORMAT_VERSION,
        systems=systems,
        comparisons=paired_comparisons(entries, fmrs, Catalogue(metrics)),
        protocols=protocols,
        sweeps=[],
        robustness=[],
        skipped=[
            Skipped(
                protocol=it.protocol["name"], name=it.system["name"], reason=f"only {it.run} has its trials"
            )
            for it in left_out
        ],
        fmrs=fmrs,
        record=record,
    )
    if metrics:
        document["metrics"] = metrics
    return Run(json_ready(document), entries)


def _metrics(runs: Sequence[Run]) -> dict[str, MetricInfo]:
    """Return the plugins' metrics of all the runs, in which a key must have one meaning."""
    metrics: dict[str, MetricInfo] = {}
    for key, info in (item for run in runs for item in run.document.get("metrics", {}).items()):
        if (first := metrics.setdefault(key, info))["call"] != info["call"]:
            raise InputError(
                f"The metric {key} is {first['call']} in one run, and {info['call']} in another."
            )
    return metrics


def _members(run: Run, label: str) -> list[_Member]:
    protocols = {protocol["name"]: protocol for protocol in run.document["protocols"]}
    chosen = set(map(id, contenders(run.entries, run.document["sweeps"]) or run.entries))
    if not chosen:
        raise InputError(f"{label} holds no system to compare.")
    return [
        _Member(label, protocols[system["protocol"]], entry, system)
        for entry, system in zip(run.entries, run.document["systems"], strict=True)
        if id(entry) in chosen
    ]


def _grouped(members: list[_Member], labels: Sequence[str]) -> tuple[list[list[_Member]], list[_Member]]:
    """The members by their trials, and those whose trials no other run has."""
    by_trials: dict[str, list[_Member]] = {}
    for member in members:
        by_trials.setdefault(member.trials, []).append(member)
    groups = [it for it in by_trials.values() if len({member.run for member in it}) >= min(2, len(labels))]
    paired = [member for group in groups for member in group]
    left_out = [member for member in members if all(member.trials != group[0].trials for group in groups)]
    for lone in left_out:
        others = [member for member in members if member.run != lone.run]
        namesakes = [member for member in others if member.protocol["name"] == lone.protocol["name"]]
        if namesakes or all(member.run != lone.run for member in paired):
            raise _different_trials(lone, (namesakes or others)[0])
    return groups, left_out


def _different_trials(a: _Member, b: _Member) -> InputError:
    return InputError(
        f"{a.run} ({a.protocol['name']}) and {b.run} ({b.protocol['name']}) hold different trials: "
        f"{_difference(a, b)}. A paired test needs the same trials: use one protocol, data set and seed."
    )


def _difference(a: _Member, b: _Member) -> str:
    indexes = a.entry.tally.index, b.entry.tally.index
    for what in ("subjects", "probes", "templates"):
        ours, theirs = (getattr(index, what) for index in indexes)
        if len(ours) != len(theirs):
            return f"{len(ours)} {what} against {len(theirs)}"
        if only := set(ours) - set(theirs):
            return f"only {a.run} has {min(only)!r} among its {what}"
    return "they pair, label or fold the same samples differently"


def _protocol(group: list[_Member], name: str) -> ProtocolInfo:
    """What the runs say of the group's protocol. The same names with other contents are other trials."""
    first_seen: dict[str, tuple[str, str]] = {}
    for member in group:
        for channel, fingerprint in member.protocol["fingerprints"].items():
            run, expected = first_seen.setdefault(channel, (member.run, fingerprint))
            if fingerprint != expected:
                raise InputError(
                    f"{run} and {member.run} have the same test trials in {name}, but their {channel!r} data "
                    "differ: they use other samples for training or development, or a sample's content has "
                    "changed. Run both systems with one protocol, on one copy of the data."
                )
    notes = [note for member in group for note in member.protocol["notes"]]
    notes += development_notes([member.entry for member in group])
    return {
        **group[0].protocol,
        "name": name,
        "unit": _unit(group),
        "synthetic": any(member.protocol["synthetic"] for member in group),
        "fingerprints": {channel: fingerprint for channel, (_, fingerprint) in first_seen.items()},
        "notes": list(dict.fromkeys(notes)),
    }


def _unit(group: list[_Member]) -> str:
    """Runs may merge the same samples by different rules."""
    units = {member.run: member.protocol["unit"] for member in group}
    if len(set(units.values())) == 1:
        return group[0].protocol["unit"]
    return "; ".join(f"{unit} (in {run})" for run, unit in units.items())


def _system_names(group: list[_Member]) -> list[str]:
    names = [member.system["name"] for member in group]
    uses = Counter(names)
    return numbered(
        [f"{name} ({it.run})" if uses[name] > 1 else name for name, it in zip(names, group, strict=True)]
    )
