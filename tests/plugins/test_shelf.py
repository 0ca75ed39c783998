"""The named baselines and the fusers, through the whole pipeline."""

import numpy as np
import pytest
from scipy import ndimage

import biofw
from tests.bundled import NAMED_SYSTEMS

BASELINES = {name for name, named in NAMED_SYSTEMS.items() if named.baseline and "image" in named.suits}


def columns(training_subjects=10):
    """Six test subjects and some to train on, each a smooth random pattern under a little noise."""
    random = np.random.default_rng(0)
    subjects = np.arange(6 + training_subjects).repeat(3)
    patterns = ndimage.gaussian_filter(random.normal(128, 150, (subjects[-1] + 1, 24, 24)), (0, 1.5, 1.5))
    images = (patterns[subjects] + random.normal(0, 1, (len(subjects), 24, 24))).astype(np.float32)
    return {
        "name": [f"{subject}/{row}" for row, subject in enumerate(subjects)],
        "subject": subjects.astype(str).tolist(),
        "role": ["gallery", "probe", "probe"] * 6 + ["train"] * 3 * training_subjects,
        "image": images,
        "range": patterns[subjects],
        "embedding": images[:, 0] - 128,
    }


def rank1(protocol, systems):
    result = biofw.evaluate(protocol, systems, cache=False, jobs=1)
    return {system.name: system.metrics["rank1"]["value"] for system in result}


def test_every_baseline_recognises_easy_samples():
    rates = rank1(columns(), "baselines")
    assert rates.keys() == BASELINES
    assert {name: rate for name, rate in rates.items() if rate < 0.6} == {}


def test_baselines_that_do_not_suit_are_skipped_with_a_reason():
    bare = {key: column for key, column in columns(0).items() if key not in ("range", "embedding")}
    result = biofw.evaluate(bare, "baselines", cache=False, jobs=1)
    reasons = {skipped["name"]: skipped["reason"] for skipped in result.document["skipped"]}
    assert "only one sample" in reasons["fisherfaces"]
    assert "range" in reasons["asym_patch_cca"]
    assert "embedding" in reasons["embedding"]
    assert {system.name for system in result} == BASELINES - reasons.keys()


def test_every_fuser_runs_on_trained_branches():
    fusers = ["min_max_sum", "z_score_sum", "z_score_max", "logistic", "z_norm", "t_norm", "s_norm"]
    rates = rank1(columns(), [f"{fuser}(eigenfaces, embedding)" for fuser in fusers])
    assert list(rates.values()) == [1] * len(fusers)


def test_precomputed_embeddings_are_found_by_the_samples_names(tmp_path):
    data, path = columns(), tmp_path / "embeddings.npz"
    line = f'precomputed("{path.as_posix()}") | normalized_correlation'
    for embeddings, expected in [(data["embedding"], 1), (np.ones((48, 4)), 0)]:
        np.savez(path, names=data["name"][::-1], embeddings=embeddings[::-1])
        assert biofw.evaluate(data, line, jobs=1)[0].metrics["rank1"]["value"] == expected


def test_scikit_learn_from_a_line_and_from_a_function():
    decomposition = pytest.importorskip("sklearn.decomposition")
    from biofw_plugins.projectors.sklearn_adapter import fit_transformer

    @biofw.projector
    def svd(training):
        return fit_transformer(decomposition.TruncatedSVD(9), training)

    lines = ["svd | euclidean", 'sklearn("decomposition.PCA", {"n_components": 9}) | euclidean']
    assert list(rank1(columns(), lines).values()) == [1, 1]
