"""Cuts a fold's probes x gallery matrix into bands and tiles, and holds the tasks that score and count them.

The shapes depend on the problem alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from biofw.arrays import Bools, Floats, Ints
from biofw.engine.score.fold_set import LARGE_GALLERY, FoldSet
from biofw.engine.score.scorers import Scorer, branch_scorers, score_block, score_pairs, scorers_in
from biofw.trials.bins import Bins
from biofw.trials.groups import NO_GROUP, GroupRule, impostor_groups
from biofw.trials.tally import ImpostorCounts, RankState, Trials

if TYPE_CHECKING:
    from biofw.trials.mate_ranks import Mates

_TILES = 16
_BAND_PROBES = 16, 1024
_TILE_TEMPLATES = 2048
_TILES_IN_A_TASK = 32
FEW_GROUPS = 32
"""The counts of more groups are larger than a tile, so a task returns its one tile in their place."""
_TRIANGLES = 256
"""About so many are left uncut along the diagonal of all pairs: more calls cost more than they save."""


@dataclass(frozen=True)
class Matrix:
    """One fold's trials, and where they stand in the index."""

    scorer: Scorer
    first_probe: int
    first_template: int
    probe_subject: Ints
    template_subject: Ints
    probe_person: Ints
    template_person: Ints
    probe_group: Ints
    template_group: Ints
    group_rule: GroupRule
    upper_half: bool
    """All pairs of one list: only the cells right of the diagonal are trials."""

    @classmethod
    def of(cls, fold_set: FoldSet, fold: int, scorer: Scorer) -> "Matrix":
        """Return the matrix of one fold."""
        index, starts = fold_set.index, (fold_set.probe_starts, fold_set.template_starts)
        probes, templates = (slice(*side[fold : fold + 2]) for side in starts)
        subjects = index.probe_subject[probes], index.template_subject[templates]
        groups = index.probe_group[probes], index.template_group[templates]
        sides = *subjects, index.person(subjects[0]), index.person(subjects[1]), *groups
        upper_half = fold_set.kind == "all_pairs"
        return cls(scorer, probes.start, templates.start, *sides, index.group_rule, upper_half)

    def is_trial(self, rows: range, columns: range) -> Bools | bool:
        """Mark the cells of a tile that are trials."""
        return np.less.outer(indices(rows), indices(columns)) if self.upper_half else True

    def is_genuine(self, rows: range, columns: range) -> Bools:
        """Mark the cells of a tile whose two subjects are one."""
        return np.equal.outer(self.probe_subject[indices(rows)], self.template_subject[indices(columns)])

    def impostor_groups(self, rows: range, columns: range) -> list[Ints]:
        """Return the group of each impostor trial of a tile, once for each time that it counts."""
        impostor = ~self.is_genuine(rows, columns) & self.is_trial(rows, columns)
        probe = self.probe_group[indices(rows), None].astype(np.int16)
        template = self.template_group[indices(columns)].astype(np.int16)
        return [np.where(impostor, it, NO_GROUP) for it in impostor_groups(self.group_rule, probe, template)]

    def trials(self, rows: range, columns: range, scores: Floats, chosen: Bools | bool) -> Trials:
        """Return the `chosen` cells of a tile as trials, numbered as in the index."""
        row, column = np.divmod(np.flatnonzero(np.broadcast_to(chosen, scores.shape)), len(columns))
        probes, templates = row + rows.start + self.first_probe, column + columns.start + self.first_template
        return Trials(probes.astype(np.int32), templates.astype(np.int32), scores[row, column])


@dataclass(frozen=True)
class Strip:
    """Some tiles of one band of probes."""

    fold: int
    rows: range
    tiles: Sequence[range]
    known: Mapping[range, Floats] = field(default_factory=dict)
    """Tiles that the first pass has scored."""
    mate_score: Floats = field(default_factory=lambda: np.empty(0))
    mates: "Mates | None" = None
    """All the genuine scores of its probes, if the rank of each is wanted."""


def indices(span: range) -> Ints:
    """Return a range as an array."""
    return np.arange(span.start, span.stop)


def cells(strips: Sequence[Strip]) -> int:
    """Count the scores in some strips."""
    return sum(len(strip.rows) * len(tile) for strip in strips for tile in strip.tiles)


def bands(fold: int, matrix: Matrix) -> Iterator[Strip]:
    """Cut a fold's matrix into bands of probes, each with all its tiles."""
    probes, templates = len(matrix.probe_subject), len(matrix.template_subject)
    # Each band reads the whole gallery, so there are no more than it takes to give all cores some tiles.
    count = max(-(-probes // _BAND_PROBES[1]), _TILES // -(-templates // _TILE_TEMPLATES))
    height, width = int(np.clip(-(-probes // count), *_BAND_PROBES)), _TILE_TEMPLATES
    if any(node.plugin.traits.gallery_dependent for node in scorers_in(matrix.scorer)):
        height, width = min(height, max(1, _BAND_PROBES[1] * width // templates)), templates
    tiles = [range(left, min(left + width, templates)) for left in range(0, templates, width)]
    for top in range(0, probes, height):
        needed = [tile for tile in tiles if not matrix.upper_half or tile.stop > top + 1]
        yield Strip(fold, range(top, min(top + height, probes)), needed)


def mated_tiles(band: Strip, matrix: Matrix) -> Strip:
    """Return a band with only those of its tiles that hold a mate, and in a large gallery one more.

    That one brings the templates that nobody probes into the sample of impostor scores.
    """
    is_mate = np.isin(matrix.template_subject, matrix.probe_subject[indices(band.rows)])
    if len(is_mate) > LARGE_GALLERY:
        is_mate[len(is_mate) * (band.rows.start + band.rows.stop) // (2 * len(matrix.probe_subject))] = True
    return replace(band, tiles=[tile for tile in band.tiles if is_mate[tile.start : tile.stop].any()])


def dealt(whole_bands: Sequence[Strip], workers: int, groups: int = 0) -> list[Strip]:
    """Cut bands into a strip for each task. Only this cut depends on the workers, and no score does."""
    tiles = sum(len(band.tiles) for band in whole_bands)
    size = 1 if groups > FEW_GROUPS else int(np.clip(tiles // (16 * workers), 1, _TILES_IN_A_TASK))
    cuts = ((band, start) for band in whole_bands for start in range(0, len(band.tiles), size))
    return [replace(band, tiles=band.tiles[start : start + size]) for band, start in cuts]


@dataclass
class GenuineFound:
    """What the first pass finds in one strip."""

    genuine: list[Trials] = field(default_factory=list)
    pilot: list[Floats] = field(default_factory=list)
    """A sample of the impostor scores."""
    tiles: dict[range, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class FindGenuine:
    """The first pass, over the tiles that hold genuine trials."""

    matrices: Sequence[Matrix]
    pilot_share: float
    keep_tiles: bool

    def __call__(self, strip: Strip) -> GenuineFound:
        matrix, found = self.matrices[strip.fold], GenuineFound()
        for columns in strip.tiles:
            scores = _tile(matrix, strip, columns)
            trial, genuine = matrix.is_trial(strip.rows, columns), matrix.is_genuine(strip.rows, columns)
            found.genuine.append(matrix.trials(strip.rows, columns, scores, genuine & trial))
            places: Ints | slice = slice(None)
            if self.pilot_share < 1:
                random = np.random.default_rng([strip.fold, strip.rows.start, columns.start])
                places = random.integers(scores.size, size=int(scores.size * self.pilot_share))
            found.pilot.append(scores.ravel()[places][(~genuine & trial).ravel()[places]])
            if self.keep_tiles:
                found.tiles[columns] = scores
        return found


@dataclass
class ImpostorsCounted:
    """What the second pass finds in one strip, or in several."""

    impostors: ImpostorCounts
    groups: ImpostorCounts | None
    ranks: RankState
    trials: list[Trials] = field(default_factory=list)
    rivals: Ints = field(default_factory=lambda: np.zeros(1, np.int64))
    """For each of a strip's `mates`, the impostors that score at least as high."""
    in_groups: list[tuple[Floats, Ints, Ints, Ints]] = field(default_factory=list)
    """Tiles that are still to be counted by group: their scores, the people of both sides, and the groups."""

    def count_groups(self, tiles: Sequence[tuple[Floats, Ints, Ints, Ints]]) -> None:
        """Count some tiles by group or, without counts of its own for that, pass them on."""
        from biofw.trials.block_counts import count_groups  # numba is slow to import

        for tile in tiles:
            if self.groups:
                count_groups(self.groups, *tile)
            else:
                self.in_groups.append(tile)

    def add(self, probes: slice, other: "ImpostorsCounted") -> None:
        """Take in the counts of a further strip, which has these probes."""
        self.impostors += other.impostors
        if self.groups and other.groups:
            self.groups += other.groups
        self.count_groups(other.in_groups)
        self.ranks.add(probes, other.ranks)
        self.trials += other.trials


@dataclass(frozen=True)
class CountImpostors:
    """The second pass, over all tiles."""

    matrices: Sequence[Matrix]
    bins: Bins
    subjects: int
    groups: int
    trials: int
    keep_scores: bool

    def nothing_counted(self, probes: int, *, of_all: bool = False) -> ImpostorsCounted:
        """Return the counts before any tile, of one strip or `of_all`."""
        grouped = self.groups and (of_all or self.groups <= FEW_GROUPS)
        groups = ImpostorCounts.zeros(self.bins, self.subjects, self.groups, self.trials) if grouped else None
        impostors = ImpostorCounts.zeros(self.bins, self.subjects)
        return ImpostorsCounted(impostors, groups, RankState.empty(probes))

    def __call__(self, strip: Strip) -> ImpostorsCounted:
        from biofw.trials.block_counts import count_block  # numba is slow to import

        matrix, rows = self.matrices[strip.fold], strip.rows
        counted = self.nothing_counted(len(rows))
        for columns in strip.tiles:
            scores = _tile(matrix, strip, columns)
            subjects = matrix.probe_subject[indices(rows)], matrix.template_subject[indices(columns)]
            people = matrix.probe_person[indices(rows)], matrix.template_person[indices(columns)]
            first = np.maximum(indices(rows) + 1 - columns.start, 0) * matrix.upper_half
            ranks = count_block(counted.impostors, scores, *subjects, strip.mate_score, first, people)
            ranks.top_template += columns.start + matrix.first_template
            counted.ranks.add(slice(None), ranks)
            if strip.mates:
                counted.rivals = counted.rivals + strip.mates.rivals_in_block(scores, *subjects)
            if self.groups:
                counted.count_groups([(scores, *people, it) for it in matrix.impostor_groups(rows, columns)])
            if self.keep_scores:
                counted.trials.append(matrix.trials(rows, columns, scores, matrix.is_trial(rows, columns)))
        return counted


def score_strip(matrices: Sequence[Matrix], strip: Strip) -> list[Floats]:
    """Return the scores of each of a strip's tiles."""
    return [_tile(matrices[strip.fold], strip, columns) for columns in strip.tiles]


def _tile(matrix: Matrix, strip: Strip, columns: range) -> Floats:
    if columns in strip.known:
        return strip.known[columns]
    if matrix.upper_half and columns.start < strip.rows.stop:
        return _above_diagonal(matrix, strip.rows, columns)
    return score_block(matrix.scorer, indices(strip.rows), indices(columns))


def _above_diagonal(matrix: Matrix, rows: range, columns: range) -> Floats:
    """Score a tile that the diagonal crosses, so that no pair is computed in both orders. The rest is NaN."""
    matchers = [branch.plugin.traits for branch in branch_scorers(matrix.scorer)]
    height = max(len(matrix.probe_subject) // _TRIANGLES, 1)
    as_listed = all(it.compares_pairs and it.variable_length for it in matchers)  # in one call, not in many
    scores: Floats = np.full((len(rows), len(columns)), np.nan, np.float32)
    for few, others in _rectangles(rows, columns, len(rows) if as_listed else height):
        if as_listed and others.start < few.stop:
            row, column = np.nonzero(np.less.outer(indices(few), indices(others)))
            block = np.full((len(few), len(others)), np.nan)
            block[row, column] = score_pairs(matrix.scorer, row + few.start, column + others.start)
        else:
            block = score_block(matrix.scorer, indices(few), indices(others))
        scores = with_block(scores, block, few.start - rows.start, others.start - columns.start)
    return scores


def with_block(scores: Floats, block: Floats, top: int, left: int) -> Floats:
    """Write a block into a matrix, and return that: a wider copy, if its type would round the block."""
    scores = scores.astype(np.result_type(scores, block), copy=False)
    scores[top : top + block.shape[0], left : left + block.shape[1]] = block
    return scores


def _rectangles(rows: range, columns: range, height: int) -> Iterator[tuple[range, range]]:
    """Cover the cells right of the diagonal. The rectangles that it crosses are no higher than `height`."""
    if beyond := range(max(columns.start, rows.stop), columns.stop):
        yield rows, beyond
    if not (crossed := range(max(columns.start, rows.start + 1), min(columns.stop, rows.stop))):
        return
    if len(rows) <= height:
        yield rows, crossed
        return
    for half in rows[: len(rows) // 2], rows[len(rows) // 2 :]:
        yield from _rectangles(half, crossed, height)
