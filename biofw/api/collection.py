"""Gathers what the engine finds on each protocol into the parts of a results document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from biofw.api.error_pictures import error_pictures
from biofw.api.suiting import Suiting
from biofw.components.registry import Entry, Registry
from biofw.components.traits import Step
from biofw.engine.pipeline import ProtocolFacts, run_protocol
from biofw.engine.plan import Job
from biofw.engine.settings import Settings
from biofw.errors import InputError, bullets, some
from biofw.metrics.catalogue import PERCENT, Catalogue
from biofw.metrics.estimates import Metrics, fair_metrics
from biofw.metrics.plugin_metrics import catalogue_of
from biofw.metrics.summary import Outcome, summarise
from biofw.protocols.protocol import Protocol
from biofw.report.benchmarks import listed
from biofw.runs.document import Candidate, Parts, ProtocolInfo, Robustness, RobustnessPoint, Skipped, Sweep
from biofw.systems.builder import Builder
from biofw.systems.requests import Degradation, Request
from biofw.systems.syntax import read_line
from biofw.systems.system_tree import Branch, prepared, steps


@dataclass
class Collection:
    """The parts of a results document, which grow with each protocol that is run."""

    registry: Registry
    degradations: Sequence[Degradation]
    metrics: Mapping[str, Step]
    with_pictures: bool
    entries: list[Outcome] = field(default_factory=list)
    parts: Parts = field(default_factory=lambda: Parts(protocols=[], sweeps=[], robustness=[], skipped=[]))
    pictures: dict[str, dict[str, bytes]] = field(default_factory=dict)
    used: list[Entry] = field(default_factory=list)
    """The plugins that ran."""

    def add(self, protocol: Protocol, requests: Sequence[Request], settings: Settings) -> None:
        """Run the systems on one protocol, and keep all that the document will say of it."""
        facts, entries, points = ProtocolFacts(), [], {}
        jobs = self._jobs(protocol, requests)
        for job, outcome in run_protocol(protocol, jobs, settings, facts):
            entry = outcome.with_metrics(self.metrics)
            if job.degradation:
                points[job.name, *job.degradation] = fair_metrics(summarise(entry, settings.fmrs))
            else:
                entries.append(entry)
            if (named := self.registry.entries["system"].get(job.name)) and named.package == "biofw":
                entry.info["bundled"] = True
        entries = [entry for entry in entries if entry.info["name"] not in facts.skipped]
        if not entries:
            reasons = [f"{name}: {reason}" for name, reason in facts.skipped.items()]
            raise InputError(f"No system suits {protocol.name}:{bullets(reasons, 10)}")
        self.entries += entries
        self.parts["protocols"].append(_protocol_info(protocol, facts, _unit(protocol, jobs, entries)))
        for name, reason in facts.skipped.items():
            self.parts["skipped"].append(Skipped(protocol=protocol.name, name=name, reason=reason))
        for title in dict.fromkeys(title for request in requests for title in request.sweeps):
            candidates = [request for request in requests if title in request.sweeps]
            self.parts["sweeps"].append(_judge_sweep(title, candidates, entries, catalogue_of(self.metrics)))
        for name, series in product([entry.info["name"] for entry in entries], self.degradations):
            if curve := [(at, points[name, it]) for it, at in series.steps.items() if (name, it) in points]:
                self.parts["robustness"].append(_robustness(protocol.name, name, series, curve))
        self.used += [
            self.registry.components[step.name] for job in jobs for step in steps(job.request.system)
        ]
        self.used += [self.registry.entries["reader"][name] for name in facts.readers]
        self.used += [self.registry.entries["metric"][metric.name] for metric in self.metrics.values()]
        if self.with_pictures:
            self.pictures[protocol.name] = error_pictures(protocol, entries)

    def _jobs(self, protocol: Protocol, requests: Sequence[Request]) -> list[Job]:
        builder = Builder(self.registry)
        first = {name: builder.chain(read_line(line).tree).steps for name, line in protocol.prepare.items()}
        suiting = Suiting(protocol, self.registry)
        jobs = [Job(request, prepared(system, first)) for request, system in suiting.systems(requests)]
        degraded = {
            (step, job.name): replace(job, degradation=(step,))
            for series in self.degradations
            for step, job in product(series.steps, jobs)
            if suiting.degrades(series, job.system)
        }
        return [*jobs, *degraded.values()]


def _robustness(on: str, system: str, series: Degradation, curve: list[tuple[float, Metrics]]) -> Robustness:
    name, parameter = series.name, series.parameter
    points = [RobustnessPoint(strength=strength, metrics=metrics) for strength, metrics in curve]
    found = Robustness(protocol=on, system=system, degradation=name, parameter=parameter, points=points)
    return found | {"unit": series.unit} if series.unit else found


def _unit(protocol: Protocol, jobs: Sequence[Job], entries: Sequence[Outcome]) -> str:
    """Say what a trial is. A matcher with `enrol` sets the protocol's rule for gallery templates aside."""
    fold, names = protocol.folds[0], [it.info["name"] for it in entries if it.info.get("enrols")]
    if not names or fold.gallery.sizes.max(initial=0) <= 1:
        return protocol.unit
    model = "one model of all the samples of a gallery template"
    unfused = all(isinstance(job.system, Branch) for job in jobs)
    if len(names) == len(entries) and unfused and fold.probes.sizes.max(initial=0) <= 1:
        return f"a probe against {model}"
    return f"{protocol.unit}, but in {some(names)} a matcher makes {model}"


def _protocol_info(protocol: Protocol, facts: ProtocolFacts, unit: str) -> ProtocolInfo:
    said = "Before each system's own steps, {} goes through {}."
    return ProtocolInfo(
        name=protocol.name,
        description=protocol.spec.description,
        synthetic=protocol.spec.synthetic,
        unit=unit,
        fingerprints=facts.fingerprints,
        notes=[*protocol.notes, *(said.format(*both) for both in protocol.prepare.items()), *facts.notes],
    )


def _judge_sweep(title: str, requests: list[Request], entries: list[Outcome], catalogue: Catalogue) -> Sweep:
    """Choose among a sweep's candidates on the development set, and refuse to without one."""
    tried = [next(it for it in entries if it.info["name"] == request.name) for request in requests]
    metric = "rank1" if any(entry.ranks_only for entry in tried) else next(iter(catalogue.asked_for), "eer")
    developed = filter(None, (entry.in_development for entry in tried))
    found = {one.info["name"]: fair_metrics(summarise(one, ()))[metric]["value"] for one in developed}
    chosen, sign = None, catalogue.sign(metric)
    if values := {name: value for name, value in found.items() if value is not None}:
        chosen = max(values, key=lambda name: sign * values[name])
        shown = format(values[chosen], ".1%" if catalogue[metric]["unit"] == PERCENT else ".4g")
        best = f"{'highest' if sign > 0 else 'lowest'} {catalogue.in_a_sentence(metric, False)}"
        verdict = f"{chosen} has the {best} of {len(requests)} candidates on the development set ({shown}), "
        verdict += "so its evaluation figures are the sweep's result."
        if tied := [name for name in values if name != chosen and values[name] == values[chosen]]:
            verdict += f" It ties with {listed(tied)}, and is chosen only because it comes first."
    elif found:
        verdict = f"No candidate is chosen: none has a {catalogue.label(metric)} on the development set."
    else:
        verdict = f"No candidate is chosen: there is no development set, and the best of {len(requests)} "
        verdict += "on the test set would overstate what it achieves."
    about = [Candidate(name=request.name, values=dict(request.sweeps[title])) for request in requests]
    on = tried[0].info["protocol"]
    return Sweep(protocol=on, name=title, candidates=about, metric=metric, chosen=chosen, verdict=verdict)
