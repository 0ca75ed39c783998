"""Turns `--degrade` into series of steps. Any preprocessor will do: its first parameter is the strength."""

from collections.abc import Iterable
from dataclasses import dataclass

from biofw.components.parameters import parameters, values_of
from biofw.components.registry import Registry
from biofw.components.steps import Step
from biofw.components.traits import traits_of
from biofw.errors import InputError
from biofw.systems.builder import Builder
from biofw.systems.sweeps import expand
from biofw.systems.syntax import calls, read_line


@dataclass(frozen=True)
class Degradation:
    """One preprocessor at several strengths."""

    name: str
    parameter: str
    steps: tuple[Step, ...]
    """One for each strength."""

    def strength(self, step: Step) -> float:
        """Return the strength of one of its steps."""
        value = values_of(step.component)[self.parameter]
        if not isinstance(value, int | float):
            raise InputError(
                f"The strength of {self.name}, {self.parameter}, must be a number, not {value!r}."
            )
        return value


def parse_degradations(lines: Iterable[str], registry: Registry) -> list[Degradation]:
    """Build each line: `all`, a name whose plugin lists its `strengths`, or `blur(sweep(1, 2, 4))`."""
    texts = [text for line in lines for text in (_all(registry) if line.strip() == "all" else [line])]
    return [_parse(text, registry) for text in dict.fromkeys(texts)]


def _all(registry: Registry) -> list[str]:
    return [
        name
        for name, entry in registry.components.items()
        if entry.kind == "preprocessor"
        and not entry.unavailable
        and traits_of(registry.get(name), "preprocessor").strengths
    ]


def _parse(text: str, registry: Registry) -> Degradation:
    call, *more = calls(read_line(text).tree)
    cls = registry.get(call.name)
    if more or registry.components[call.name].kind != "preprocessor" or not parameters(cls):
        raise InputError(f"A degradation is one preprocessor with a strength, and {text!r} is not.")
    if not (call.args or call.kwargs):
        if not (strengths := traits_of(cls, "preprocessor").strengths):
            raise InputError(f"{call.name} lists no strengths. Give some, as in {call.name}(sweep(1, 2, 4)).")
        text = f"{call.name}(sweep({', '.join(map(str, strengths))}))"
    variants = expand(read_line(text).tree, registry)
    if len(variants[0].values) > 1:
        raise InputError(f"A degradation sweeps one parameter, its strength, but {text!r} sweeps several.")
    parameter = next((key.partition(".")[2] for key in variants[0].values), parameters(cls)[0].name)
    builder = Builder(registry)
    degradation = Degradation(
        call.name, parameter, tuple(builder.chain(variant.tree).steps[0] for variant in variants)
    )
    for step in degradation.steps:
        degradation.strength(step)
    return degradation
