import pickle
from dataclasses import astuple

import numpy as np
import pytest

from biofw.errors import InputError
from biofw.trials.bins import Bins
from biofw.trials.block_counts import count_block
from biofw.trials.tally import MAX_GROUPS, ImpostorCounts
from tests.tallies import search, tally_matrix


def count(bins, scores, subject, first_column=None):
    counts = ImpostorCounts.zeros(bins, scores.shape[1], 1)
    gallery = np.arange(scores.shape[1])
    return counts, astuple(count_block(counts, scores, subject, gallery, np.zeros(len(scores)), first_column))


def test_all_pairs_skips_the_columns_before_the_first():
    scores = np.arange(9, dtype=np.float32).reshape(3, 3)
    counts, (beaten_by, top, column) = count(
        Bins.choose(scores[0], scores), scores, np.arange(3), np.arange(1, 4)
    )
    assert counts.total == 3
    assert counts.by_cluster.sum(axis=(0, 2)).tolist() == [2, 2, 2]
    assert (beaten_by.tolist(), column.tolist()) == ([2, 1, 0], [2, 2, -1])
    np.testing.assert_array_equal(top, [2, 5, np.nan])


@pytest.mark.parametrize(
    "warp", [np.array, lambda scores: np.exp(40 * scores), np.round], ids=["even", "skewed", "tied"]
)
def test_many_subjects_and_crowded_buckets_count_as_a_list_does(warp):
    scores, subject = search(subjects=300, each=2)
    listed = tally_matrix(warp(scores), subject).impostors
    counts, _ = count(listed.bins, warp(scores), subject)
    np.testing.assert_array_equal(counts.by_cell, listed.by_cell)
    np.testing.assert_array_equal(counts.by_cluster, listed.by_cluster)


def test_counts_do_not_grow_with_the_scores():
    scores, subject = search(subjects=300, each=2)
    bins = Bins.choose(scores[:, 0], scores)
    few, many = (count(bins, scores[:rows], subject[:rows])[0] for rows in (1, 600))
    assert len(pickle.dumps(few)) == len(pickle.dumps(many)) < 500_000


def test_too_many_groups_are_refused():
    with pytest.raises(InputError, match="1,001 values"):
        ImpostorCounts.zeros(Bins.choose(np.ones(1), np.ones(1)), 10, MAX_GROUPS + 1)


def test_a_threshold_is_a_number():
    with pytest.raises(InputError, match="NaN"):
        Bins.choose(np.ones(1), np.ones(1), [np.nan])
