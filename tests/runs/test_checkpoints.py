"""Two models' embeddings of the same samples, and the gate between them."""

import json

import numpy as np
import pytest

import biofw

SUBJECTS = np.arange(120) // 4
NAMES = [f"s{subject}/{row}" for row, subject in enumerate(SUBJECTS)]


def embeddings(noise, size=8):
    random = np.random.default_rng(0)
    return random.normal(size=(30, size))[SUBJECTS] + noise * random.normal(size=(120, size))


def of_arrays(noise, size=8, **columns):
    given = {"name": NAMES, "subject": SUBJECTS, "embedding": embeddings(noise, size)}
    return biofw.evaluate(given | columns, "embedding")


def rank1(result):
    return 100 * result[0].metrics["rank1"]["value"]


def test_arrays_files_and_a_file_that_is_overwritten_compare(tmp_path):
    runs, file = [of_arrays(0.2, size=16)], tmp_path / "last.npz"
    for noise in (1, 2):
        np.savez(file, names=NAMES, subjects=SUBJECTS, embeddings=embeddings(noise))
        runs.append(biofw.evaluate(file, "embedding"))
        line = f'precomputed("{file.as_posix()}") | normalized_correlation'
        runs.append(biofw.evaluate({"subject": SUBJECTS, "image": NAMES}, line))
    merged = biofw.compare(runs)
    assert len(merged) == 5
    assert merged.comparisons[0]["winner"] == "embedding (run 1)"


def test_folders_of_one_file_for_each_sample_compare(tmp_path):
    for model, noise in ("old", 2), ("new", 0.2):
        for name, row in zip(NAMES, embeddings(noise), strict=True):
            (path := tmp_path / model / name).parent.mkdir(parents=True, exist_ok=True)
            np.save(path, row)
    merged = biofw.compare([biofw.evaluate(tmp_path / model, "embedding") for model in ("old", "new")])
    assert merged.comparisons[0]["winner"] == "embedding (run 2)"


def test_embeddings_of_other_training_samples_are_refused():
    roles = ["gallery", "probe", "probe", "probe"] * 20 + ["train"] * 40
    tables = [
        {"name": names, "subject": SUBJECTS, "role": roles, "embedding": embeddings(1)}
        for names in (NAMES, [*NAMES[:-1], "other"])
    ]
    with pytest.raises(biofw.InputError, match="'embedded samples of train' data differ"):
        biofw.compare([biofw.evaluate(table, "pca(4) | euclidean") for table in tables])


def test_the_gate_goes_by_the_last_run_and_its_leading_figure():
    good, bad = of_arrays(0.3), of_arrays(1)
    loss = rank1(good) - rank1(bad)
    assert len(biofw.compare(bad, good, fail_if_worse=0)) == len(
        biofw.compare(good, bad, fail_if_worse=loss + 1e-6)
    )
    assert len(biofw.compare(good, good, fail_if_worse=0)) == 2
    with pytest.raises(
        biofw.RegressionError, match=f"of run 3 is worse .* of run 1 by {loss:.1f} points in rank-1"
    ) as raised:
        biofw.compare(good, bad, bad, fail_if_worse=loss - 0.1)
    assert len(raised.value.result) == 3


def test_the_gate_holds_each_system_against_its_namesake_or_else_the_best_against_all():
    def run(**noises):
        columns = {name: embeddings(noise) for name, noise in noises.items()}
        return biofw.evaluate(
            {"subject": SUBJECTS} | columns, {name: f'channel("{name}") | euclidean' for name in noises}
        )

    first = run(a=0.3, b=1)
    biofw.compare(first, first, fail_if_worse=0)
    biofw.compare(first, run(c=0.3, d=2), fail_if_worse=0)
    with pytest.raises(biofw.RegressionError, match="c of run 2 is worse than a of run 1"):
        biofw.compare(first, run(c=1, d=2), fail_if_worse=1)


def test_the_command_shows_the_comparison_and_exits_with_3(cli, tmp_path):
    of_arrays(0.3).save(tmp_path / "good")
    of_arrays(1).save(tmp_path / "bad")
    done = cli("compare", "good", "bad", "--fail-if-worse", "1", "--json", status=3)
    assert len(json.loads(done.stdout)["systems"]) == 2
    assert "embedding of bad is worse than embedding of good" in done.stderr


@pytest.mark.parametrize(
    ("runs", "points", "message"), [(1, 1, "at least two"), (2, -1, "from 0 up"), (2, np.nan, "from 0 up")]
)
def test_a_gate_that_could_never_close_is_refused(runs, points, message):
    with pytest.raises(biofw.InputError, match=message):
        biofw.compare([of_arrays(1)] * runs, fail_if_worse=points)


def test_true_accepts_restate_the_misses_in_score_files_too():
    scores = np.random.default_rng(0).normal(size=4100) + 3 * (genuine := np.arange(4100) < 100)
    scores[0] = np.nan
    result = biofw.measure(scores, labels=genuine, far=[1e-2, 2.5e-3], fmr=0.1)
    for metrics in result[0].metrics, result[0].document["generalised"]:
        misses, accepts = metrics["fnmr@fmr=0.0025"], metrics["tar@far=0.0025"]
        assert [accepts[key] for key in ("value", "low", "high")] == [
            1 - misses[key] for key in ("value", "high", "low")
        ]
    assert all(title in str(result) for title in ("TAR@FAR=2.5e-3", "TAR@FAR=1e-2", "FNMR at 10% FMR"))


@pytest.mark.parametrize("gain", [0.02, 1])
def test_verdicts_thresholds_and_the_gate_speak_of_true_accepts(gain):
    scores = np.random.default_rng(0).normal(size=4400) + 2 * (genuine := np.arange(4400) < 400)
    better = scores + gain * genuine + np.random.default_rng(1).normal(0, 0.2, 4400)
    runs = [biofw.measure(it, labels=genuine, far=1e-2) for it in (better, scores)]
    both = biofw.compare(runs)
    text = " ".join(str(both).split())
    assert "FMR" not in text
    assert "FNMR" not in text
    first, second = (system.metrics["tar@far=0.01"]["value"] for system in both)
    test = next(it for it in both.comparisons if it["metric"] == "fnmr@fmr=0.01")
    lead, interval = (
        f"{100 * (first - second):.1f} points",
        f"{-100 * test['high']:.1f} to {-100 * test['low']:.1f}",
    )
    said = f"by {lead} of TAR@FAR=1e-2" if gain == 1 else f"in TAR@FAR=1e-2: {lead}"
    assert f"{said}, interval {interval}." in text
    if gain == 1:
        with pytest.raises(biofw.RegressionError, match=f"by {lead} in TAR@FAR=1e-2"):
            biofw.compare(runs, fail_if_worse=0.5)
