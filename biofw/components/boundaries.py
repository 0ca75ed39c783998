"""The interfaces at the two ends of the flow: readers and list formats before it, and metrics after it.

They are structural, as the five in `interfaces.py` are: a plugin is a frozen dataclass with the right method.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from biofw.arrays import Array, Bools, Floats, Ints, Ragged
from biofw.errors import InputError


class Picture(NamedTuple):
    """What a reader returns for a picture, which steps then get as float32 from 0 to 255."""

    pixels: Array
    """The stored values, as (height, width) or (height, width, bands)."""
    white: float | None = 255
    """The stored value of white, or None if the file does not say."""

    def grey(self) -> Array:
        """Return it as grey float32 from 0 to 255, so that files of different depths compare."""
        if len(bands := self._bands()) == 1:
            return bands[0].astype(np.float32, order="C")
        from biofw.components.luma import luma

        return luma(self._colour(bands))

    def rgb(self) -> Array:
        """Return it as (height, width, 3) float32 on that scale. A grey picture has three equal bands."""
        colour = self._colour(self._bands())
        return colour.astype(np.float32, order="C", copy=colour is self.pixels)

    def _colour(self, bands: list[Array]) -> Array:
        if self.white in (None, 255) and self.pixels.shape[2:] == (3,):  # a photograph, as it is
            return self.pixels
        return np.stack(bands * (3 // len(bands)), axis=2, dtype=np.float32)

    def _bands(self) -> list[Array]:
        bands = bands_of(self.pixels)
        if self.white == 65535 and not any((band % 257).any() for band in bands):  # 8 bits, saved in 16
            bands = [band // 257 for band in bands]
        elif self.white is not None and self.white != 255:
            # A factor of eight significant bits rounds no product, so ties stay ties.
            fraction, exponent = math.frexp(255 / self.white)
            factor = math.ldexp(int(256 * fraction), exponent - 8)
            bands = [np.multiply(band, factor, dtype=np.float32) for band in bands]
        return bands


def bands_of(array: Array) -> list[Array]:
    """Return the grey band, or the red, green and blue ones. Alpha is ignored."""
    if array.size and array.ndim == 2:
        return [array]
    if array.size and array.ndim == 3 and array.shape[2] <= 4:
        return [array[..., band] for band in range(3 if array.shape[2] >= 3 else 1)]
    if array.size and array.ndim == 3 and len(array) in (1, 3):
        return list(array)
    raise InputError(f"An image's shape is (height, width) or (height, width, 1 to 4), not {array.shape}.")


@dataclass(frozen=True)
class Channel:
    """How a channel's stored values are to be understood. A reader gets it by taking `channel`."""

    name: str = "image"
    """The column that holds the samples."""
    kind: Literal["image", "range", "array"] | None = None
    """What the protocol declares the samples to be, if anything."""
    white: float | None = None
    """The stored value of white in pictures of more than 8 bits, if it is declared."""
    hole: float | None = 0
    """The value that marks a hole in a range image. Values that are not finite always do."""
    nearer: Literal["larger", "smaller"] = "larger"
    """Which stored values are nearer to the camera."""
    reader: str | None = None
    """The reader of all the channel's files, if one is named."""
    modality: str = ""
    """What the protocol declares the samples to be, if they are no pictures, such as "signature"."""


class RangeImage(NamedTuple):
    """What a reader returns for a scan that marks its own holes."""

    depth: Array
    """(height, width), with NaN holes, and larger where it is nearer."""


Reading = Array | Picture | RangeImage


class Reader(Protocol):
    """Turns a sample's file into an array, which reaches the first step with its shape and type.

    `read` may also take `content`, the file's bytes, and `channel`, a `Channel`. It raises `InputError` for a
    file that is damaged, and `AcquisitionError` for a sound one that holds nothing to use.

    Optional: `recognises(head)` tells from a file's first 4,096 bytes whether it is one of the reader's,
    whatever its name; `companions(path, content)` lists the further files that the array is made from.
    """

    suffixes: ClassVar[Sequence[str]]

    def read(self, path: Path, /) -> Reading | tuple[Reading, Mapping[str, object]]:
        """Return the sample, or the sample and facts about it, which reach `context.metadata` as text."""


class ListFormat(Protocol):
    """Turns a file, or a folder of them, into a table whose columns have known names.

    `read_list` may also take `sheet`, the file's text as a `Sheet`, whatever its encoding and delimiter,
    `readers`, the run's `Readers`, which tell a folder's samples from its other files, and `holds`, what
    the list is wanted for.
    Optional: `recognises(path)` tells whether a file is in the format, which then needs no `--format`.
    """

    def read_list(self, path: Path, /) -> Any:
        """Return a `Table` or a mapping of columns, of samples or of trials; or both, the samples first."""


@dataclass(frozen=True)
class RocCurve:
    """The ROC as a metric gets it: operating points by rising threshold, from accepting all to none."""

    fmr: Floats
    """The share of impostor trials that each threshold accepts. It falls from 1 to 0."""
    fnmr: Floats
    """The share of genuine trials that each threshold rejects. It rises from 0 to 1."""
    threshold: Floats
    """A score at or above it is accepted. Higher is more alike, so distances are negated."""


@dataclass(frozen=True)
class ScoredTrials:
    """Every trial that has a score, as a per-trial metric gets them. Each field has a value a trial."""

    score: Floats
    """Higher is more alike, so distances are negated."""
    genuine: Bools
    """False for an impostor trial."""
    probe: Ints
    """A number for each probe."""
    probe_subject: Ints
    """A number for each subject."""
    gallery_subject: Ints
    """The claimed subject, numbered in the same way."""
    unordered: bool = False
    """One value for all: the trials are pairs from one list, so either subject is as much the claimed one."""


class Metric(Protocol):
    """Sums up an ROC in one number. biofw calls it again on reweighted ROCs, for its interval and tests."""

    better: ClassVar[Literal["lower", "higher"]]

    def measure(self, roc: RocCurve, /) -> float:
        """Return the metric's value."""


class TrialMetric(Protocol):
    """A metric that is a mean over trials, such as a loss. A run that has one keeps every score.

    Its value is the mean over the genuine trials and the mean over the impostor trials, averaged if both have
    values. A figure of each probe or subject goes on one of its genuine trials.
    """

    better: ClassVar[Literal["lower", "higher"]]

    def measure_trials(self, trials: ScoredTrials, /) -> Floats:
        """Return a value for each trial, or NaN for one that does not count."""


class RankMetric(Protocol):
    """A metric that is a mean over the probes that have a mate, such as the average precision."""

    better: ClassVar[Literal["lower", "higher"]]

    def measure_ranks(self, ranks: Ragged, /) -> Floats:
        """Return a value for each probe, from its mates' rising ranks. A failed mate's rank is infinite."""
