"""The local binary pattern operator, and the labels of its codes."""

from functools import lru_cache
from typing import Annotated, Literal

import msgspec
import numpy as np

import biofw
from biofw import Array
from biofw_plugins.regions import as_plane
from biofw_plugins.simd import LANES, convert, if_less, lanes_less, load, lowest_lane, spread, store

Points = Annotated[int, msgspec.Meta(ge=2, le=24)]
Radius = Annotated[float, msgspec.Meta(ge=1, le=64)]
Sampling = Literal["bilinear", "nearest"]
Codes = Literal["raw", "uniform", "rotation_invariant", "rotation_invariant_uniform"]

# A tie is an interpolated difference within this share of the differences that it mixes, per unit of
# radius: above float64's rounding, and far below any true difference between 16-bit pixels.
_TIE = 2.0**-48
_DOUBT = 2.0**-20  # the same, for float32's rounding


def lbp_codes(image: Array, points: int, radius: float, sampling: Sampling, threshold: float = 0.0) -> Array:
    """(height, width) int32, with bit k set where neighbour k is at least the centre plus `threshold`.

    Neighbour 0 is west, and the others follow counter-clockwise. The image's edge is replicated.
    """
    return wide_codes(image, points, radius, sampling, threshold)[: len(image), : image.shape[1]]


def wide_codes(image: Array, points: int, radius: float, sampling: Sampling, threshold: float = 0.0) -> Array:
    """`lbp_codes` in the top left of a larger array, which is contiguous."""
    plane = as_plane(image)
    height, width = plane.shape
    margin, stride, offsets, weights = _neighbours(points, radius, sampling, width)
    rows = height + LANES // stride + 1  # the kernel's last step may overshoot the image
    padded = np.empty((rows + 2 * margin + 1, stride), plane.dtype)
    codes = np.empty((rows, stride), np.int32)
    doubts = np.empty((codes.size // LANES * points + 1, 2), np.int64)
    _pad(plane, margin, padded)
    _compare(
        padded.ravel(),
        margin * (stride + 1),
        offsets,
        weights,
        threshold,
        _TIE * radius,
        doubts,
        codes.ravel(),
    )
    return codes


@lru_cache(maxsize=256)
def _neighbours(points: int, radius: float, sampling: Sampling, width: int) -> tuple[int, int, Array, Array]:
    """The padded image's margin and width, and the flat offsets and weights of each neighbour's pixels."""
    angles = 2 * np.pi * np.arange(points) / points
    places = radius * np.stack([np.sin(angles), -np.cos(angles)])
    halves = np.round(2 * places) / 2
    places = np.where(np.abs(places - halves) < 1e-9, halves, places)  # the sine of pi is not quite 0
    if sampling == "nearest":
        places = np.round(places)
    (top, left), (bottom, right) = np.floor(places), np.ceil(places)
    down, across = places[0] - top, places[1] - left
    margin = int(np.ceil(radius))
    stride = width + 2 * margin
    offsets = [row * stride + column for row in (top, bottom) for column in (left, right)]
    weights = [vertical * level for vertical in (1 - down, down) for level in (1 - across, across)]
    return margin, stride, np.stack(offsets, axis=1).astype(np.intp), np.stack(weights, axis=1)


@biofw.kernel()
def _pad(image: Array, margin: int, padded: Array) -> None:
    height, width = image.shape
    for y in range(len(padded)):
        source = min(max(y - margin, 0), height - 1)
        for x in range(margin):
            padded[y, x] = image[source, 0]
            padded[y, margin + width + x] = image[source, width - 1]
        for x in range(width):
            padded[y, np.uintp(margin + x)] = image[source, x]


@biofw.kernel(fastmath={"contract"})
def _compare(
    pixels: Array,
    first: int,
    offsets: Array,
    weights: Array,
    threshold: float,
    tie: float,
    doubts: Array,
    codes: Array,
) -> None:
    """Codes the flat padded image from pixel `first` on, in its own precision.

    Bits that this precision leaves in doubt are listed, then settled in float64.
    """
    level, listed = spread(threshold, pixels), 0
    for start in range(0, len(codes) - LANES + 1, LANES):
        at = first + start
        centre, code, bit = load(pixels, at), spread(0, pixels), spread(1, pixels)
        for point in range(len(offsets)):
            step = load(pixels, at + offsets[point, 0]) - centre
            if offsets[point, 0] == offsets[point, 3]:
                code = if_less(step, level, code, code + bit)
            else:
                mixed = abs(step)
                step = step * spread(weights[point, 0], pixels) - level
                for corner in range(1, 4):
                    difference = load(pixels, at + offsets[point, corner]) - centre
                    step = step + difference * spread(weights[point, corner], pixels)
                    mixed = mixed + abs(difference)
                step = step * spread(1 / _DOUBT, pixels)
                code = if_less(step, mixed, code, code + bit)
                lanes = lanes_less(abs(step), mixed)
                # Always written and seldom kept, which spares a branch. The point fits in start's low bits.
                doubts[np.uintp(listed), 0], doubts[np.uintp(listed), 1] = lanes, start + point
                listed += lanes != 0
            bit = bit + bit
        store(codes, start, convert(code, codes))
    for doubt in range(listed):
        lanes, point = doubts[doubt, 0], doubts[doubt, 1] % LANES
        while lanes:
            index = doubts[doubt, 1] - point + lowest_lane(lanes)
            middle, exact = np.float64(pixels[np.uintp(first + index)]), 0.0
            for corner in range(4):
                gap = pixels[np.uintp(first + index + offsets[point, corner])] - middle
                exact += weights[point, corner] * gap + tie * abs(gap)
            codes[np.uintp(index)] |= (exact >= threshold) << point
            lanes &= lanes - 1


def smallest_rotation(codes: Array, points: int) -> Array:
    """Each code turned to the position at which it is smallest."""
    smallest = codes.copy()
    for _ in range(points - 1):
        codes = (codes >> 1) | ((codes & 1) << (points - 1))
        np.minimum(smallest, codes, out=smallest)
    return smallest


@lru_cache(maxsize=16)
def label_table(points: int, codes: Codes) -> tuple[Array, int]:
    """The label of each raw code, and the number of labels, which count from 0 without gaps."""
    if codes in ("raw", "rotation_invariant"):
        if points > 16:
            raise biofw.InputError(
                f"codes={codes!r} with {points} points gives too many bins for a histogram. "
                "Use codes='uniform', or at most 16 points."
            )
        raw = np.arange(2**points)
        kept, labels = np.unique(
            raw if codes == "raw" else smallest_rotation(raw, points), return_inverse=True
        )
        return labels.astype(np.uint16), len(kept)
    runs = (1 << np.arange(points + 1)[:, None]) - 1
    turns = np.arange(points)
    uniform = np.unique(((runs << turns) | (runs >> (points - turns))) & (2**points - 1))
    labels = np.arange(len(uniform)) if codes == "uniform" else np.bitwise_count(uniform)
    others = int(labels.max()) + 1
    table = np.full(2**points, others, np.uint16)
    table[uniform] = labels
    return table, others + 1
