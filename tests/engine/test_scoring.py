"""Whole runs against brute force, with tiles small enough that there are many."""

import numpy as np
import pytest

import biofw
from biofw.engine import enrolment
from biofw.engine.score import scoring, tiles
from biofw.metrics.rates import eer
from tests.people import figures, images, score_matrix, vectors

L1 = 'channel("embedding") | l1'


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_TEMPLATES", 7)
    monkeypatch.setattr(enrolment, "_BLOCK_SAMPLES", 5)


def l1_scores(columns, enrolled):
    role, rows = np.array(columns["role"]), columns["embedding"].astype(float)
    scores = -np.abs(rows[role == "probe", None] - rows[None, role == "gallery"]).sum(axis=2)
    return scores.reshape(len(scores), -1, enrolled).max(axis=2)


@pytest.mark.parametrize("reused", [0, 10**6])
@pytest.mark.parametrize("enrolled", [1, 3])
def test_ranks_and_eer_are_those_of_the_whole_matrix(monkeypatch, enrolled, reused):
    monkeypatch.setattr(scoring, "_REUSED_SCORES", reused)
    columns = vectors(subjects=30, each=5, enrolled=enrolled)
    result = biofw.evaluate(columns, L1)
    scores = l1_scores(columns, enrolled)
    mated = np.repeat(np.eye(30, dtype=bool), 5 - enrolled, axis=0)
    np.testing.assert_allclose(score_matrix(result), scores, rtol=1e-5)
    assert (
        result.run.entries[0].tally.searches.rank.tolist() == (scores >= scores[mated, None]).sum(1).tolist()
    )
    assert result[0].metrics["eer"]["value"] == pytest.approx(eer(scores[mated], scores[~mated]))
    assert result[0].document["false_matches"][0]["score"] == pytest.approx(-scores[~mated].max())


def test_the_order_of_rows_changes_no_figure():
    columns = vectors(subjects=20)
    order = np.random.default_rng(1).permutation(80)
    shuffled = {name: np.array(column)[order] for name, column in columns.items()}
    for one, other in zip(*(biofw.evaluate(rows, L1).rows() for rows in (shuffled, columns)), strict=True):
        assert one["value"] == other["value"]
        assert one == pytest.approx(other, abs=1e-3)


def test_equal_scores_rank_the_mate_last():
    biofw.extractor(name="nothing")(lambda image: np.zeros(3))
    metrics = biofw.evaluate(images(), "nothing | normalized_correlation")[0].metrics
    assert (metrics["rank1"]["value"], metrics["eer"]["value"]) == (0, 0.5)


def test_many_scores_are_kept_only_on_request(monkeypatch):
    monkeypatch.setattr(scoring, "MAX_SCORES_KEPT", 100)
    lean, full = (biofw.evaluate(vectors(), L1, save_scores=save) for save in (False, True))
    assert lean.run.entries[0].scores is None
    assert len(full.run.entries[0].scores.score) == 36 * 12
    assert figures(lean) == figures(full)


def test_failed_samples_are_misses_and_failed_templates_match_nobody():
    @biofw.preprocessor
    def picky(image, context):
        if context.metadata["bad"] == "yes":
            raise biofw.AcquisitionError("no face")
        return image

    columns = images(subjects=6, each=3, noise=0.1)
    columns["bad"] = ["yes" if row in (0, 4) else "no" for row in range(18)]
    system = biofw.evaluate(columns, "picky | l1")[0]
    assert (system.metrics["rank1"]["count"], system.metrics["rank1"]["total"]) == (9, 12)
    assert system.metrics["eer"]["value"] == 0
    assert system.document["generalised"]["eer"]["value"] > 0
    assert [failure["reason"] for failure in system.document["failures"]] == ["picky: no face"] * 2


def test_a_system_that_acquires_nothing_scores_zero():
    @biofw.extractor
    def gives_up(image):
        raise biofw.AcquisitionError("too dark")

    assert biofw.evaluate(images(), "gives_up | l1")[0].metrics["rank1"]["value"] == 0
