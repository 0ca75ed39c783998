import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta

import biofw
from biofw import Array
from biofw_plugins.matchers.pairwise import failing_at_nan
from biofw_plugins.simd import count_bits

Shifts = Annotated[int, Meta(ge=0, le=64)]


@dataclass(frozen=True)
class MaskedHamming:
    """Hamming distance between packed codes with masks, at the best of some shifts.

    For iris and palm codes. A sample is uint8 of shape (2, ..., rows, bytes), as in
    `np.packbits([code, mask], axis=-1)`, where the mask has a 1 for each valid bit. The distance is the share
    of differing bits among those that are valid in both. Two codes that have too few in common fail the
    comparison. Daugman, "How iris recognition works", 2004; Zhang, Kong, You and Wong, "Online palmprint
    identification", 2003.

    shifts: how many steps the probe moves either way along its rows.
    step: the bits in one such step, such as 2 where a phase has two bits side by side.
    wrap: whether bits that leave a row come back at its other end, as an iris's do. Otherwise they are lost.
    row_shifts: how many rows the probe moves up and down. Rows never wrap.
    least_overlap: the share of all bits that must be valid in both.
    """

    shifts: Shifts = 0
    step: Annotated[int, Meta(ge=1)] = 1
    wrap: bool = True
    row_shifts: Shifts = 0
    least_overlap: Annotated[float, Meta(ge=0, le=1)] = 0.1

    direction: ClassVar[Literal["distance", "similarity"]] = "distance"
    releases_gil: ClassVar[bool] = True

    def compare(self, probes: Array, gallery: Array) -> Array:
        fewest, words = self._fewest_bits(probes, gallery), _words(gallery)
        scores = np.empty((len(probes), len(gallery)), np.float32)
        for row, probe in enumerate(probes):
            scores[row] = _least_shares(self._shifted(probe), words, fewest)
        return failing_at_nan(scores)

    def _fewest_bits(self, probes: Array, gallery: Array) -> int:
        for codes in probes, gallery:
            if codes.dtype != np.uint8 or codes.ndim < 3 or codes.shape[1:] != (2, *probes.shape[2:]):
                raise biofw.InputError(
                    "It takes uint8 of one shape (2, ..., bytes), as np.packbits([code, mask], axis=-1) "
                    f"gives, not {codes.dtype} of shape {codes.shape[1:]}."
                )
        if self.row_shifts and probes.ndim < 4:
            raise biofw.InputError("These codes have one row, so row_shifts must be 0.")
        return max(math.ceil(self.least_overlap * 8 * math.prod(probes.shape[2:])), 1)

    def _shifted(self, probe: Array) -> Array:
        bits = np.unpackbits(probe if probe.ndim > 2 else probe[:, np.newaxis], axis=-1)
        (rows, columns), reach = bits.shape[-2:], self.shifts * self.step
        around = [(0, 0)] * (bits.ndim - 2)
        bits = np.pad(bits, [*around, (0, 0), (reach, reach)], "wrap" if self.wrap else "constant")
        bits = np.pad(bits, [*around, (self.row_shifts, self.row_shifts), (0, 0)])
        tops, lefts = range(2 * self.row_shifts + 1), range(0, 2 * reach + 1, self.step)
        moved = [bits[..., top : top + rows, left : left + columns] for top in tops for left in lefts]
        return _words(np.packbits(moved, axis=-1))


def _words(codes: Array) -> Array:
    """Return (codes, 2, words). The bytes that fill the last word are masked."""
    flat = codes.reshape(len(codes), 2, math.prod(codes.shape[2:]))
    padded = np.zeros((*flat.shape[:2], -(-flat.shape[2] // 8) * 8), np.uint8)
    padded[..., : flat.shape[2]] = flat
    return padded.view(np.uint64)


@biofw.kernel()
def _least_shares(shifted: Array, gallery: Array, fewest: int) -> Array:
    least = np.full(len(gallery), np.nan, np.float32)
    for template in range(len(gallery)):
        for shift in range(len(shifted)):
            valid = differing = 0
            for word in range(gallery.shape[2]):
                both = shifted[shift, 1, word] & gallery[template, 1, word]
                valid += count_bits(both)
                differing += count_bits(both & (shifted[shift, 0, word] ^ gallery[template, 0, word]))
            if valid >= fewest and not least[template] <= differing / valid:
                least[template] = differing / valid
    return least
