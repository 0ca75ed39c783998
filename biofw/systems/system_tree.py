"""A system as a tree of components. Each part prints as the line that builds it again."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from biofw.components.parameters import literal
from biofw.components.traits import Step


@dataclass(frozen=True)
class Chain:
    """The steps that each sample of a channel goes through on its own."""

    channel: str
    steps: tuple[Step, ...] = ()
    to_colour: bool = False
    """It is the start of a longer chain, whose next step gets colour."""

    @property
    def reads_colour(self) -> bool:
        """Whether its first step gets colour. One that takes either gets what the next one does."""
        declared = (step.traits.rgb for step in self.steps)
        return next((bool(rgb) for rgb in declared if rgb != "either"), self.to_colour)

    def start(self, count: int) -> "Chain":
        """Return its first steps, as a chain in which each gets colour or grey as it does in this one."""
        return Chain(self.channel, self.steps[:count], replace(self, steps=self.steps[count:]).reads_colour)

    def gets_colour(self, index: int) -> bool:
        """Tell whether the step at this place gets colour."""
        return self.start(index).to_colour

    def after(self, first_steps: tuple[Step, ...]) -> "Chain":
        """Return the chain with further steps in front."""
        return replace(self, steps=first_steps + self.steps)

    def __str__(self) -> str:
        return " | ".join([f"channel({literal(self.channel)})", *map(str, self.steps)])


@dataclass(frozen=True)
class Branch:
    """A system with one matcher: a chain for each side, and the projectors that both share."""

    gallery: Chain
    probe: Chain
    projectors: tuple[Step, ...]
    matcher: Step

    def __str__(self) -> str:
        gallery, probe, shared = self.gallery.steps, self.probe.steps, [*self.projectors, self.matcher]
        while gallery and probe and gallery[-1] == probe[-1]:
            gallery, probe, shared = gallery[:-1], probe[:-1], [gallery[-1], *shared]
        start = [] if self.gallery.channel == "image" else [str(Chain(self.gallery.channel))]
        if self.gallery != self.probe:
            sides = Chain(self.gallery.channel, gallery), Chain(self.probe.channel, probe)
            start = ["sides(gallery={}, probe={})".format(*sides)]
        return " | ".join([*start, *map(str, shared)])


@dataclass(frozen=True)
class Fusion:
    """A system that fuses the scores of others."""

    fuser: Step
    parts: tuple["System", ...]

    def __str__(self) -> str:
        return f"{self.fuser.name}({', '.join([*map(str, self.parts), *self.fuser.arguments])})"


System = Branch | Fusion


def nodes(system: System) -> Iterator[System]:
    """Yield a system, and all that it is made of."""
    yield system
    if isinstance(system, Fusion):
        for part in system.parts:
            yield from nodes(part)


def branches(system: System) -> list[Branch]:
    """Return a system's branches."""
    return [node for node in nodes(system) if isinstance(node, Branch)]


def steps(system: System) -> Iterator[Step]:
    """Yield every step of a system."""
    for node in nodes(system):
        if isinstance(node, Fusion):
            yield node.fuser
        else:
            yield from (*node.gallery.steps, *node.probe.steps, *node.projectors, node.matcher)


def learns(system: System) -> bool:
    """Tell whether any of a system's steps is fitted, or uses a cohort."""
    return any(step.traits.learns or step.traits.cohort_sides for step in steps(system))


def on_only_channel(system: System, channels: Sequence[str]) -> System:
    """Make a system that names no channel read the protocol's only channel, if it has just one."""
    named = {side.channel for branch in branches(system) for side in (branch.gallery, branch.probe)}
    if named != {"image"} or len(channels) != 1:
        return system
    return with_sides(system, lambda side: replace(side, channel=channels[0]))


def with_sides(system: System, change: Callable[[Chain], Chain]) -> System:
    """Return the system with each side of each branch changed."""
    if isinstance(system, Fusion):
        return replace(system, parts=tuple(with_sides(part, change) for part in system.parts))
    return replace(system, gallery=change(system.gallery), probe=change(system.probe))


def prepared(system: System, first_steps: Mapping[str, tuple[Step, ...]]) -> System:
    """Return the system with further steps in front, by channel."""
    return with_sides(system, lambda side: side.after(first_steps.get(side.channel, ())))
