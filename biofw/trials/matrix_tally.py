"""Tallies a matrix of scores a band at a time, so that memory does not grow with probes x gallery."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.data.matrices import ScoreMatrix, bands
from biofw.trials.bins import Bins
from biofw.trials.block_counts import count_block
from biofw.trials.mate_ranks import Mates
from biofw.trials.tally import ImpostorCounts, RankState, Tally, TrialIndex, Trials

_PILOT_SCORES = 2**19


def tally_matrix(
    matrix: ScoreMatrix,
    alike: Callable[[Floats], Floats],
    index: TrialIndex,
    genuine: Trials,
    pinned: Sequence[float],
    ranks_mates: bool,
) -> Tally:
    """Return the tally of a matrix, whose index and genuine trials came from its `outline`.

    `alike` turns its numbers into scores of which the higher are more alike.
    """
    probe, template = matrix.probes["probe"].codes, matrix.gallery["gallery"].codes
    probed, claimed = index.probe_subject[probe], index.template_subject[template]

    def each_band() -> Iterator[tuple[slice, slice, Floats]]:
        return ((rows, columns, alike(scores)) for rows, columns, scores in bands(matrix.scores))

    bins = Bins.choose(genuine.score, _pilot(each_band(), probed, claimed), pinned)
    impostors, ranks = ImpostorCounts.zeros(bins, len(index.subjects)), RankState.empty(len(probe))
    row_of = np.argsort(probe)
    by_row = replace(genuine, probe=row_of[genuine.probe])
    mates = Mates.of(
        replace(by_row, score=genuine.score.astype(np.result_type(matrix.scores, "f4"))), len(probe)
    )
    mate_score, rivals = np.full(len(probe), np.nan), np.zeros(len(genuine.score), np.int64)
    np.fmax.at(mate_score, by_row.probe, genuine.score)
    failed_rows, failed_columns = np.ones(len(probe), bool), np.ones(len(template), bool)
    by_subject: dict[int, Ints] = {}
    for rows, columns, scores in each_band():
        failed_rows[rows] &= (failed := np.isnan(scores)).all(axis=1)
        failed_columns[columns] &= failed.all(axis=0)
        # A subject's templates are counted quicker side by side, and ties then go by name, not by place.
        if columns.start not in by_subject:
            by_subject = {columns.start: np.lexsort((template[columns], claimed[columns]))}
        order = by_subject[columns.start]
        scores, subjects = scores.take(order, axis=1), (probed[rows], claimed[columns][order])
        found = count_block(impostors, scores, *subjects, mate_score[rows])
        found.top_template = template[columns][order[found.top_template]]
        ranks.add(rows, found)
        if ranks_mates:
            own = mates.select(rows)
            rivals[own.order] += own.rivals_in_block(scores, *subjects)
    ranks = RankState(ranks.beaten_by[row_of], ranks.top_score[row_of], ranks.top_template[row_of])
    searches = ranks.searches(np.bincount(genuine.probe, minlength=len(probe)) > 0, mate_score[row_of])
    failures = failed_rows[row_of], failed_columns[np.argsort(template)]
    tally = Tally(index, genuine, impostors, ranks.false_matches(), *failures, searches)
    return replace(tally, rivals=rivals if ranks_mates else None)


def _pilot(each_band: Iterator[tuple[slice, slice, Floats]], probed: Ints, claimed: Ints) -> Floats:
    """A sample of the impostor scores, by their subjects' names and so in any order of rows and columns."""
    places = [np.unique(side, return_inverse=True)[1] for side in (probed, claimed)]
    parts = min(len(probed) * len(claimed) // _PILOT_SCORES, *(int(it.max()) for it in places)) + 1
    down, across = (places[0] % parts).astype(np.int32), ((places[1] + 1) % parts).astype(np.int32)
    found = []
    for rows, columns, scores in each_band:
        row, column = np.divmod(np.flatnonzero(np.equal.outer(down[rows], across[columns])), scores.shape[1])
        found.append(scores[row, column][probed[rows][row] != claimed[columns][column]])
    return np.concatenate(found)
