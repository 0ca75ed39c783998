"""What the conformance suite found."""

from dataclasses import dataclass, field

from biofw.components.kinds import Kind

_LABEL_WIDTH = 10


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
        rows = [
            ("FAILED", f"{check}: {fault}") if fault else ("ok", check)
            for check, fault in self.checks.items()
        ]
        rows += [("skipped", check) for check in self.skipped]
        rows += [("note", note) for note in self.notes]
        if self.invariances:
            answers = (f"{name} {'yes' if holds else 'no'}" for name, holds in self.invariances.items())
            rows.append(("invariant", ", ".join(answers)))
        if self.seconds_per_sample is not None:
            rows.append(("time", f"{_duration(self.seconds_per_sample)} for each sample"))
        verdict = "passed" if self.passed else "FAILED"
        return "\n".join([f"{self.name} ({self.kind}): {verdict}", *(_row(*row) for row in rows)])


def _row(label: str, text: str) -> str:
    return f"  {label:{_LABEL_WIDTH}} {text}".replace("\n", "\n" + " " * (_LABEL_WIDTH + 3))


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:.0f} us" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"
