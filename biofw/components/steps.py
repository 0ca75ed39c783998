"""A plugin as a run uses it: with its name, its parameters and its traits."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from biofw.components.kinds import Kind
from biofw.components.parameters import literal, values_of
from biofw.components.traits import Traits, traits_of


@dataclass(frozen=True)
class Step:
    """A plugin with its parameters. It prints as the call that builds it, and compares as it prints."""

    name: str
    kind: Kind
    component: Any = field(compare=False)
    """The instance of the plugin's class."""
    arguments: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        # A default that no line can spell, such as a function, cannot have been changed by one either.
        values = {key: literal(value) for key, value in values_of(self.component).items()}
        object.__setattr__(self, "arguments", tuple(f"{key}={text}" for key, text in values.items() if text))

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.arguments)})" if self.arguments else self.name

    @cached_property
    def traits(self) -> Traits:
        """What the plugin declares."""
        return traits_of(self.component, self.kind)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A step, and the object to call for it: what its `fit` returned, or else its own component."""

    step: Step
    component: Any

    @property
    def learnt(self) -> bool:
        """Whether the object came from a fit."""
        return self.component is not self.step.component

    @cached_property
    def traits(self) -> Traits:
        """What the step declares, with the optional methods of the object that is called."""
        own = traits_of(self.component, self.step.kind)
        methods = ("enrols", "compares_pairs", "cohort_sides", "releases_gil")
        return replace(self.step.traits, **{name: getattr(own, name) for name in methods})
