import numpy as np
import pytest

import biofw
from biofw.metrics.fairness import real_gaps


def trials(sizes, worse=0.0, seed=0):
    """Subjects differ a lot, and have 40 trials of each class. The last group's genuine scores are lower."""
    random, group = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    subject = np.repeat(np.arange(len(group)), 40)
    start, size = np.cumsum([0, *sizes])[group[subject]], np.array(sizes)[group[subject]]
    other = start + (subject - start + random.integers(1, size)) % size
    mates = 3.5 + random.normal(size=len(group))[subject] - worse * (group[subject] == len(sizes) - 1)
    return {
        "probe_subject": np.tile(subject, 2),
        "gallery_subject": np.append(subject, other),
        "site": np.tile(group[subject], 2),
        "score": np.append(mates, np.zeros(len(subject))) + random.normal(size=2 * len(subject)),
    }


def gap(columns):
    result = biofw.measure(columns, by="site")
    return result[0].document["groups"]["disparity"]["fnmr"], " ".join(repr(result).split())


def test_a_large_gap_between_small_groups_is_chance_and_a_smaller_one_between_large_groups_is_real():
    chance, said = gap(trials([40, 5, 5, 3, 3, 3, 3]))
    assert chance["max_over_min"] > 2.5
    assert chance["p_value"] > 0.2
    assert "could be chance in groups of these sizes" in said
    real, said = gap(trials([300, 300], worse=0.4))
    assert real["max_over_min"] < 1.8
    assert real["p_value"] < 0.01
    assert f"the {real['max_over_min']:.2f}-fold gap in FNMR" in said
    assert "for 0) is more than chance gives" in said


def test_the_p_value_does_not_depend_on_the_order_of_the_rows():
    columns = trials([10, 8, 6])
    order = np.random.default_rng(0).permutation(len(columns["score"]))
    assert gap({name: cells[order] for name, cells in columns.items()})[0] == pytest.approx(gap(columns)[0])


def test_a_condition_within_subjects_is_tested_in_pairs():
    columns = trials([30])
    columns["site"] = np.arange(len(columns["score"])) % 2
    assert gap(columns)[0]["p_value"] > 0.05
    columns["score"][:1200] -= 0.6 * columns["site"][:1200]
    assert gap(columns)[0]["p_value"] < 0.01


def test_groups_of_too_few_subjects_get_no_verdict():
    found, said = gap(trials([3, 3], worse=2))
    assert "p_value" not in found
    assert "too few subjects to tell a gap from chance" in said


@pytest.mark.parametrize(
    ("p_values", "real"), [((0.04, 0.5), []), ((0.02, 0.5), ["fnmr"]), ((0.04, 0.02), ["fmr", "fnmr"])]
)
def test_the_verdict_allows_for_testing_two_rates(p_values, real):
    assert (
        real_gaps({name: {"p_value": p} for name, p in zip(("fnmr", "fmr"), p_values, strict=True)}) == real
    )
