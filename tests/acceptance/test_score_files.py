"""The score files of bob and pyeer, against the figures of an independent implementation."""

import pytest

from biofw import measure


@pytest.fixture
def scores(real_data):
    return real_data / "scores"


def headline(metrics):
    return pytest.approx([metrics[name]["value"] for name in ("eer", "auc", "fnmr@fmr=0.01")], abs=6e-6)


def fraction(estimate):
    return estimate["count"], estimate["total"]


@pytest.mark.parametrize(
    ("name", "trials", "figures", "rank1"),
    [
        ("bob-measure/dev-1.txt", (451, 495), [0.06208, 0.94742, 0.70732], None),
        ("bob-bio/dev-4col.txt", (390, 520), [0.06731, 0.98040, 0.21795], None),
        ("bob-bio/dev-5col.txt", (390, 520), [0.06731, 0.98040, 0.21795], None),
        ("bob-bio/scores-cmc-4col.txt", (100, 1900), [0.08, 0.97601, 0.32], 0.76),
        ("bob-bio/scores-cmc-5col.txt", (100, 1900), [0.08, 0.97601, 0.32], 0.76),
    ],
)
def test_bob(scores, name, trials, figures, rank1):
    system = measure(scores / name)[0]
    assert (system.counts["genuine"], system.counts["impostor"]) == trials
    assert figures == headline(system.metrics)
    assert system.metrics.get("rank1", {}).get("value") == rank1


@pytest.mark.parametrize(
    ("name", "options", "counts", "eer"),
    [
        (
            "voxceleb1-h/resnetse34v2_H-eval_scores.csv.xz",
            {"columns": "gallery,probe,score,label"},
            {"genuine": 275_488, "impostor": 275_406, "subjects": 1190},
            0.024023,
        ),
        (
            "asvspoof2019/eval-verifier.txt.gz",
            {"join": "asvspoof2019/eval-key.txt.gz"},
            {"genuine": 5370, "impostor": 33_327, "attack": 63_882},
            0.016387,
        ),
        ("asvspoof2019/ASVspoof2019.LA.asv.eval.gi.trl.scores.txt.gz", {}, {"attack": 63_882}, 0.024581),
        ("replay-attack/scores-eval-1.gz", {}, {"genuine": 80, "impostor": 1520, "attack": 400}, 0),
        ("bssr1/face-C.csv.gz", {}, {"genuine": 517, "impostor": 266_772}, 0.044473),
        (
            "../fsdd/scores-kaldi",
            {"join": "../fsdd/trials-kaldi"},
            {"genuine": 5400, "subjects": 6},
            0.393333,
        ),
    ],
)
def test_published_files_as_they_are(scores, monkeypatch, name, options, counts, eer):
    monkeypatch.chdir(scores)
    system = measure(name, **options)[0]
    assert {kind: system.counts[kind] for kind in counts} == counts
    assert system.metrics["eer"]["value"] == pytest.approx(eer, abs=1e-6)


def test_four_and_five_columns_hold_the_same_trials(scores):
    comparisons = measure([scores / f"bob-bio/scores-cmc-{width}col.txt" for width in (4, 5)]).comparisons
    assert {comparison["difference"] for comparison in comparisons} == {0}


def test_failures_count_as_rejections_in_the_generalised_figures(scores):
    system = measure(scores / "bob-measure/dev-1.txt")[0]
    assert (system.counts["failed_genuine"], system.counts["failed_impostor"]) == (479 - 451, 521 - 495)
    assert headline(system.document["generalised"]) == [0.11065, 0.89596, 0.69937]


def test_bobs_threshold(scores):
    dev, test = measure(
        [scores / f"bob-measure/{name}-1.txt" for name in ("dev", "test")], threshold=-0.008025
    )
    rates = [f"{rate}@threshold=-0.008025" for rate in ("fmr", "fnmr")]
    assert [fraction(dev.metrics[rate]) for rate in rates] == [(31, 495), (28, 451)]
    assert [fraction(test.metrics[rate]) for rate in rates] == [(27, 479), (29, 473)]


def test_the_development_file_leads_to_bobs_threshold(scores):
    metrics = measure(scores / "bob-measure/test-1.txt", development=scores / "bob-measure/dev-1.txt")[
        0
    ].metrics
    assert metrics["fmr"]["threshold"] == pytest.approx(-0.008025, abs=1e-6)
    assert [fraction(metrics[rate]) for rate in ("fmr", "fnmr")] == [(27, 479), (29, 473)]


def test_open_set(scores):
    metrics = measure(scores / "bob-bio/scores-cmc-4col-open-set-two-errors.txt", threshold=0.5)[0].metrics
    assert fraction(metrics["fnir@threshold=0.5"]) == (1, 7)
    assert fraction(metrics["fpir@threshold=0.5"]) == (1, 2)


def test_pyeer_verification(scores):
    system = measure(genuine=scores / "pyeer/exp1_true.txt", impostor=scores / "pyeer/exp1_false.txt")["exp1"]
    assert (system.counts["genuine"], system.counts["impostor"]) == (2793, 4950)
    assert headline(system.metrics) == [0.08092, 0.96500, 0.12889]


def test_pyeer_identification(scores):
    system = measure(scores / "pyeer/exp1_scores.txt", true_pairs=scores / "pyeer/exp1_tp.txt")[0]
    assert fraction(system.metrics["rank1"]) == (21, 85)
    assert (
        measure([scores / "pyeer/exp1_scores.txt", scores / "pyeer/exp1_tp.txt"])[0].metrics == system.metrics
    )
