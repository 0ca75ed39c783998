import numpy as np
import pytest

import biofw


def samples(subjects=60, each=11):
    """Each sample's noise follows from its quality, which `coarse` rounds and `junk` ignores."""
    random, subject = np.random.default_rng(0), np.repeat(np.arange(subjects), each)
    quality = np.where(np.arange(len(subject)) % each, random.random(len(subject)), 1)
    noise = (1.1 - quality[:, None]) * random.normal(size=(len(subject), 32))
    return {
        "subject": subject,
        "role": np.where(np.arange(len(subject)) % each, "probe", "gallery"),
        "embedding": random.normal(size=(subjects, 32))[subject] + noise,
        "sharp": quality,
        "coarse": quality.round(1),
        "junk": random.random(len(subject)),
    }


def partial_area(scores, quality):
    missed, area = scores < np.sort(scores)[len(scores) // 20], 0
    for level in np.unique(quality):
        start, stop = (min(np.mean(gone), 0.2) for gone in (quality < level, quality <= level))
        area += (stop - start) * missed[quality >= level].mean()
    return area


def test_each_measure_has_its_stepwise_area_and_the_verdict_names_the_best(tmp_path):
    columns = samples()
    result = biofw.evaluate(columns, "l1", quality=["junk", "Sharp", "coarse"], out=tmp_path)
    found, embedding = result[0].document["quality"], columns["embedding"].reshape(60, 11, -1)
    scores = -np.abs(embedding[:, 1:] - embedding[:, :1]).sum(axis=2).ravel()
    for name in ("junk", "sharp", "coarse"):
        by_subject = columns[name].reshape(60, 11)
        lower = np.minimum(by_subject[:, 1:], by_subject[:, :1]).ravel()
        area = found["pauc"][name]
        assert area["low"] < area["value"] == pytest.approx(partial_area(scores, lower))
    assert found["pauc"]["(random)"]["value"] == pytest.approx(0.01)
    winners = {(it["a"], it["b"]): it["winner"] for it in found["comparisons"]}
    assert (winners["junk", "sharp"], winners["junk", "(random)"]) == ("sharp", None)
    assert "sharp has the lowest pAUC. It beats junk" in " ".join(repr(result).split())
    biofw.load(tmp_path).export(tmp_path / "again")
    assert "Genuine pairs discarded" in (tmp_path / "again/report.html").read_text()


def test_a_quality_that_is_no_number_is_refused():
    columns = samples(subjects=6)
    with pytest.raises(biofw.InputError, match="Did you mean 'sharp'"):
        biofw.evaluate(columns, "l1", quality="shrap")
    with pytest.raises(biofw.InputError, match="is 'good', not a number"):
        biofw.evaluate(columns | {"sharp": ["good"] * 66}, "l1", quality="sharp")


def test_a_pair_in_a_score_table_has_the_lower_of_its_qualities_in_any_order_of_rows():
    random = np.random.default_rng(1)
    sides = random.integers(20, size=(2, 900))
    table = {
        "score": sides.min(axis=0) + random.normal(0, 9, 900),
        "probe_q": sides[0],
        "gallery_q": sides[1],
    }
    table |= {"probe_subject": np.arange(900) // 9, "gallery_subject": np.arange(900) // 9}
    found, backwards = (
        biofw.measure({name: cells[::step] for name, cells in table.items()}, quality="q")[0].document[
            "quality"
        ]
        for step in (1, -1)
    )
    assert found["pauc"]["q"]["value"] == pytest.approx(partial_area(table["score"], sides.min(axis=0)))
    assert found["pauc"]["q"] == pytest.approx(backwards["pauc"]["q"])


def test_genuine_trials_alone_get_no_empty_table_of_results():
    scores = np.arange(200.0)
    said = repr(biofw.measure({"label": np.ones(200, int), "score": scores, "q": scores}, quality="q"))
    assert "Results" not in said
    assert "there are no impostor scores" in " ".join(said.split())
    said = repr(biofw.measure({"label": np.ones(200, int), "score": scores}, threshold=20))
    assert "The FNMR at threshold 20 of scores is 10.0%" in said
