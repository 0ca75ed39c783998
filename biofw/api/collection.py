"""Gathers what the engine finds on each protocol into the parts of a results document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from biofw.api.error_pictures import error_pictures
from biofw.api.sweep_choice import judge_sweeps
from biofw.components.registry import Registry
from biofw.components.steps import Step
from biofw.engine.pipeline import JobResult, ProtocolFacts, run_protocol
from biofw.engine.plan import Job
from biofw.engine.settings import Settings
from biofw.errors import InputError, bullets
from biofw.metrics.estimates import Metrics, fair_metrics
from biofw.metrics.plugin_metrics import Measured, catalogue_of
from biofw.protocols.protocol import Protocol
from biofw.runs.assemble import system_result, with_metrics
from biofw.runs.document import Failure, ProtocolInfo, Robustness, RobustnessPoint, Skipped, Sweep, SystemInfo
from biofw.runs.run import Outcome
from biofw.systems.builder import Builder
from biofw.systems.degradations import Degradation
from biofw.systems.requests import Request
from biofw.systems.syntax import read_line
from biofw.systems.system_tree import is_distance, on_only_channel, prepared, steps

MAX_FAILURES_NAMED = 1000


@dataclass
class Collection:
    """The parts of a results document, which grow with each protocol that is run."""

    registry: Registry
    degradations: Sequence[Degradation]
    metrics: Mapping[str, Step]
    with_pictures: bool
    entries: list[Outcome] = field(default_factory=list)
    protocols: list[ProtocolInfo] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    robustness: list[Robustness] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    pictures: dict[str, dict[str, bytes]] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)

    def add(self, protocol: Protocol, requests: Sequence[Request], settings: Settings) -> None:
        """Run the systems on one protocol, and keep all that the document will say of it."""
        facts, entries, points = ProtocolFacts(), [], {}
        for found in run_protocol(protocol, self._jobs(protocol, requests), settings, facts):
            entry = with_metrics(_entry(protocol, found), self.metrics)
            if found.job.degradation:
                points[found.job.request.name, *found.job.degradation] = _degraded(entry, settings.fmrs)
            else:
                entries.append(entry)
        entries = [entry for entry in entries if entry.info["name"] not in facts.skipped]
        if not entries:
            reasons = [f"{name}: {reason}" for name, reason in facts.skipped.items()]
            raise InputError(f"No system suits {protocol.name}:{bullets(reasons, 10)}")
        self.entries += entries
        self.protocols.append(_protocol_info(protocol, facts))
        self.skipped += [
            Skipped(protocol=protocol.name, name=name, reason=why) for name, why in facts.skipped.items()
        ]
        self.sweeps += judge_sweeps(requests, entries, catalogue_of(self.metrics))
        self.robustness += [
            Robustness(
                protocol=protocol.name,
                system=entry.info["name"],
                degradation=series.name,
                parameter=series.parameter,
                points=[
                    RobustnessPoint(strength=series.strength(step), metrics=points[entry.info["name"], step])
                    for step in series.steps
                ],
            )
            for entry in entries
            for series in self.degradations
            if (entry.info["name"], series.steps[0]) in points
        ]
        used = [self.registry.components[step.name] for request in requests for step in steps(request.system)]
        used += [self.registry.entries["reader"][name] for name in facts.readers]
        used += [self.registry.entries["metric"][metric.name] for metric in self.metrics.values()]
        self.packages |= {entry.package: entry.version for entry in used if entry.version}
        if self.with_pictures:
            self.pictures[protocol.name] = error_pictures(protocol, entries)

    def _jobs(self, protocol: Protocol, requests: Sequence[Request]) -> list[Job]:
        builder = Builder(self.registry)
        first = {
            channel: builder.chain(read_line(line).tree).steps for channel, line in protocol.prepare.items()
        }
        degraded = dict.fromkeys((step,) for series in self.degradations for step in series.steps)
        return [
            Job(
                request,
                prepared(on_only_channel(request.system, [*protocol.samples.channels]), first),
                degradation,
            )
            for degradation in [(), *degraded]
            for request in requests
        ]


def _entry(protocol: Protocol, found: JobResult) -> Outcome:
    request, scored = found.job.request, found.scored
    info = SystemInfo(
        protocol=protocol.name,
        name=request.name,
        system=str(request.system),
        direction="distance" if is_distance(request.system) else "similarity",
    )
    if request.optional:
        info["baseline"] = True
    if found.cost:
        info["cost"] = found.cost
    if failures := sorted(found.failures.items()):
        names = protocol.samples.names
        info["failures"] = [
            Failure(sample=names[row], reason=why) for row, why in failures[:MAX_FAILURES_NAMED]
        ]
    return Outcome(info, scored.tally, found.development, found.ranks_only, scored.scores, found.notes)


def _degraded(entry: Outcome, fmrs: Sequence[float]) -> Metrics:
    return fair_metrics(system_result(replace(entry, measured_development=Measured()), fmrs, None, ()))


def _protocol_info(protocol: Protocol, facts: ProtocolFacts) -> ProtocolInfo:
    first = [
        f"Before each system's own steps, {channel} goes through {line}."
        for channel, line in protocol.prepare.items()
    ]
    return ProtocolInfo(
        name=protocol.name,
        description=protocol.description,
        synthetic=protocol.synthetic,
        unit=protocol.unit,
        fingerprints=facts.fingerprints,
        notes=[*protocol.notes, *first, *facts.notes],
    )
