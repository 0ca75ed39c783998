import numpy as np
import pytest

import biofw
from biofw.engine.score import tiles


def people(subjects=25, each=9, seed=0):
    """Whole numbers, so that many scores tie. Each subject has two probes, and samples from three cameras."""
    random, subject = np.random.default_rng(seed), np.repeat(np.arange(subjects), each)
    embedding = random.integers(1, 5, (subjects, 6))[subject] + random.integers(0, 3, (len(subject), 6))
    role = np.where(np.arange(len(subject)) % each < 2, "probe", "gallery")
    embedding = np.column_stack([embedding, np.arange(len(subject)) / 2**12 * (role == "probe")])
    camera = random.integers(0, 3, len(subject))
    return {"subject": subject, "role": role, "embedding": embedding.astype(np.float32), "camera": camera}


def by_sorting(columns, rule):
    probes, gallery = (np.flatnonzero(columns["role"] == role) for role in ("probe", "gallery"))
    found = []
    for probe in probes:
        distance = np.abs(columns["embedding"][gallery] - columns["embedding"][probe]).sum(axis=1)
        mate = columns["subject"][gallery] == columns["subject"][probe]
        kept = ~(rule & mate & (columns["camera"][gallery] == columns["camera"][probe]))
        ranks = 1 + np.flatnonzero(mate[kept][np.lexsort((mate[kept], distance[kept]))])
        if len(ranks):
            found.append(
                [np.mean(np.arange(1, len(ranks) + 1) / ranks), len(ranks) / ranks[-1], ranks[0] == 1]
            )
    return np.mean(found, axis=0)


def figures(result):
    return [result[0].metrics[key]["value"] for key in ("map", "minp", "rank1")]


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"metric": ["map", "minp"]}, True),
        ({"exclude_same": "Camera"}, True),
        ({"metric": ["map", "minp"], "exclude_same": "none"}, False),
    ],
)
def test_map_and_minp_are_those_of_a_sorted_gallery_with_ties_against_the_mate(options, rule, monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_TEMPLATES", 50)
    result = biofw.evaluate(people(), "l1", **options)
    assert figures(result) == pytest.approx(by_sorting(people(), rule))
    assert ("own camera are left out" in repr(result)) == rule
    assert (
        result[0].metrics["map"]["low"] < result[0].metrics["map"]["value"] < result[0].metrics["map"]["high"]
    )


def test_many_mates_and_probes_that_are_left_with_none():
    columns = people(subjects=12, each=40)
    columns["camera"][:40] = 1
    result = biofw.evaluate(columns, "l1", exclude_same="camera")
    assert figures(result) == pytest.approx(by_sorting(columns, True))
    assert result[0].metrics["rank1"]["total"] == 22


def test_a_run_that_asks_for_neither_is_unchanged():
    assert "map" not in (system := biofw.evaluate(people(), "l1")[0]).metrics
    assert system.counts["templates"] == 25


def test_a_failed_mate_is_never_found():
    columns = {
        "subject": [*"aaab"],
        "role": ["probe", *["gallery"] * 3],
        "embedding": np.array([[1, 2], [1, 1], [0, 0], [9, 1]]),
    }
    assert figures(biofw.evaluate(columns, "l1", metric=["map", "minp"])) == [0.5, 0, 1]


def test_saved_runs_are_compared_on_map(tmp_path):
    systems = {"a": "l1", "b": "normalized_correlation"}
    together = biofw.evaluate(people(), systems, metric="map").comparisons
    for name, line in systems.items():
        biofw.evaluate(people(), {name: line}, metric="map", out=tmp_path / name)
    apart = biofw.compare(tmp_path / "a", tmp_path / "b").comparisons
    assert [it["p_value"] for it in apart] == pytest.approx([it["p_value"] for it in together])
    assert "map" in [it["metric"] for it in apart]


def test_a_function_of_the_ranks_is_a_metric():
    biofw.metric(name="last", better="lower", per_probe=True)(lambda ranks: [it[-1] for it in ranks])
    assert biofw.testing.check("last").passed
    assert biofw.evaluate(people(), "l1", metric="last")[0].metrics["last"]["low"] >= 1


def test_a_column_that_is_not_there_is_named():
    with pytest.raises(biofw.InputError, match="Did you mean 'camera'"):
        biofw.evaluate(people(), "l1", exclude_same="camra")


def test_a_matrix_and_a_score_table_give_the_same_figures():
    columns = people()
    probes, gallery = (np.flatnonzero(columns["role"] == role) for role in ("probe", "gallery"))
    distances = np.abs(columns["embedding"][probes, None] - columns["embedding"][gallery]).sum(axis=2)
    subjects, cameras = (
        [columns[name][rows] for rows in (probes, gallery)] for name in ("subject", "camera")
    )
    found = biofw.measure_ranks(
        distances, *subjects, probe_cameras=cameras[0], gallery_cameras=cameras[1], distance=True
    )
    expected = biofw.evaluate(columns, "l1", exclude_same="camera")
    assert found["map"] == pytest.approx(expected[0].metrics["map"])
    assert [found[key]["value"] for key in ("map", "minp", "rank1")] == pytest.approx(figures(expected))
    row, column = np.random.default_rng(0).permutation(np.indices(distances.shape).reshape(2, -1), axis=1)
    table = {"distance": distances[row, column]}
    for side, rows in ("probe", probes[row]), ("gallery", gallery[column]):
        table |= {side: rows, **{f"{side}_{name}": columns[name][rows] for name in ("subject", "camera")}}
    assert figures(biofw.measure(table, metric=["map", "minp"])) == pytest.approx(figures(expected))
    assert figures(biofw.measure(table, exclude_same="camera")) == pytest.approx(figures(expected))
    with pytest.raises(biofw.InputError, match=r"of shape \(50, 175\)"):
        biofw.measure_ranks(distances.T, *subjects)
