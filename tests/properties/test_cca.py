import numpy as np
from hypothesis import given, strategies as st

from biofw_plugins.projectors.cca import fit_cca

TESTS = 4


@st.composite
def views(draw):
    """Two views of the same samples, wide or tall, with repeats. The last rows are kept out of training."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    samples = draw(st.integers(6, 30))
    shared = rng.normal(size=(samples + TESTS, 3))
    pair = []
    for _ in range(2):
        features, distinct = draw(st.integers(2, 50)), draw(st.integers(3, 40))
        view = shared @ rng.normal(size=(3, features)) + rng.normal(size=(samples + TESTS, features)) + 5
        view[:samples] = view[np.arange(samples) % distinct]
        pair.append(view)
    return pair


def products(gallery, probe, ridge=1.0):
    cca = fit_cca(gallery[:-TESTS], probe[:-TESTS], ridge)
    return cca.project_probe(probe[-TESTS:]) @ cca.project_gallery(gallery[-TESTS:]).T


def textbook_products(gallery, probe, ridge):
    """By the singular vectors of the whitened cross-covariance, among the features."""
    whitened = []
    for view in (gallery, probe):
        centred = view - view[:-TESTS].mean(axis=0)
        values, vectors = np.linalg.eigh(centred[:-TESTS].T @ centred[:-TESTS] / (len(view) - TESTS))
        whitened.append(centred @ vectors / np.sqrt(values + ridge * values[values > 1e-10].mean()))
    left, strengths, right = np.linalg.svd(whitened[0][:-TESTS].T @ whitened[1][:-TESTS], full_matrices=False)
    kept = strengths > 1e-9
    return whitened[1][-TESTS:] @ right[kept].T @ (whitened[0][-TESTS:] @ left[:, kept]).T


@given(views(), st.sampled_from([0.01, 1.0, 30.0]))
def test_agrees_with_the_textbook_solution(views, ridge):
    np.testing.assert_allclose(
        products(*views, ridge), textbook_products(*views, ridge), rtol=1e-5, atol=1e-5
    )


@given(views(), st.randoms(use_true_random=False))
def test_order_of_samples_and_of_features_does_not_matter(views, random):
    samples = len(views[0]) - TESTS
    rows = [*random.sample(range(samples), samples), *range(samples, samples + TESTS)]
    shuffled = [view[rows][:, random.sample(range(view.shape[1]), view.shape[1])] for view in views]
    np.testing.assert_allclose(products(*shuffled), products(*views), atol=1e-6)


@given(views(), st.floats(1e-3, 1e3), st.floats(-1e3, 1e3))
def test_a_sides_gain_offset_and_rotation_do_not_matter(views, gain, offset):
    gallery, probe = views
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(probe.shape[1],) * 2))
    np.testing.assert_allclose(
        products(gain * gallery + offset, probe @ rotation), products(*views), atol=1e-5
    )


@given(views())
def test_the_sides_can_be_swapped(views):
    np.testing.assert_allclose(products(*views[::-1]), products(*views).T, atol=1e-6)
