"""Which samples a system needs through which chain, and whether a protocol can supply them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from biofw.arrays import Bools, Ints
from biofw.components.steps import Step
from biofw.errors import InputError, bullets
from biofw.protocols.protocol import Fold, Protocol, Templates
from biofw.systems.system_tree import Chain, Fusion, System, branches, learns, nodes


@dataclass(frozen=True)
class Needs:
    """Knows which of a protocol's samples a system needs, and whether the protocol has them."""

    protocol: Protocol
    keep_going: bool = False
    _present_by_channel: dict[str, Bools] = field(default_factory=dict)

    @cached_property
    def roles(self) -> dict[str, Bools]:
        """Marks the samples that play each role, in any fold."""
        return {
            "gallery": self._mask([fold.gallery.rows for fold in self.protocol.scored_folds]),
            "probe": self._mask([fold.probes.rows for fold in self.protocol.scored_folds]),
            "train": self._mask([fold.train for fold in self.protocol.all_folds]),
        }

    @cached_property
    def is_closed_set(self) -> bool:
        """Whether the trials are searches, and every probe has a mate."""
        subject = self.protocol.samples.subject_numbers
        mated = (
            np.isin(subject[fold.probes.rows], subject[fold.gallery.rows]).all()
            for fold in self.protocol.all_folds
        )
        return self.protocol.kind == "search" and all(mated)

    @cached_property
    def trains_on_gallery(self) -> bool:
        """Whether any enrolled sample is trained on."""
        enrolled = (
            np.isin(self.protocol.training_rows(fold), fold.gallery.rows).any()
            for fold in self.protocol.all_folds
        )
        return self.protocol.kind == "search" and any(enrolled)

    def of(self, system: System, degradation: tuple[Step, ...] = ()) -> list[tuple[Chain, Bools]]:
        """Return each chain of a system, with the samples that must go through it."""
        gallery, probe = self.roles["gallery"], self.roles["probe"]
        learning = (self.roles["train"] | gallery) & learns(system)
        return [
            (chain, rows & self.present(chain.channel))
            for branch in branches(system)
            for chain, rows in (
                (branch.gallery, gallery | learning),
                (branch.probe, learning),
                (branch.probe.after(degradation), probe),
            )
            if rows.any()
        ]

    def check(self, system: System) -> None:
        """Raise `InputError` if a system does not suit the protocol."""
        for branch in branches(system):
            self._check(
                branch.gallery.channel, "gallery", [fold.gallery for fold in self.protocol.scored_folds]
            )
            self._check(branch.probe.channel, "probe", [fold.probes for fold in self.protocol.scored_folds])
        if (reason := self.ranks_only(system)) and not self.is_closed_set:
            raise InputError(f"{reason}, which is valid only for ranks in a closed set.")

    def ranks_only(self, system: System) -> str | None:
        """Return the reason why a system's scores are valid for closed-set ranks alone, if they are."""
        for fuser in [node.fuser for node in nodes(system) if isinstance(node, Fusion)]:
            if fuser.traits.gallery_dependent:
                return f"{fuser.name} makes each score depend on the rest of the gallery"
            if "probe" in fuser.traits.cohort_sides and any(
                map(self._trains_on_probed, self.protocol.all_folds)
            ):
                return f"the cohort of {fuser.name} holds the probes' own subjects"
        return None

    def _trains_on_probed(self, fold: Fold) -> bool:
        subject = self.protocol.samples.subject_numbers
        return bool(np.isin(subject[fold.probes.rows], subject[self.protocol.training_rows(fold)]).any())

    def _mask(self, rows: Sequence[Ints]) -> Bools:
        mask = np.zeros(len(self.protocol.samples), bool)
        mask[np.concatenate(rows).astype(np.int64)] = True
        return mask

    def present(self, channel: str) -> Bools:
        """Mark the samples that have a channel, or raise `InputError` if there is no such channel."""
        if channel not in self._present_by_channel:
            channels = self.protocol.samples.channels
            if channel not in channels:
                hint = f'Begin the system with channel("{next(iter(channels))}").' if channels else ""
                raise InputError(
                    f"it reads the channel {channel!r}, and the protocol has only: {', '.join(channels)}. "
                    f"{hint if channel == 'image' else ''}".strip()
                )
            self._present_by_channel[channel] = channels[channel].present()
        return self._present_by_channel[channel]

    def lacking(self, channel: str, sides: Sequence[Templates]) -> Ints:
        """Return the first row of each template that has no sample in the channel."""
        present = self.present(channel)
        return np.concatenate(
            [side.first_rows[side.keeping(present[side.rows]).sizes == 0] for side in sides]
        )

    def _check(self, channel: str, role: str, sides: list[Templates]) -> None:
        """Every template must have a sample in the channel that its side reads."""
        lacking = self.lacking(channel, sides)
        if len(lacking) == sum(map(len, sides)):
            raise InputError(
                f"it reads {channel!r} on the {role} side, and no {role} sample has that channel."
            )
        if len(lacking) and not self.keep_going:
            rows = [self.protocol.samples.describe(row) for row in np.unique(lacking)[:1000]]
            raise InputError(
                f"it reads {channel!r}, which these {role} samples lack (or use --keep-going):"
                f"{bullets(rows, 20)}"
            )
