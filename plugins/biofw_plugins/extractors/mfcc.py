from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta
from numpy.lib.stride_tricks import sliding_window_view

import biofw
from biofw import Array

Positive = Annotated[float, Meta(gt=0)]

_FLOOR = 1e-10
_PRE_EMPHASIS = 0.97


@dataclass(frozen=True)
class Mfcc:
    """Mel-frequency cepstral coefficients, a row for each frame of a sound.

    Pre-emphasis by 0.97, a Hamming window, the power spectrum, triangular filters that are evenly spaced in
    mels, the logarithm, and an orthonormal DCT. The first coefficient is dropped, so loudness does not
    matter. The rate is the reader's, or the manifest's column `rate`. A sound shorter than a frame is a
    failure to acquire. Davis and Mermelstein, "Comparison of parametric representations for monosyllabic
    word recognition in continuously spoken sentences", 1980.

    coefficients: how many to keep.
    filters: how many mel filters there are.
    frame, step: the length of a frame, and the time between two, in seconds.
    highest: where the filters end, in hertz. It is fixed, so that files of different rates compare.
    deltas: whether each coefficient's slope over five frames follows the coefficients.
    subtract_mean: whether the sound's own mean is removed. That cancels a microphone or a line, but needs
        some seconds of speech.
    """

    coefficients: Annotated[int, Meta(ge=1)] = 19
    filters: Annotated[int, Meta(ge=2, le=256)] = 24
    frame: Annotated[float, Meta(ge=0.001, le=1)] = 0.025
    step: Annotated[float, Meta(ge=0.001)] = 0.01
    highest: Positive = 4000.0
    deltas: bool = False
    subtract_mean: bool = False

    suits: ClassVar = ("audio",)
    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.coefficients >= self.filters:
            raise biofw.InputError(f"coefficients must be fewer than the {self.filters} filters.")

    def extract(self, sound: Array, context: biofw.Context) -> Array:
        rate = rate_of(sound, context)
        if rate < 2 * self.highest:
            raise biofw.InputError(f"A rate of {rate:g} Hz holds nothing up to highest={self.highest:g}.")
        length, step = max(round(self.frame * rate), 1), max(round(self.step * rate), 1)
        if len(sound) < length:
            raise biofw.AcquisitionError(f"It is shorter than a frame of {self.frame:g} s.")
        sound = sound.astype(np.float64)
        sound[1:] -= _PRE_EMPHASIS * sound[:-1]
        frames, size = sliding_window_view(sound, length)[::step], 1 << (length - 1).bit_length()
        power = np.square(np.abs(np.fft.rfft(frames * np.hamming(length), size)))
        bank, cosines = _transforms(self, size, rate)
        cepstra = np.log(np.maximum(power @ bank, _FLOOR)) @ cosines
        if self.subtract_mean:
            cepstra -= cepstra.mean(axis=0)
        return np.hstack([cepstra, _slopes(cepstra)] if self.deltas else [cepstra], dtype=np.float32)


def rate_of(sound: Array, context: biofw.Context) -> float:
    """Return a sound's samples a second, or raise `InputError` if it is no sound or has no rate."""
    if sound.ndim != 1:
        raise biofw.InputError(f"A sound is a vector, and this sample has the shape {sound.shape}.")
    rate = context.metadata.get("rate", "")
    if not rate.replace(".", "", 1).isdecimal():
        raise biofw.InputError("Its rate is not known. Read it from a sound file, or add a column `rate`.")
    return float(rate)


@lru_cache(16)
def _transforms(mfcc: Mfcc, size: int, rate: float) -> tuple[Array, Array]:
    """The filters as (frequencies, filters), and the DCT as (filters, coefficients)."""
    corners = 700 * np.expm1(np.linspace(0, np.log1p(mfcc.highest / 700), mfcc.filters + 2))
    frequencies = np.fft.rfftfreq(size, 1 / rate)
    bank = [np.interp(frequencies, corners[at : at + 3], [0, 1, 0]) for at in range(mfcc.filters)]
    phases = np.outer(np.arange(mfcc.filters) + 0.5, np.arange(1, mfcc.coefficients + 1))
    return np.transpose(bank), np.sqrt(2 / mfcc.filters) * np.cos(np.pi * phases / mfcc.filters)


def _slopes(frames: Array) -> Array:
    padded = np.pad(frames, ((2, 2), (0, 0)), "edge")
    return np.asarray((padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10)
