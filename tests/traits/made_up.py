"""Small synthetic fingerprints, voices, signatures and codes, and their files."""

import struct

import numpy as np

import biofw
from biofw_plugins.extractors.minutia_discs import MinutiaDiscs

RATE = 8000


def moved(minutiae, degrees, shift=(0, 0)):
    """Turned counter-clockwise as seen, with y downwards."""
    places = (
        (minutiae[:, 0] + 1j * minutiae[:, 1] - 250 - 250j) * np.exp(-1j * np.radians(degrees)) + 250 + 250j
    )
    turned = (minutiae[:, 2] + degrees) % 360
    return np.column_stack([places.real + shift[0], places.imag + shift[1], turned, minutiae[:, 3:]])


def finger(subject, impression=0, count=36):
    own, random = np.random.default_rng(subject), np.random.default_rng([subject, impression])
    minutiae = own.uniform([130, 110, 0, 1], [370, 390, 360, 3], (count, 4)).round(0)
    minutiae[:, 3] = minutiae[:, 3].clip(1, 2)
    kept = minutiae[random.random(count) < 0.8]
    kept[:, :3] += random.normal(0, [2, 2, 5], (len(kept), 3))
    return moved(kept, random.uniform(-30, 30), random.uniform(-20, 20, 2))


def iso_record(minutiae, resolution=197, views=1, version=b" 20\0"):
    body = b"".join(
        struct.pack(">HHBB", int(kind) << 14 | round(x), round(y), round(angle * 256 / 360) % 256, 60)
        for x, y, angle, kind in minutiae
    )
    header = struct.pack(">IH4HBx", 30 + len(body), 0, 500, 500, resolution, resolution, views)
    return b"FMR\0" + version + header + bytes([0, 0, 80, len(minutiae)]) + body + b"\0\0"


def voice(subject, take=0, seconds=0.4, rate=RATE):
    """Noise through the speaker's own three resonances."""
    count = int((seconds + 0.02 * take) * rate)
    spectrum, hertz = (
        np.fft.rfft(np.random.default_rng([subject, take]).normal(size=count)),
        np.fft.rfftfreq(count, 1 / rate),
    )
    peaks = np.random.default_rng(subject).uniform(300, 3500, (3, 1))
    sound = np.fft.irfft(spectrum * (1 / (1 + ((hertz - peaks) / 80) ** 2)).sum(axis=0), count)
    return (0.5 * sound / np.abs(sound).max()).astype(np.float32)


def signature(subject, take=0, noise=0.05):
    """In the seven columns of SVC2004."""
    random = np.random.default_rng([subject, take])
    time = np.linspace(0, 1, random.integers(50, 70)) ** random.uniform(0.9, 1.1)
    weights = np.random.default_rng(subject).normal(size=(8, 3)) + noise * random.normal(size=(8, 3))
    x, y, pressure = (5000 + 500 * np.sin(np.outer(time, np.arange(1, 9) * 3)) @ weights).T
    still = np.ones_like(time)
    return np.column_stack([x, y, 10 * np.arange(len(time)), still, still, still, pressure]).astype(int)


def code(subject, take=0, shape=(4, 128)):
    """Bits and their mask, not yet packed."""
    random = np.random.default_rng([subject, take + 1])
    bits = (np.random.default_rng(subject).random(shape) < 0.5) ^ (random.random(shape) < 0.1)
    return np.array([bits, random.random(shape) < 0.8])


def each(make, subjects=4, takes=4):
    return [make(subject, take) for subject in range(subjects) for take in range(takes)]


def _labelled(features):
    return {"samples": features, "subjects": np.arange(len(features)) // 4}


_SOUNDS = {"samples": each(voice, 2, 2), "context": biofw.Context(metadata={"rate": str(RATE)})}
_SIGNATURES = {"samples": each(signature, 2, 2)}


CHECKED_ON = {
    "mfcc": lambda: _SOUNDS,
    "hiss": lambda: _SOUNDS,
    "jitter": lambda: _SOUNDS,
    "cut_short": lambda: _SIGNATURES,
    "drop_points": lambda: _SIGNATURES,
    "pen_features": lambda: _SIGNATURES,
    "minutia_discs": lambda: {"samples": [finger(0), finger(0, 1)]},
    "minutia_pairs": lambda: _labelled([MinutiaDiscs().extract(one) for one in each(finger)]),
    "masked_hamming": lambda: _labelled(np.packbits(each(code), axis=-1)),
}
"""The samples for the conformance checks of the components that take no made-up pictures or histograms."""
