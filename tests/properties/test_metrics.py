"""Tallies and metrics against brute force and scikit-learn, on scores full of ties and extremes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score, roc_curve

from biofw.metrics import curves, rates
from biofw.metrics.summary import development_thresholds
from biofw.trials.bins import Bins, Lookup
from biofw.trials.block_counts import count_block, count_groups
from biofw.trials.tally import ImpostorCounts
from tests.outcomes import compare_systems, summarise
from tests.tallies import tally_matrix, tally_scores

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

tied = st.integers(-3, 3).map(float)
lists = st.lists(tied | st.floats(allow_nan=False), min_size=1, max_size=30).map(np.array)
targets = st.sampled_from([0.15, 0.3, 0.5, 0.9, 1.0])


@st.composite
def searches(draw):
    """(scores, each probe's subject, each probe's group), with failures and probes that have no mate."""
    probes, templates, width = (
        draw(st.integers(1, 12)),
        draw(st.integers(1, 7)),
        draw(st.sampled_from([32, 64])),
    )
    elements = tied | st.floats(width=width) | st.just(np.nan)
    scores = draw(
        arrays(f"float{width}", (probes, templates), elements=elements, fill=st.nothing() | elements)
    )
    labels = (
        draw(arrays(int, probes, elements=st.integers(0, top), fill=st.nothing())) for top in (templates, 2)
    )
    return scores, *labels


def brute_roc(genuine, impostor):
    thresholds = np.unique(np.concatenate([genuine, impostor]))[:, None]
    return np.append((impostor >= thresholds).mean(axis=1), 0), np.append(
        (genuine < thresholds).mean(axis=1), 1
    )


def brute_eer(genuine, impostor):
    fmr, fnmr = brute_roc(genuine, impostor)
    return np.interp(0, fnmr - fmr, fnmr)


def count_blocks(bins, scores, subject, mate_score):
    gallery, subjects = np.arange(scores.shape[1]), max(subject.max() + 1, scores.shape[1])
    halves = [ImpostorCounts.zeros(bins, subjects) for _ in range(2)]
    found = [
        count_block(half, scores[:, start::2], subject, gallery[start::2], mate_score)
        for start, half in enumerate(halves)
    ]
    halves[0] += halves[1]
    return halves[0], sum(it.beaten_by for it in found), np.fmax(*(it.top_score for it in found))


@given(lists, lists)
def test_eer(genuine, impostor):
    expected = pytest.approx(brute_eer(genuine, impostor))
    assert rates.eer(genuine, impostor) == expected
    assert summarise(tally_scores(genuine, impostor))["metrics"]["eer"]["value"] == expected


@given(lists, lists)
def test_the_eers_threshold_brings_the_two_rates_nearest(genuine, impostor):
    threshold = development_thresholds(tally_scores(genuine, impostor), [])[0]
    fmr, fnmr = brute_roc(genuine, impostor)
    nearest = np.abs(fmr - fnmr)[: -1 if np.inf in [*genuine, *impostor] else None].min()
    assert abs(np.mean(impostor >= threshold) - np.mean(genuine < threshold)) == pytest.approx(nearest)


@given(lists, lists, targets)
def test_fnmr_at_fmr(genuine, impostor, target):
    impostor = np.tile(impostor, 20)
    fmr, fnmr = brute_roc(genuine, impostor)
    estimate = summarise(tally_scores(genuine, impostor), fmrs=[target])["metrics"][f"fnmr@fmr={target}"]
    assert estimate["value"] == rates.fnmr_at_fmr(genuine, impostor, target) == fnmr[fmr <= target].min()
    if "threshold" in estimate:
        assert np.mean(impostor >= estimate["threshold"]) <= target
        assert np.sum(genuine < estimate["threshold"]) == estimate["count"]


@given(lists, lists)
def test_roc_and_auc_agree_with_scikit_learn(genuine, impostor):
    labels = np.arange(len(genuine) + len(impostor)) < len(genuine)
    ranks = rankdata(np.concatenate([genuine, impostor]), "dense")  # scikit-learn refuses infinities
    fpr, tpr, _ = roc_curve(labels, ranks, drop_intermediate=False)
    assert rates.auc(genuine, impostor) == pytest.approx(roc_auc_score(labels, ranks))
    for fmr, fnmr, threshold in (
        rates.roc(genuine, impostor),
        rates.Roc.from_tally(tally_scores(genuine, impostor)).curve(),
    ):
        along = (fmr + 1 - fnmr)[::-1]
        assert np.interp(fpr + tpr, along, fmr[::-1]) == pytest.approx(fpr)
        assert np.interp(along, fpr + tpr, fpr) == pytest.approx(fmr[::-1])
        assert (impostor >= threshold[:-1, None]).mean(axis=1) == pytest.approx(fmr[:-1])
        assert (genuine < threshold[:-1, None]).mean(axis=1) == pytest.approx(fnmr[:-1])


@given(searches())
def test_cmc(case):
    scores, subject, _ = case
    mated = [(row, mate) for row, mate in zip(scores, subject, strict=True) if mate < len(row)]
    ranks = [np.inf if np.isnan(row[mate]) else np.sum(row >= row[mate]) for row, mate in mated]
    expected = [np.mean(np.array(ranks) <= rank + 1) for rank in range(scores.shape[1])] if ranks else []
    assert curves.cmc(tally_matrix(scores, subject)).tolist() == pytest.approx(expected)


@given(searches())
def test_blocks_count_as_a_list_does(case):
    listed = tally_matrix(*case[:2], group=case[2])
    counts, beaten_by, top = count_blocks(listed.impostors.bins, *case[:2], listed.searches.mate_score)
    np.testing.assert_array_equal(counts.by_cell, listed.impostors.by_cell)
    np.testing.assert_array_equal(counts.by_cluster, listed.impostors.by_cluster)
    np.testing.assert_array_equal(beaten_by, np.maximum(listed.searches.rank - 1, 0))
    np.testing.assert_array_equal(top, listed.searches.top_impostor)


@given(searches())
def test_blocks_count_groups_as_a_list_does(case):
    scores, subject, group = case
    listed, gallery = tally_matrix(scores, subject, group=group).group_impostors, np.arange(scores.shape[1])
    counts = ImpostorCounts.zeros(listed.bins, listed.clusters, group.max() + 1)
    count_groups(counts, scores, subject, gallery, np.where(subject[:, None] == gallery, -1, group[:, None]))
    np.testing.assert_array_equal(counts.by_cell, listed.by_cell)
    np.testing.assert_array_equal(counts.by_cluster, listed.by_cluster)


@given(lists, lists, st.integers(1, 50))
def test_a_lookup_finds_what_a_search_does(edges, scores, buckets):
    edges, scores = np.unique(edges), np.concatenate([scores, edges])
    found = Lookup.of(edges, buckets).edges_reached(scores)
    np.testing.assert_array_equal(found, np.searchsorted(edges, scores, side="right"))


@given(searches(), lists)
def test_no_figure_depends_on_the_pilot(case, pilot):
    listed = tally_matrix(*case[:2], group=case[2])
    counts, _, _ = count_blocks(
        Bins.choose(listed.genuine.score, pilot), *case[:2], listed.searches.mate_score
    )
    summaries = [summarise(tally, fmrs=[0.5]) for tally in (listed, replace(listed, impostors=counts))]
    for part in {"metrics", "generalised"} & set(summaries[0]):
        expected, found = ({name: each["value"] for name, each in s[part].items()} for s in summaries)
        assert found == pytest.approx(expected)


@given(searches())
def test_every_figure_has_an_interval_around_it_or_a_reason(case):
    tally = tally_matrix(*case[:2], group=case[2])
    summary = summarise(tally, fmrs=[0.5], by="light", development=tally)
    for row in [summary, *summary["groups"]["rows"]]:
        for estimate in [*row["metrics"].values(), *row.get("generalised", {}).values()]:
            if "reason" not in estimate:
                assert 0 <= estimate["low"] <= estimate["value"] <= estimate["high"] <= 1
                assert estimate["low"] < estimate["high"]
    rival = tally_matrix(case[0][::-1], case[1])
    for each in compare_systems("p", "ab", [tally, rival], [False, False], [0.5]):
        assert -1 <= each["low"] <= each["difference"] <= each["high"] <= 1


@given(lists, lists)
def test_distributions_hold_every_score(genuine, impostor):
    found = curves.distributions(rates.Roc.from_tally(tally_scores(genuine, impostor)))
    assert np.isfinite(found.bounds).all()
    for shares in found[1:]:
        assert shares.min() >= -1e-12
        assert shares.sum() == pytest.approx(1)
