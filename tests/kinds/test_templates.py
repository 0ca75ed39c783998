"""Features of variable length, matchers that enrol, and comparisons that fail."""

from collections import Counter

import numpy as np
import pytest

import biofw
from biofw.engine.executors import workers
from biofw.testing import check
from tests.people import score_matrix, vectors


def point_sets(subjects=10, each=4, enrolled=1):
    columns, random = vectors(subjects, each, enrolled), np.random.default_rng(0)
    centres = columns.pop("embedding")[:, :2]
    return columns | {
        "points": [centre + random.normal(size=(random.integers(1, 9), 2)) for centre in centres]
    }


def nearest(probe, template):
    if not (len(probe) and len(template)):
        raise biofw.AcquisitionError("no points")
    return np.abs(probe[:, None] - template).sum(axis=2).min(axis=1).mean()


def sides(columns, channel):
    rows = list(zip(columns[channel], columns["role"], strict=True))
    return ([one for one, role in rows if role == side] for side in ("probe", "gallery"))


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("batch", [False, True])
def test_a_matcher_gets_each_samples_own_length(monkeypatch, jobs, batch):
    def of_stacks(probes, gallery):
        assert len(probes.values) == probes.offsets[-1]
        return np.array([[nearest(probe, template) for template in gallery] for probe in probes])

    monkeypatch.setattr(workers, "SECONDS_WORTH_PROCESSES", 0)
    biofw.matcher(name="m", direction="distance", variable_length=True, batch=batch)(
        of_stacks if batch else nearest
    )
    probes, gallery = sides(columns := point_sets(), "points")
    expected = [[-nearest(probe, template) for template in gallery] for probe in probes]
    assert np.allclose(score_matrix(biofw.evaluate(columns, "m", jobs=jobs)), expected)
    assert check("m").passed


def test_a_dense_matcher_says_what_to_declare():
    with pytest.raises(biofw.InputError, match="must declare variable_length=True, unlike l1"):
        biofw.evaluate(point_sets(), "l1")


def test_an_extractor_makes_dense_features_of_varying_samples():
    biofw.extractor(name="centre", variable_length=True)(lambda points: points.mean(axis=0))
    columns = point_sets()
    dense = columns | {"points": np.array([points.mean(axis=0) for points in columns["points"]])}
    assert np.allclose(
        *(score_matrix(biofw.evaluate(*one)) for one in ((columns, "centre | l1"), (dense, "l1")))
    )


def test_a_failed_comparison_fails_that_trial_alone():
    biofw.matcher(name="m", direction="distance", variable_length=True)(nearest)
    columns = point_sets()
    columns["points"][1] = np.empty((0, 2))
    result = biofw.evaluate(columns, ["m", "fused = z_norm(m)"])
    assert np.isnan(score_matrix(result)).sum(axis=1).tolist() == [10] + [0] * 29
    assert (result[0].counts["failed_genuine"], result[0].counts["failed_impostor"]) == (1, 9)
    assert np.array_equal(np.isnan(score_matrix(result, 1)), np.isnan(score_matrix(result)))


def test_a_batch_matcher_masks_a_comparison_but_may_not_return_nan():
    def far_apart(probes, gallery):
        distances = np.abs(probes[:, None] - gallery).sum(axis=2)
        return np.ma.masked_greater(distances, 35)

    biofw.matcher(name="masks", direction="distance", batch=True)(far_apart)
    biofw.matcher(name="nans", direction="distance", batch=True)(lambda p, g: far_apart(p, g).filled(np.nan))
    result = biofw.evaluate(vectors(), ["l1", "masks"])
    assert 0 < np.isnan(score_matrix(result, 1)).sum() == (score_matrix(result) < -35).sum()
    with pytest.raises(biofw.PluginError, match=r"raise biofw\.AcquisitionError"):
        biofw.evaluate(vectors(), "nans")


@pytest.fixture
def enrolled():
    calls = Counter()

    @biofw.matcher(direction="distance")
    class Scaled:
        def enrol(self, samples):
            calls[samples.tobytes()] += 1
            if not samples.std(axis=0).all():
                raise biofw.AcquisitionError("its samples do not vary")
            return {"mean": samples.mean(axis=0), "spread": samples.std(axis=0)}

        def compare(self, probes, models):
            return np.array([(np.abs(probes - it["mean"]) / it["spread"]).sum(axis=1) for it in models]).T

    return calls


def test_a_template_is_enrolled_once_and_compared_as_its_model(enrolled):
    probes, gallery = map(np.array, sides(columns := vectors(subjects=40, each=8, enrolled=4), "embedding"))
    templates = gallery.reshape(40, 4, -1)
    expected = (np.abs(probes[:, None] - templates.mean(axis=1)) / templates.std(axis=1)).sum(axis=2)
    assert np.allclose(score_matrix(biofw.evaluate(columns, "scaled", jobs=1)), -expected, rtol=1e-4)
    assert list(enrolled.values()) == [1] * 40


def test_a_pair_list_enrols_each_template_once_in_all_its_folds(tmp_path, enrolled):
    columns = vectors(subjects=6, each=5, enrolled=3)
    np.save(tmp_path / "x.npy", columns["embedding"])
    names = [
        f"{who}-{0 if role == 'gallery' else row}"
        for row, (who, role) in enumerate(zip(columns["subject"], columns["role"], strict=True))
    ]
    rows = map(",".join, zip(columns["subject"], columns["role"], names, strict=True))
    (tmp_path / "list.csv").write_text("\n".join(["subject,role,template", *rows]))
    pairs = [
        f"{names[one]},{names[other]},{other % 5}"
        for one in range(0, 30, 5)
        for other in range(30)
        if other % 5 > 2
    ]
    (tmp_path / "pairs.csv").write_text("\n".join(["gallery,probe,fold", *pairs]))
    (tmp_path / "p.toml").write_text(
        'format = 1\n[samples]\nmanifest = "list.csv"\n[channels.embedding]\nstack = "x.npy"\n'
        '[trials]\npairs = "pairs.csv"'
    )
    assert biofw.evaluate(tmp_path / "p.toml", "scaled", jobs=1)[0].counts["genuine"] == 12
    assert list(enrolled.values()) == [1] * 6


def test_a_template_that_cannot_be_enrolled_is_a_failure_to_enrol(enrolled):
    columns = vectors(each=4, enrolled=2)
    columns["embedding"][:2, 0] = 1
    system = biofw.evaluate(columns, "scaled")[0]
    assert (system.metrics["fte"]["count"], system.counts["failed_genuine"]) == (1, 2)
    assert system.document["failures"][0]["reason"] == "scaled: its samples do not vary"


def test_the_check_of_direction_leaves_failed_comparisons_out():
    @biofw.matcher(direction="distance", batch=True)
    def gives_up(probes, gallery):
        return np.ma.masked_greater(np.abs(probes[:, None] - gallery).sum(axis=(2, 3)), 105)

    assert check(gives_up).passed


@pytest.mark.parametrize(("fuser", "row", "rate"), [("t_norm", 1, "fta"), ("z_norm", 0, "fte")])
def test_a_sample_without_any_cohort_score_fails_alone(fuser, row, rate):
    biofw.matcher(name="m", direction="distance", variable_length=True)(nearest)
    columns = point_sets()
    columns["role"][-12:] = ["train"] * 12
    columns["points"][row] = np.empty((0, 2))
    assert biofw.evaluate(columns, f"{fuser}(m)")[0].metrics[rate]["count"] == 1


def test_bits_that_rounding_flips_are_no_dependence_on_the_batch():
    def bits(training, of_batch):
        weights = np.random.default_rng(0).normal(size=(256, 64)).astype(np.float32)
        middle = np.median(training.gallery @ weights, axis=0)
        return lambda rows: rows @ weights > (np.median(rows @ weights, axis=0) if of_batch else middle)

    biofw.projector(name="bits")(bits)
    columns = vectors(subjects=21, size=256)
    assert biofw.evaluate(columns, "bits(False) | l1")[0].metrics["auc"]["value"] > 0.7
    with pytest.raises(biofw.PluginError, match="other features in a batch"):
        biofw.evaluate(columns, "bits(True) | l1")


def test_cohort_statistics_of_nan_are_the_fusers_fault_and_no_failures():
    @biofw.fuser
    class Careless:
        def gallery_statistics(self, scores):
            return scores.mean(axis=2)[None]

        def fuse(self, scores, cohort):
            return (scores - cohort.gallery[0])[0]

    with pytest.raises(biofw.PluginError, match="must leave NaN out"):
        biofw.evaluate(vectors(), "careless(l1)")


def test_the_results_say_that_a_matcher_makes_its_own_models():
    samples = np.random.default_rng(0).random((40, 4))
    columns = {
        "subject": np.arange(40) // 5,
        "role": (["gallery"] * 3 + ["probe"] * 2) * 8,
        "embedding": samples,
    }

    def unit(*systems):
        return biofw.evaluate(columns, systems).document["protocols"][0]["unit"]

    model = "one model of all the samples of a gallery template"
    assert unit("scaled_manhattan") == f"a probe against {model}"
    assert unit("l1", "scaled_manhattan") == f"{unit('l1')}, but in scaled_manhattan a matcher makes {model}"
