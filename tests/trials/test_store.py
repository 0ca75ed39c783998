import io
from dataclasses import replace

import numpy as np
import pytest

from biofw.errors import InputError
from biofw.trials.tally import Trials
from biofw.trials.tally_arrays import from_arrays, to_arrays, trials_digest
from tests.outcomes import summarise, tally_list
from tests.tallies import index_of, search, tally_matrix, tally_scores


def pair_list(probe, template):
    index, probe, template = index_of(range(4), range(4)), np.array(probe), np.array(template)
    return tally_list(
        index, Trials(probe, template, probe / 2), probe == template, fold=np.arange(len(probe)) % 2
    )


def searched():
    scores, subject = search()
    scores[7] = np.nan
    names = [f"é\n\udc80{index}\0" for index in range(150)]
    return tally_matrix(scores.astype(np.float32), subject, group=subject % 3, probes=names)


@pytest.mark.parametrize(
    "tally",
    [searched(), pair_list([0, 1, 2, 3], [0, 1, 3, 0]), tally_scores([1, 3], [2]), tally_scores([1], [])],
)
def test_a_saved_tally_gives_the_same_figures(tally):
    file = io.BytesIO()
    np.savez(file, **to_arrays(tally))
    file.seek(0)
    loaded = from_arrays(np.load(file, allow_pickle=False))
    assert summarise(loaded, by="light") == summarise(tally, by="light")
    assert trials_digest(loaded) == trials_digest(tally)


def test_another_format_is_refused():
    with pytest.raises(InputError, match="format 99"):
        from_arrays(to_arrays(searched()) | {"format": np.array(99)})


def test_the_digest_ignores_scores_failures_groups_and_order():
    scores, subject = search(seed=5)
    backwards = tally_matrix(scores[::-1], subject[::-1], probes=searched().index.probes[::-1])
    assert trials_digest(backwards) == trials_digest(searched())


def test_the_digest_tells_other_trials_apart():
    scores, subject = search()
    whole = tally_matrix(scores, subject)
    tallies = [
        whole,
        replace(whole, index=replace(whole.index, probes=["other", *whole.index.probes[1:]])),
        tally_matrix(scores[:-1], subject[:-1]),
        tally_matrix(scores[:, :-1], subject),
        tally_matrix(scores, np.roll(subject, 1)),
        pair_list([0, 0, 2], [0, 1, 3]),
        pair_list([0, 0, 2], [0, 3, 1]),
        tally_scores([1, 2], [1]),
        tally_scores([1], [1, 2]),
    ]
    assert len(set(map(trials_digest, tallies))) == len(tallies)
