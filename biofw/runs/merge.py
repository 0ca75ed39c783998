"""Sets the systems of several runs side by side, where they were tried on the same trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from biofw.errors import InputError
from biofw.files import numbered
from biofw.metrics.catalogue import Catalogue, MetricInfo
from biofw.metrics.summary import DEFAULT_FMRS, Outcome
from biofw.runs.assemble import assemble, contenders, development_notes
from biofw.runs.document import Parts, ProtocolInfo, Record, Run, Skipped, SystemResult
from biofw.trials.tally_arrays import trial_keys


@dataclass(frozen=True)
class Member:
    """One system of one run."""

    run: str
    number: int
    """The place of its run among those that are compared."""
    protocol: ProtocolInfo
    entry: Outcome
    system: SystemResult
    trials: str = ""


def merge_runs(runs: Sequence[Run], labels: Sequence[str], record: Record) -> Run:
    """Return one run of the systems of several, with new paired tests. Each keeps its own figures.

    Protocols are matched by their trials, whatever they are called.
    """
    groups, left_out = same_trials(runs, labels)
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
    skipped = [
        Skipped(protocol=it.protocol["name"], name=it.system["name"], reason=f"only {it.run} has its trials")
        for it in left_out
    ]
    parts = Parts(protocols=protocols, sweeps=[], robustness=[], skipped=skipped)
    fmrs, catalogue = shared or DEFAULT_FMRS, Catalogue(_metrics(runs))
    return assemble(entries, parts, record, fmrs, catalogue, systems=systems)


def _metrics(runs: Sequence[Run]) -> dict[str, MetricInfo]:
    """Return the plugins' metrics of all the runs, in which a key must have one meaning."""
    metrics: dict[str, MetricInfo] = {}
    for key, info in (item for run in runs for item in run.document.get("metrics", {}).items()):
        if (first := metrics.setdefault(key, info)["call"]) != info["call"]:
            raise InputError(f"The metric {key} is {first} in one run, and {info['call']} in another.")
    return metrics


def _members(run: Run, label: str, number: int) -> list[Member]:
    protocols = {protocol["name"]: protocol for protocol in run.document["protocols"]}
    chosen = set(map(id, contenders(run.entries, run.document["sweeps"]) or run.entries))
    if not chosen:
        raise InputError(f"{label} holds no system to compare.")
    both = zip(run.entries, run.document["systems"], strict=True)
    return [
        Member(label, number, protocols[it["protocol"]], entry, it)
        for entry, it in both
        if id(entry) in chosen
    ]


def same_trials(runs: Sequence[Run], labels: Sequence[str]) -> tuple[list[list[Member]], list[Member]]:
    """Return the runs' systems by their trials, and those whose trials no other run has."""
    members = [member for number, run in enumerate(runs) for member in _members(run, labels[number], number)]
    keys = trial_keys([member.entry.tally for member in members])
    members = [replace(member, trials=key) for member, key in zip(members, keys, strict=True)]
    by_trials: dict[str, list[Member]] = {}
    for member in members:
        by_trials.setdefault(member.trials, []).append(member)
    groups = [it for it in by_trials.values() if len({member.run for member in it}) >= min(2, len(labels))]
    paired = [member for group in groups for member in group]
    left_out = [member for member in members if all(member.trials != group[0].trials for group in groups)]
    for lone in left_out:
        others = [member for member in members if member.run != lone.run]
        namesakes = [member for member in others if member.protocol["name"] == lone.protocol["name"]]
        if namesakes or all(member.run != lone.run for member in paired):
            other = (namesakes or others)[0]
            raise InputError(
                f"{lone.run} ({lone.protocol['name']}) and {other.run} ({other.protocol['name']}) hold "
                f"different trials: {_difference(lone, other)}. Use one protocol, data set and seed."
            )
    return groups, left_out


def _difference(a: Member, b: Member) -> str:
    indexes = a.entry.tally.index, b.entry.tally.index
    for what in ("subjects", "probes", "templates"):
        ours, theirs = (getattr(index, what) for index in indexes)
        if len(ours) != len(theirs):
            return f"{len(ours)} {what} against {len(theirs)}"
        if only := set(ours) - set(theirs):
            return f"only {a.run} has {min(only)!r} among its {what}"
    return "they pair, label or fold the same samples differently"


def _protocol(group: list[Member], name: str) -> ProtocolInfo:
    """What the runs say of the group's protocol. The same names with other contents are other trials."""
    first_seen: dict[str, tuple[str, str]] = {}
    for member in group:
        for channel, fingerprint in member.protocol["fingerprints"].items():
            run, expected = first_seen.setdefault(channel, (member.run, fingerprint))
            # Runs of 0.1.0 have a digest of their embeddings, which are a system's output.
            if fingerprint != expected and not channel.startswith("embedding of "):
                raise InputError(
                    f"{run} and {member.run} have the same test trials in {name}, but their {channel!r} data "
                    "differ: they use other samples for training or development, or a sample's content has "
                    "changed. Run both systems with one protocol, on one copy of the data. A model's "
                    "output may differ, if it is in the channel `embedding`."
                )
    notes = [note for member in group for note in member.protocol["notes"]]
    notes += development_notes([member.entry for member in group])
    units = {member.run: member.protocol["unit"] for member in group}
    merged: ProtocolInfo = {**group[0].protocol, "name": name, "notes": list(dict.fromkeys(notes))}
    if len(set(units.values())) > 1:  # runs may merge the same samples by different rules
        merged["unit"] = "; ".join(f"{unit} (in {run})" for run, unit in units.items())
    merged["synthetic"] = any(member.protocol["synthetic"] for member in group)
    return merged | {"fingerprints": {channel: digest for channel, (_, digest) in first_seen.items()}}


def _system_names(group: list[Member]) -> list[str]:
    names = [member.system["name"] for member in group]
    uses = Counter(names)
    named = zip(names, group, strict=True)
    return numbered([f"{name} ({it.run})" if uses[name] > 1 else name for name, it in named])
