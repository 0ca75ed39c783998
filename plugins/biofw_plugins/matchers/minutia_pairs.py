import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

import biofw
from biofw import Array, Ragged
from biofw_plugins.extractors.minutia_discs import DIRECTION, DIRECTIONS, FINENESS, PLANES, SEEN, TYPE, X, Y
from biofw_plugins.matchers.pairwise import Pairwise
from biofw_plugins.simd import count_bits

_f = np.float32
_ZERO, _HALF, _ONE, _TWO = map(_f, (0, 0.5, 1, 2))
_COS, _SIN = 2, 3
_kernel = biofw.kernel(fastmath=True)

# Chosen on FVC2002's DB1_B and DB2_B alone. Keep DB3_B and DB4_B out of any change to them.
_UNSEEN_BITS, _OTHER_TYPE = _f(5), _f(0.7)
_CANDIDATES, _ROUNDS, _WEAK = 48, 5, _f(0.25)
# How far two pairs may disagree: in pixels, with a share of their distance; and in radians.
_ALONG, _ACROSS, _TWIST = (_f(11), _f(0.09)), (_f(4), _f(0.38)), _f(0.55)
# The same for two minutiae once the prints are aligned, with a share of their distance from the centre.
_APART, _ASKEW = (_f(15), _f(0.2)), _f(0.55)
_LEVER, _OVERLAP, _UNSEEN_MINUTIAE, _SIZE_POWER = _f(20), _f(45), 8, 0.25


@dataclass(frozen=True)
class MinutiaPairs(Pairwise):
    """Match two fingerprints by the pairs of minutiae that agree with one another.

    It takes what `minutia_discs` gives. The candidates are the 48 pairs whose discs are most alike where both
    were seen. Two candidates support each other if one rigid motion explains both, within a tolerance that
    grows with their distance, as skin stretches. The best-supported group then aligns the prints. The score
    joins that group's support with the share of the minutiae in the overlap that find a partner. Neither a
    shift nor any rotation changes it.
    """

    direction: ClassVar[Literal["distance", "similarity"]] = "similarity"
    suits: ClassVar = ("minutiae",)

    def _scores(self, probes: Ragged, gallery: Ragged, rows: Array, columns: Array) -> Array:
        return _score_pairs(_unpacked(probes), _unpacked(gallery), rows, columns)


def _unpacked(prints: Ragged) -> tuple[Array, Array, Array]:
    features = prints.values
    if features.dtype != np.int64 or features.shape[1:] != (PLANES + DIRECTIONS,):
        raise biofw.InputError("It takes what minutia_discs gives. Put that before it.")
    angle = np.radians(features[:, DIRECTION] / FINENESS)
    geometry = features[:, X] / FINENESS, features[:, Y] / FINENESS, np.cos(angle), np.sin(angle)
    return np.stack(geometry, axis=1, dtype=_f), np.ascontiguousarray(features), prints.offsets


@_kernel
def _score_pairs(probes: tuple[Array, ...], gallery: tuple[Array, ...], rows: Array, columns: Array) -> Array:
    scores = np.zeros(len(rows), _f)
    for pair in range(len(rows)):
        (one, one_discs), (other, other_discs) = _print(probes, rows[pair]), _print(gallery, columns[pair])
        if not (one.size and other.size):
            continue
        alike = _likeness(one_discs, other_discs)
        first, second, trust = _candidates(alike)
        left, right = np.ascontiguousarray(one[:, first]), np.ascontiguousarray(other[:, second])
        cos = left[_COS] * right[_COS] + left[_SIN] * right[_SIN]
        sin = left[_COS] * right[_SIN] - left[_SIN] * right[_COS]
        weights, support = _best_group(_agreement(left, right, cos, sin, first, second), trust)
        if support > 0:
            motion = _alignment(left, right, cos, sin, np.maximum(weights - _WEAK, _ZERO))
            share = _partnered_share(one, other, alike, motion)
            scores[pair] = math.sqrt(support * share) / (one.shape[1] + other.shape[1]) ** _SIZE_POWER
    return scores


@_kernel
def _print(prints: tuple[Array, ...], number: int) -> tuple[Array, Array]:
    """One print's geometry and discs, with a column for each minutia, so that loops over them vectorise."""
    start, stop = prints[2][number], prints[2][number + 1]
    return prints[0][start:stop].T.copy(), prints[1][start:stop].T.copy()


@_kernel
def _likeness(one: Array, other: Array) -> Array:
    """Dice's coefficient of each two discs, over the cells that both have seen."""
    alike = np.empty((one.shape[1], other.shape[1]), _f)
    for i in range(one.shape[1]):
        for j in range(other.shape[1]):
            shared = total = 0
            for plane in range(PLANES, PLANES + DIRECTIONS):
                shared += count_bits(one[plane, i] & other[plane, j])
                total += count_bits(one[plane, i] & other[SEEN, j]) + count_bits(
                    other[plane, j] & one[SEEN, i]
                )
            differ = (one[TYPE, i] != other[TYPE, j]) & (one[TYPE, i] != 0) & (other[TYPE, j] != 0)
            alike[i, j] = _f(2 * shared) / (_f(total) + _UNSEEN_BITS) * (_OTHER_TYPE if differ else _ONE)
    return alike


@_kernel
def _candidates(alike: Array) -> tuple[Array, Array, Array]:
    """The best of the pairs in which either minutia likes the other most, and how far each is trusted."""
    rows, columns = alike.shape
    first, second, count = np.arange(rows + columns), np.empty(rows + columns, np.int64), rows
    for i in range(rows):
        second[i] = alike[i].argmax()
    for j in range(columns):
        first[count], second[count] = alike[:, j].argmax(), j
        count += second[first[count]] != j
    likeness = np.array([alike[first[pair], second[pair]] for pair in range(count)])
    best = np.argsort(-likeness)[:_CANDIDATES]
    return first[best], second[best], np.sqrt(likeness[best])


@_kernel
def _agreement(left: Array, right: Array, cos: Array, sin: Array, first: Array, second: Array) -> Array:
    """From 0 to 1, how well one motion explains each two candidates. Each turns by its `cos` and `sin`."""
    agreement = np.empty((len(cos), len(cos)), _f)
    for p in range(len(cos)):
        for q in range(len(cos)):
            ux, uy = left[X, q] - left[X, p], left[Y, q] - left[Y, p]
            vx, vy = right[X, q] - right[X, p], right[Y, q] - right[Y, p]
            u, v = math.sqrt(ux * ux + uy * uy), math.sqrt(vx * vx + vy * vy)
            c, s, distance = cos[p] + cos[q], sin[p] + sin[q], _HALF * (u + v)
            # The cosine between the line's own turn and the mean turn of its two ends.
            in_line = c * (ux * vx + uy * vy) + s * (ux * vy - uy * vx)
            in_line /= u * v * math.sqrt(c * c + s * s) + _f(1e-6)
            error = ((u - v) / (_ALONG[0] + _ALONG[1] * distance)) ** 2
            error += _TWO * (_ONE - in_line) * (distance / (_ACROSS[0] + _ACROSS[1] * distance)) ** 2
            error += _TWO * (_ONE - cos[p] * cos[q] - sin[p] * sin[q]) / _TWIST**2
            rivals = (first[p] == first[q]) | (second[p] == second[q])
            agreement[p, q] = _ZERO if rivals else max(_ONE - error, _ZERO)
    return agreement


@_kernel
def _best_group(agreement: Array, trust: Array) -> tuple[Array, float]:
    """Power iteration from the best-supported candidate: how far each belongs, and the group's support."""
    seed = (trust * _support(agreement, trust)).argmax()
    weights = agreement[seed] * trust
    weights[seed] = trust[seed]
    for _ in range(_ROUNDS):
        weights = trust * _support(agreement, weights)
        if weights.max() <= 0:
            return weights, 0.0
        weights /= weights.max()
    trusted = weights * trust
    return weights, float((trusted * _support(agreement, trusted)).sum() / (weights * trusted).sum())


@_kernel
def _support(agreement: Array, weights: Array) -> Array:
    sums = np.zeros(len(weights), _f)
    for p in range(len(weights)):
        for q in range(len(weights)):
            sums[q] += agreement[p, q] * weights[p]
    return sums


@_kernel
def _alignment(left: Array, right: Array, cos: Array, sin: Array, weights: Array) -> tuple[float, ...]:
    """The two centres and the turn between them, by least squares. A direction counts as a short lever."""
    weights = weights / weights.sum()
    x, y = (weights * left[X]).sum(), (weights * left[Y]).sum()
    to_x, to_y = (weights * right[X]).sum(), (weights * right[Y]).sum()
    ux, uy, vx, vy = left[X] - x, left[Y] - y, right[X] - to_x, right[Y] - to_y
    c = (weights * (ux * vx + uy * vy + _LEVER**2 * cos)).sum()
    s = (weights * (ux * vy - uy * vx + _LEVER**2 * sin)).sum()
    length = _f(math.hypot(c, s) + 1e-9)
    return x, y, to_x, to_y, c / length, s / length


@_kernel
def _partnered_share(one: Array, other: Array, alike: Array, motion: tuple[float, ...]) -> float:
    """How well the minutiae of both prints find partners, over the count of those in the overlap."""
    x, y, to_x, to_y, c, s = motion
    others_best, others_nearest = np.zeros(other.shape[1], _f), np.full(other.shape[1], _OVERLAP**2, _f)
    found, overlapping = 0.0, 0
    for i in range(one.shape[1]):
        ux, uy = c * (one[X, i] - x) - s * (one[Y, i] - y), s * (one[X, i] - x) + c * (one[Y, i] - y)
        cos, sin = c * one[_COS, i] - s * one[_SIN, i], s * one[_COS, i] + c * one[_SIN, i]
        best, nearest = _ZERO, _OVERLAP**2
        for j in range(other.shape[1]):
            vx, vy = other[X, j] - to_x, other[Y, j] - to_y
            gap, from_centre = (vx - ux) ** 2 + (vy - uy) ** 2, _HALF * (ux**2 + uy**2 + vx**2 + vy**2)
            error = gap / (_APART[0] ** 2 + _APART[1] ** 2 * from_centre)
            error += _TWO * (_ONE - cos * other[_COS, j] - sin * other[_SIN, j]) / _ASKEW**2
            fit = max(_ONE - error, _ZERO) * (_ONE + alike[i, j])
            best, others_best[j] = max(best, fit), max(others_best[j], fit)
            nearest, others_nearest[j] = min(nearest, gap), min(others_nearest[j], gap)
        found, overlapping = found + float(best), overlapping + int(nearest < _OVERLAP**2)
    overlapping += (others_nearest < _OVERLAP**2).sum()
    return float((found + others_best.sum()) / (overlapping + _UNSEEN_MINUTIAE))
