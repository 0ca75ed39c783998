"""No figure, bound or p-value depends on the order of the rows, down to its last digit."""

import json

import numpy as np
import pytest

import biofw
from tests.scorefiles.synthetic import write

SUBJECTS, PROBES = 12, 48
COSTS = ["min_dcf", "act_dcf(prior=0.3)", "cllr", "min_cllr"]
NAMES = ["probe", "gallery", "probe_subject", "gallery_subject"]


def search():
    """Two systems' scores, with many ties and a few failures, for every probe against every subject."""
    random = np.random.default_rng(0)
    probe, claimed = np.indices((PROBES, SUBJECTS)).reshape(2, -1)
    genuine, rows = probe % SUBJECTS == claimed, len(probe)
    shared = random.normal(3 * genuine - 2)
    first, second = (np.round(2 * shared + random.normal(size=rows)) / 3 for _ in "ab")
    first[random.choice(rows, 5)] = np.nan
    attack = np.where(~genuine & (random.random(rows) < 0.3), random.choice(["mask", "print"], rows), "")
    return {
        "probe": np.char.add("p", probe.astype(str)),
        "gallery": np.char.add("g", claimed.astype(str)),
        "probe_subject": np.char.add("s", (probe % SUBJECTS).astype(str)),
        "gallery_subject": np.char.add("s", claimed.astype(str)),
        "sample": np.char.add("f", np.arange(rows).astype(str)),
        "label": genuine.astype(int),
        "attack": attack,
        "fold": random.integers(3, size=rows),
        "site": np.where(probe % SUBJECTS < 6, "north", "south"),
        "sharp": random.integers(5, size=rows),
        "pose": random.integers(3, size=rows),
        "a": first,
        "b": second,
    }


def figures(result):
    return json.dumps([result.document["systems"], result.comparisons], indent=1).splitlines()


def orders(scores):
    return [np.random.default_rng(1).permutation(len(scores)), np.argsort(scores)]


@pytest.mark.parametrize(
    ("columns", "metrics"),
    [
        (NAMES, [*COSTS, "subject_eer", "map", "minp"]),
        ([*NAMES, "attack"], ["min_dcf", "cllr", "subject_eer"]),
        (["gallery_subject", "label", "fold"], ["cllr", "subject_eer"]),
        (["label", "fold"], [*COSTS, "subject_eer"]),
        (["gallery", "label", "attack"], ["min_dcf", "cllr"]),
        (["attack"], ["min_dcf", "cllr"]),
    ],
    ids=["searches", "attacks", "claims", "nameless", "nameless attacks", "detector"],
)
def test_a_score_file_gives_the_same_in_any_order(tmp_path, columns, metrics):
    table = {
        name: it for name, it in search().items() if name in (*columns, "site", "sharp", "pose", "a", "b")
    }
    options = {"score_column": ["a", "b"], "by": "site", "quality": ["sharp", "pose"], "threshold": 0}

    def measured(order):
        path = write(tmp_path / "scores.csv", table, order=order)
        return figures(biofw.measure(path, metric=metrics, fuse="logistic", **options))

    expected = measured(range(len(table["a"])))
    assert '   "b": "fused",' in expected
    for order in orders(table["a"]):
        assert measured(order) == expected


def test_arrays_give_the_same_in_any_order_and_stay_paired(tmp_path):
    random = np.random.default_rng(0)
    labels = np.arange(3000) % 3 == 0
    old = random.normal(2 * labels - 1)
    new = old + 0.15 * labels + random.normal(0, 0.1, len(old))

    def measured(order, **systems):
        scores = {name: it[order] for name, it in systems.items()}
        return biofw.measure(scores, labels=labels[order], metric=COSTS)

    both = measured(slice(None), old=old, new=new)
    assert all(figures(measured(order, old=old, new=new)) == figures(both) for order in orders(old))
    assert both["old"].metrics["cllr"]["low"] < both["new"].metrics["cllr"]["high"]
    assert {it["winner"] for it in both.comparisons if it["metric"] in ("cllr", "min_cllr")} == {"new"}
    saved = measured(orders(old)[0], old=old, new=new).save(tmp_path / "run")
    assert biofw.compare(saved).comparisons == both.comparisons
    assert biofw.plan(saved, difference=0.01).document == biofw.plan(both, difference=0.01).document
    swapped = measured(slice(None), new=new, old=old)
    assert [it["p_value"] for it in swapped.comparisons] == [it["p_value"] for it in both.comparisons]

    alone = biofw.measure(genuine=np.sort(old[labels]), impostor=old[~labels][::-1], metric=COSTS)
    assert alone[0].metrics == both["old"].metrics
    plans = (biofw.plan(it, metric="eer", within=0.5).document["sample_sizes"][0] for it in (alone, both))
    assert len({(it["low"], it["likely"], it["high"]) for it in plans}) == 1
    apart = biofw.compare(measured(slice(None), old=old), measured(slice(None), new=new, other=-new))
    assert any(it["winner"] == "new" and it["a"] == "old" for it in apart.comparisons)


def test_lists_that_were_each_sorted_are_not_paired():
    labels = np.arange(2000) < 1000
    random = np.random.default_rng(0)
    scores = {name: np.sort(random.normal(2 * labels).reshape(2, -1)).ravel() for name in "ab"}
    result = biofw.measure(scores, labels=labels)
    (test,), eer = [it for it in result.comparisons if it["metric"] == "eer"], result["a"].metrics["eer"]
    assert test["high"] - test["low"] > eer["high"] - eer["low"]


def test_a_detectors_files_are_paired_by_their_samples(tmp_path):
    table = search()
    a, b = ({"sample": table["sample"], "attack": table["attack"], "score": table[it]} for it in "ab")
    paths = [write(tmp_path / "a.csv", a), write(tmp_path / "b.csv", b)]
    expected = figures(biofw.measure(paths))
    write(paths[1], b, order=orders(b["score"])[0])
    assert '   "b": "b",' in expected
    assert figures(biofw.measure(paths)) == expected
