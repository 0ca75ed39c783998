"""Runs the checks that suit a plugin, and reports what they found."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from numpy.typing import ArrayLike

from biofw.components.interfaces import Context
from biofw.components.kinds import Kind, default_name, kind_of, namespace_of
from biofw.components.parameters import build
from biofw.components.registry import Entry, Registry, source_of
from biofw.components.seeding import generators_restored
from biofw.components.traits import Step
from biofw.errors import InputError, PluginError, plugin_error, some
from biofw.protocols.load import ProtocolSource, load_protocol
from biofw.protocols.protocol import Protocol
from biofw.systems.builder import Builder
from biofw.systems.requests import parse_systems
from biofw.systems.syntax import calls, read_line
from biofw.testing.boundary_checks import format_checks, metric_checks, protocol_checks, reader_checks
from biofw.testing.harness import OWN_SAMPLES, Checks, FaultError, Harness, input_unchanged
from biofw.testing.own_samples import Route, samples_for
from biofw.testing.step_harness import StepHarness
from biofw.testing.targets import harnesses_for

ON_SAMPLES = ("preprocessor", "extractor", "projector", "matcher")
"""The kinds that can be checked on a protocol's samples."""
_PRECONDITIONS = {"shape", "reads the samples", "known columns", "settings"}
"""The checks without which the others have no meaning."""


@dataclass(repr=False)
class Report:
    """What the checks found. It prints as a list of them, and is true if the plugin passed."""

    name: str
    kind: Kind | None
    checks: dict[str, str | None] = field(default_factory=dict)
    """Each check that ran, with the fault that it found, if any."""
    skipped: list[str] = field(default_factory=list)
    """Checks that an earlier fault left without meaning."""
    notes: list[str] = field(default_factory=list)
    """Limits that break no rule, but that real data may run into."""
    invariances: dict[str, bool] = field(default_factory=dict)
    """For a preprocessor or extractor: "offset", "gain" and "monotonic"."""
    seconds_per_sample: float | None = None
    samples: str = ""
    """What a component was tried on."""

    @property
    def failures(self) -> dict[str, str]:
        """The fault that each failed check found, by the check's name."""
        return {check: fault for check, fault in self.checks.items() if fault}

    @property
    def passed(self) -> bool:
        """Whether no check found a fault."""
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        rows = [("FAILED", f"{name}: {it}") if it else ("ok", name) for name, it in self.checks.items()]
        rows += [("skipped", check) for check in self.skipped]
        rows += [("note", note) for note in self.notes]
        if self.invariances:
            answers = (f"{name} {'yes' if holds else 'no'}" for name, holds in self.invariances.items())
            rows.append(("invariant", ", ".join(answers)))
        if (seconds := self.seconds_per_sample) is not None:
            time = f"{seconds * 1e6:.0f} us" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"
            rows.append(("time", f"{time} for each sample"))
        rows += [("samples", self.samples)] if self.samples else []
        lines = (f"  {label:10} {text}".replace("\n", "\n" + " " * 13) for label, text in rows)
        return "\n".join([f"{self.name} ({self.kind}): {'passed' if self.passed else 'FAILED'}", *lines])


def check(
    component: object,
    *,
    parameters: Mapping[str, object] | None = None,
    samples: Iterable[ArrayLike | Path] | None = None,
    subjects: Sequence[object] | None = None,
    context: Context | Sequence[Context] | None = None,
    plugins: Iterable[str | Path] = (),
    protocol: ProtocolSource | None = None,
    **reading: Any,
) -> Report:
    """Check that a plugin keeps the rules of its interface, and return the report.

    component: a decorated function, a class, an instance, or text such as "lbp" or "lbp(points=16)".
    parameters: values for the plugin's parameters.
    samples: images for a preprocessor or extractor, features for a projector or matcher, and paths for a
        reader, a list format or a protocol.
    subjects: whose features the samples are. One subject's samples stand together.
    context: for all images, or one for each.
    plugins: files in which to look for the name too.
    protocol: your own data, as for `evaluate`, with its `data`, `pattern` and the like. `component` is then a
        line, whose last step is checked on what the steps before it give.

    Raises `InputError` if the plugin cannot be built, or refuses the samples.
    """
    given: dict[str, Any] = {"samples": samples, "subjects": subjects, "context": context}
    if protocol is not None or reading:
        if protocol is None or not isinstance(component, str):
            raise InputError(
                f'{some([*reading] or ["protocol"])} is for a line, as in check("a | b", protocol=...).'
            )
        registry = Registry.load(plugins)
        return check_line(component, registry, load_protocol(protocol, registry, **reading))[-1]
    if isinstance(component, str):
        return check_written(component, Registry.load(plugins), parameters or {}, **given)
    is_instance = is_dataclass(component) and not isinstance(component, type)
    source = type(component) if is_instance else source_of(component)
    if not isinstance(source, type):
        registry = Registry.load(plugins)
        return check_entry(next(it for it in registry.all() if it.source == source), registry, **given)
    kind, name, instance = kind_of(source), default_name(source), cast(Any, component)
    values = parameters or {}
    built = replace(instance, **values) if is_instance else build(name, source, (), values)
    return _check_step(Step(name, kind, built), **given)


def check_written(
    text: str, registry: Registry, parameters: Mapping[str, object] = {}, **given: Any
) -> Report:
    """Check the plugin that a text such as `lbp(radius=3)` names. `given` are the samples, as for `check`."""
    entries = {entry.name: entry for entry in reversed(registry.all())}
    if text in entries:
        return check_entry(entries[text], registry, (), parameters, **given)
    call, *others = calls(read_line(text).tree)
    if others:
        raise InputError(f"Check one component at a time, or give protocol=. This has several: {text}")
    if call.name not in entries:
        raise registry.unknown(call.name, entries)
    values = {**call.keyword_values(), **parameters}
    return check_entry(entries[call.name], registry, call.values(), values, **given)


def check_line(text: str, registry: Registry, protocol: Protocol, only: str = "") -> list[Report]:
    """Check a line's last step, and those that are not bundled, each on what reaches it from a protocol.

    `only` names the one step to check instead.
    """
    builder, routes = Builder(registry), dict[Step, Route]()
    for channel, steps in builder.routes(read_line(text).tree):
        line = protocol.prepare.get(channel)
        first = builder.chain(read_line(line).tree).steps if line else ()
        for at, step in enumerate(steps):
            is_due = step is steps[-1] or registry.components[step.name].package != "biofw"
            if step.name == only or (is_due and not only):
                routes.setdefault(step, Route(channel, (*first, *steps[:at]), step))
    if not routes:
        raise InputError(f"{text} has no step to check.")
    reports = []
    for step, route in routes.items():
        with _quietly():
            given = samples_for(route, protocol)
        report = _check_step(step, **given)
        report.samples = (
            f"{len(given['samples'])} of {protocol.name}{f', through {route}' if route.before else ''}"
        )
        if any(store.modality for store in protocol.samples.channels.values()):
            report.invariances = {}  # which are to changes of grey levels
        reports.append(report)
        if "shape" in report.failures:  # nothing reaches the later steps
            break
    return reports


def check_entry(
    entry: Entry, registry: Registry, args: Sequence[object] = (), kwargs: Any = (), **given: Any
) -> Report:
    """Check one of a registry's plugins, with these values for its parameters."""
    assert entry.kind is not None
    report = Report(entry.name, entry.kind)
    if entry.kind == "system":
        return _run(report, {"line": lambda: parse_systems([entry.name], registry)})
    if entry.kind == "protocol":
        return _run(report, protocol_checks(entry.name, registry, _paths(given.get("samples"))))
    return _check_step(registry.build(entry.name, args, kwargs, namespace_of(entry.kind)), **given)


def assert_conforms(component: object, **options: Any) -> Report:
    """Do as `check` does, but raise an `AssertionError` that holds the report if there is a fault."""
    __tracebackhide__ = True
    report = check(component, **options)
    if not report.passed:
        raise AssertionError(str(report))
    return report


def _check_step(step: Step, samples: Any = None, **given: Any) -> Report:
    report = Report(step.name, step.kind)
    if step.kind in ("reader", "format"):
        checks_of = reader_checks if step.kind == "reader" else format_checks
        return _run(report, checks_of(step, _paths(samples)))
    samples = None if samples is None else list(samples)
    if samples is not None and (step.kind == "metric" or any(isinstance(one, Path) for one in samples)):
        raise InputError(f"The {step.kind} {step.name} is not checked on files. {OWN_SAMPLES}")
    if step.kind == "metric":
        return _run(report, metric_checks(step))
    if samples is None and step.kind in ON_SAMPLES:
        if (suits := step.traits.suits) and "image" not in suits:
            raise InputError(f"{step.name} is for {' or '.join(suits)}, and none is made up. {OWN_SAMPLES}")
        made_up = "pictures" if step.kind in ("preprocessor", "extractor") else "histograms"
        report.samples = f"made-up {made_up}, which say little of a step for anything else"
    harnesses = harnesses_for(step.component, samples, **given)
    with _quietly():
        harness = next((harness for harness in harnesses if _is_suited(harness)), harnesses[0])
        _run(report, harness.checks() | {"input unchanged": partial(input_unchanged, harness)})
        if not report.skipped:
            _describe(harness, report)
        elif "shape" in report.failures and harness.given:
            report.notes.append(harness.given)
    return report


def _paths(samples: Any) -> list[Path]:
    return [Path(samples)] if isinstance(samples, str | Path) else list(map(Path, samples or ()))


@contextmanager
def _quietly() -> Iterator[None]:
    """What numpy would warn of, the checks report."""
    with generators_restored(), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


def _is_suited(harness: Harness) -> bool:
    with suppress(Exception, SystemExit):
        return harness.results() is not None
    return False


def _run(report: Report, planned: Checks) -> Report:
    for label, rule in planned.items():
        failures, compares_runs = report.failures.keys(), label != "input unchanged"
        if rule is None or failures & _PRECONDITIONS or (compares_runs and "determinism" in failures):
            report.skipped.append(label)
        else:
            with _quietly():
                report.checks[label] = _fault(report, rule)
    if None in planned.values():
        report.notes.append("the skipped checks need your own files: give --samples PATH, or samples=.")
    return report


def _fault(report: Report, rule: Callable[[], object]) -> str | None:
    try:
        rule()
    except FaultError as fault:
        return f"{fault}."
    except InputError as error:
        if report.kind and namespace_of(report.kind) != "component":  # whose input is its own
            return str(error)
        raise InputError(f"{report.name} cannot be checked on these samples: {error} {OWN_SAMPLES}") from None
    except PluginError as error:
        return str(error)
    except (Exception, SystemExit) as error:
        return str(plugin_error(report.name, error))
    return None


def _describe(harness: Harness, report: Report) -> None:
    copes = False
    with suppress(Exception):
        copes = harness.copes()
    report.notes = [note for note in (harness.limit, None if copes else harness.caution) if note]
    if isinstance(harness, StepHarness) and "finite values" not in report.failures:
        report.invariances, report.seconds_per_sample = harness.invariances(), harness.seconds_per_sample()
