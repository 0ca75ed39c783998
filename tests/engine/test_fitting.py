import numpy as np
import pytest

import biofw
from tests.people import images, score_matrix, vectors

READ = 'channel("embedding")'


def spy_on_training():
    seen = []

    @biofw.projector
    def spy(training):
        seen.append(training)
        return lambda features: features

    return seen


@pytest.mark.parametrize(("trained", "role"), [(4, "train"), (0, "gallery")])
def test_a_projector_sees_the_training_rows_or_else_the_gallery_and_is_fitted_once(trained, role):
    seen, columns = spy_on_training(), vectors(trained=trained)
    result = biofw.evaluate(columns, [f"{READ} | spy | l1", f"{READ} | spy | euclidean"])
    (training,) = seen
    np.testing.assert_array_equal(training.gallery, columns["embedding"][np.array(columns["role"]) == role])
    assert training.probe is training.gallery
    assert any("Trained on the gallery" in note for note in result[0].document["notes"]) == (
        role == "gallery"
    )


def test_a_training_row_takes_a_missing_channel_from_its_subject():
    seen, columns = spy_on_training(), images(trained=4, each=3)
    columns["range"] = [image + 1.0 if row % 3 == 0 else None for row, image in enumerate(columns["image"])]
    biofw.evaluate(columns, 'sides(gallery=channel("range")) | spy | l1')
    np.testing.assert_array_equal(seen[0].probe, columns["image"][:12])
    np.testing.assert_array_equal(seen[0].gallery, np.repeat(columns["image"][:12:3] + 1.0, 3, axis=0))


def test_fixed_bounds_come_from_the_gallery_against_its_other_subjects():
    columns = vectors(each=2)
    plain, scaled = f"{READ} | l1", f"min_max_sum({READ} | l1)"
    result = biofw.evaluate(columns, [plain, scaled])
    gallery = columns["embedding"][::2]
    between = -np.abs(gallery[:, None] - gallery).sum(axis=2)[~np.eye(12, dtype=bool)]
    expected = (score_matrix(result) - between.min()) / np.ptp(between)
    np.testing.assert_allclose(score_matrix(result, 1), expected, atol=1e-5)


def test_held_out_scores_are_of_subjects_that_the_branch_was_not_fitted_on():
    @biofw.projector
    def remembers(training):
        known = set(training.gallery[:, 0].tolist())
        return lambda features: np.array([[float(row[0] in known)] for row in features.tolist()])

    @biofw.matcher(direction="similarity")
    def either_known(probe, gallery):
        return probe[0] + gallery[0]

    taught = []

    @biofw.fuser
    class Pupil:
        def fit(self, training):
            taught.append(training.held_out())
            return self

        def fuse(self, scores):
            return scores[0]

    biofw.evaluate(vectors(subjects=15, trained=9), f"pupil({READ} | remembers | either_known)")
    ((scores, genuine),) = taught
    assert not scores.any()
    assert (genuine.sum(), len(genuine)) == (9 * 3, 9 * 3 + 9 * 4 * 2)


def test_cohort_norms_use_each_templates_scores_against_the_training_samples():
    columns = vectors(trained=4, each=2)
    result = biofw.evaluate(columns, [f"{READ} | l1", f"z_norm({READ} | l1)", f"t_norm({READ} | l1)"])
    rows, raw = columns["embedding"], score_matrix(result)
    of_gallery, of_probes = (-np.abs(rows[start::2, None] - rows[:8]).sum(axis=2) for start in (8, 9))
    np.testing.assert_allclose(
        score_matrix(result, 1), (raw - of_gallery.mean(1)) / of_gallery.std(1), atol=1e-4
    )
    np.testing.assert_allclose(
        score_matrix(result, 2).T, (raw.T - of_probes.mean(1)) / of_probes.std(1), atol=1e-4
    )


@pytest.mark.parametrize("system", [f'min_max_sum({READ} | l1, bounds="probe")', f"t_norm({READ} | l1)"])
def test_scores_that_depend_on_the_gallery_give_ranks_alone(system):
    columns = vectors()
    metrics = biofw.evaluate(columns, system)[0].metrics
    assert metrics["rank1"]["value"] == biofw.evaluate(columns, f"{READ} | l1")[0].metrics["rank1"]["value"]
    assert metrics["eer"]["value"] is None
    columns["role"][0] = "probe"
    with pytest.raises(biofw.InputError, match="only for ranks in a closed set"):
        biofw.evaluate(columns, system)


def test_a_fuser_that_looks_at_the_gallery_must_say_so():
    biofw.fuser(name="centred")(lambda scores: scores[0] - scores[0].mean(axis=1, keepdims=True))
    with pytest.raises(biofw.PluginError, match="gallery_dependent=True"):
        biofw.evaluate(vectors(), f"centred({READ} | l1)")


def test_sides_of_different_shapes_are_refused():
    with pytest.raises(
        biofw.InputError, match=r"probes of shape \(16, 16\) with a gallery of shape \(8, 8\)"
    ):
        biofw.evaluate(images(), "sides(gallery=resize(8, 8)) | l1")


def test_a_templates_cohort_leaves_out_its_own_subject():
    columns = vectors(each=2)  # without training rows, the gallery is the cohort
    result = biofw.evaluate(columns, [f"{READ} | l1", f"z_norm({READ} | l1)"])
    gallery = columns["embedding"][::2]
    others = -np.abs(gallery[:, None] - gallery).sum(axis=2)[~np.eye(12, dtype=bool)].reshape(12, 11)
    expected = (score_matrix(result) - others.mean(axis=1)) / others.std(axis=1)
    np.testing.assert_allclose(score_matrix(result, 1), expected, atol=1e-4)
