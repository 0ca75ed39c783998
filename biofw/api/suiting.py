"""Chooses the systems and the degradations that suit a protocol's samples, by their modality."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from biofw.components.parameters import has_defaults
from biofw.components.plugin_files import plugin_files
from biofw.components.registry import Registry
from biofw.errors import InputError
from biofw.protocols.protocol import Protocol
from biofw.systems.requests import Degradation, Request, named_systems
from biofw.systems.system_tree import System, branches, on_only_channel

PICTURES = "image"


@dataclass(frozen=True)
class Suiting:
    """Knows what each channel of one protocol holds."""

    protocol: Protocol
    registry: Registry

    @cached_property
    def declared(self) -> dict[str, str]:
        """Each channel's modality, as its protocol or its reader declares it; "" if neither does."""
        return {name: store.modality for name, store in self.protocol.samples.channels.items()}

    @cached_property
    def modalities(self) -> dict[str, str]:
        """The same, or else the channel's name if that is a modality, or else pictures."""
        known = {one for it in named_systems(self.registry).values() for one in (*it.suits, it.default_for)}
        return {name: it or (name if name in known else PICTURES) for name, it in self.declared.items()}

    def default_systems(self) -> list[str]:
        """Return the descriptors of the plugin files, and then the protocol's own systems."""
        registry, channels = self.registry, self.protocol.samples.channels
        files = {path.name for path in plugin_files()} if PICTURES in channels else set()
        theirs = [
            name for name in registry.of_kind("extractor") if registry.components[name].package in files
        ]
        own = [f"{name} | l1" for name in theirs if has_defaults(registry.get(name))]
        if systems := [*own, *(self.protocol.spec.systems or self._fallbacks())]:
            return systems
        raise InputError(f"The protocol {self.protocol.name} lists no systems. Name one with -s.")

    def systems(self, requests: Sequence[Request]) -> list[tuple[Request, System]]:
        """Return each request with its system on the channel that suits it, without others' baselines."""
        found = []
        for request in requests:
            suiting = [name for name, modality in self.modalities.items() if modality in request.suits]
            if request.suits and not suiting and request.optional:
                continue
            chosen = suiting if suiting and PICTURES not in suiting else [*self.modalities]
            found.append((request, system := on_only_channel(request.system, chosen)))
            self._refuse_for_pictures(request.name, request.suits, system, f" {self._advice()}")
        if not found:
            held = " or ".join(dict.fromkeys(self.modalities.values()))
            raise InputError(f"No baseline suits the {held} of {self.protocol.name}. Name a system with -s.")
        return found

    def degrades(self, degradation: Degradation, system: System) -> bool:
        """Tell whether a system's probes get a degradation. Of `all`, only those that suit them do."""
        if degradation.optional:
            return all(self.modalities.get(it.probe.channel) in degradation.suits for it in branches(system))
        advice = " --degrade all takes those that suit. Declare `suits` on one of your own."
        self._refuse_for_pictures(degradation.name, degradation.suits, system, advice)
        return True

    def _refuse_for_pictures(self, name: str, suits: Sequence[str], system: System, advice: str) -> None:
        """Steps for pictures would run on any other table of numbers, and give figures that mean nothing."""
        for held in (self.declared.get(branch.probe.channel) for branch in branches(system)):
            if PICTURES in suits and held and held not in suits:
                problem = f"{name} is for pictures, and the modality of {self.protocol.name} is {held!r}."
                raise InputError(f"{problem}{advice}".strip())

    def _advice(self) -> str:
        return f"Try -s {found[0]}, or -s baselines." if (found := self._fallbacks()) else ""

    def _fallbacks(self) -> list[str]:
        named = named_systems(self.registry)
        held = (modality or name for name, modality in self.declared.items())
        return next(
            filter(None, ([name for name in named if named[name].default_for == it] for it in held)), []
        )
