"""A large matrix is read in bands, and gives what its list of trials gives."""

import tracemalloc

import numpy as np
import pytest

import biofw

LISTS = "probe_subjects='p.txt', gallery_subjects='g.txt', probe_cameras='pc.txt', gallery_cameras='gc.txt'"


def saved(folder, probes, gallery, seed=None):
    """Distances with ties, strangers and failures. A `seed` shuffles the rows and the columns."""
    random, sizes = np.random.default_rng(0), {"p": probes, "g": gallery}
    lists = {side: random.integers(probes // 4 + 3 * (side == "p"), size=it) for side, it in sizes.items()}
    lists |= {f"{side}c": random.integers(3, size=it) for side, it in sizes.items()}
    distances = (9 + random.normal(-2.5 * np.equal.outer(lists["p"], lists["g"]))).round(1).astype(np.float32)
    distances[3], distances[:, 5], distances[7, 9:40] = -1, np.nan, -1
    orders = {
        side: np.random.default_rng(seed).permutation(it) if seed else ... for side, it in sizes.items()
    }
    for name, values in lists.items():
        np.savetxt(folder / f"{name}.txt", values[orders[name[0]]], "%d")
    np.save(folder / "rows.npy", distances := distances[orders["p"]][:, orders["g"]])
    np.save(folder / "columns.npy", np.ascontiguousarray(distances.T))
    return folder / "rows.npy"


def measured(path, probes="rows", **options):
    options = {"metric": ["map", "minp", "min_dcf"], "distance": True, "threshold": 7.05} | options
    return biofw.measure(path, format=f"matrix({LISTS}, probes='{probes}')", **options)


@pytest.fixture
def in_bands(monkeypatch):
    def start():
        monkeypatch.setattr("biofw.data.tables._LISTED_SCORES", 100)
        monkeypatch.setattr("biofw.data.matrices._BAND_SCORES", 2000)

    return start


def test_bands_give_the_figures_of_the_listed_trials_in_any_order(tmp_path, in_bands):
    path = saved(tmp_path, 80, 300)
    listed = measured(path)
    in_bands()
    banded = measured(path)
    assert banded.run.entries[0].tally.listing is None
    assert banded[0].document == listed[0].document
    assert banded[0].metrics["fta"]["count"] == banded[0].metrics["fte"]["count"] == 1
    assert biofw.compare(listed, banded).comparisons
    by_columns = measured(tmp_path / "columns.npy", "columns")
    assert [it["value"] for it in by_columns.rows()] == [it["value"] for it in listed.rows()]
    assert measured(saved(tmp_path, 80, 300, seed=1))[0].metrics == listed[0].metrics


def test_what_needs_every_trial_still_gets_them(tmp_path, in_bands):
    path = saved(tmp_path, 40, 100)
    asked = [{"metric": "cllr"}, {"by": "camera"}, {"fuse": "logistic"}]
    listed = [measured(path, **options).document["systems"] for options in asked]
    in_bands()
    assert [measured(path, **options).document["systems"] for options in asked] == listed


def test_subjects_that_are_spelt_almost_alike_are_refused_in_bands_too(tmp_path, in_bands):
    path = saved(tmp_path, 40, 100)
    (tmp_path / "p.txt").write_text("1\n" * 39 + "02\n")
    in_bands()
    with pytest.raises(biofw.InputError, match="spelt almost"):
        measured(path)


def test_memory_does_not_grow_with_probes_x_gallery(tmp_path):
    path = saved(tmp_path, 2000, 6000)
    measured(path)
    tracemalloc.start()
    measured(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size


def test_a_metric_of_trials_that_would_not_fit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("biofw.engine.listed_trials.BYTES_IN_PARTS", 1e15)
    with pytest.raises(biofw.InputError, match=r"holds every score, and the 4,000 of .*rows.npy"):
        measured(saved(tmp_path, 40, 100), metric="cllr")
