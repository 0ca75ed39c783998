import numpy as np

import biofw


def trials(means, seed=0):
    """40 subjects, with ten genuine trials, ten impostors, and ten attacks of each species."""
    random, subject = np.random.default_rng(seed), np.repeat(np.arange(40), 10)
    kinds = [("", 3), ("", 0), *means.items()]
    return {
        "gallery_subject": np.tile(subject, len(kinds)),
        "probe_subject": np.concatenate([subject, (subject + 1) % 40, np.tile(subject, len(means))]),
        "attack": np.repeat([name for name, _ in kinds], 400),
        "score": np.repeat([mean for _, mean in kinds], 400) + random.normal(size=400 * len(kinds)),
    }


def test_the_pooled_and_the_worst_rate_stand_at_each_threshold():
    columns = trials({"mask": 2.5, "print": 1, "replay": 0})
    result = biofw.measure(columns, threshold=2)
    system, scores = result[0].document, columns["score"][800:].reshape(3, -1)
    assert list(system["all_attacks"]["worst"]) == ["iapar", "iapar@fmr=0.01", "iapar@threshold=2.0"]
    for key, worst in system["all_attacks"]["worst"].items():
        accepted = scores >= worst["threshold"]
        assert (worst["species"], worst["value"]) == ("mask", accepted[0].mean())
        assert worst["high"] == system["attacks"]["mask"][key]["high"]
        assert system["all_attacks"]["pooled"][key]["value"] == accepted.mean()
    assert "for mask, the worst species" in " ".join(repr(result).split())


def test_the_worst_of_many_equal_species_has_a_lower_bound_that_allows_for_chance():
    system = biofw.measure(trials(dict.fromkeys("abcdefgh", 1)), threshold=1)[0].document
    worst = system["all_attacks"]["worst"]["iapar@threshold=1.0"]
    assert worst["low"] < system["attacks"][worst["species"]]["iapar@threshold=1.0"]["low"]


def test_a_threshold_from_the_same_subjects_widens_the_interval():
    chosen = biofw.measure(columns := trials({"mask": 2.3}))[0].document["attacks"]["mask"]["iapar@fmr=0.01"]
    given = biofw.measure(columns, threshold=chosen["threshold"])[0].document["attacks"]["mask"]
    fixed = given[f"iapar@threshold={chosen['threshold']}"]
    assert fixed["value"] == chosen["value"]
    assert chosen["high"] - chosen["low"] > 1.5 * (fixed["high"] - fixed["low"])


def test_systems_are_compared_on_their_attacks():
    columns = trials({"mask": 2.5, "print": 1})
    columns["hardened"] = columns["score"] - (columns["attack"] != "")
    result = biofw.measure(columns, score_column=["score", "hardened"])
    assert {it["metric"]: it["winner"] for it in result.comparisons if it["winner"]} == {
        "iapar_pooled": "hardened"
    }
    assert "points of pooled IAPAR" in " ".join(repr(result).split())


def detections(seed=0):
    means = np.repeat([3, 1.5, 0, -1], 400)
    species = np.repeat(["", "mask", "print", "replay"], 400)
    return {"attack": species, "score": means + np.random.default_rng(seed).normal(size=1600)}


def test_a_detector_is_judged_on_its_worst_species():
    result = biofw.measure(columns := detections(), threshold=2)
    metrics, (bona_fide, *attacks) = result[0].metrics, columns["score"].reshape(4, -1)
    assert [result[0].counts[name] for name in ("genuine", "impostor", "attack")] == [400, 0, 1200]
    assert metrics["apcer@threshold=2.0"]["value"] == np.mean(attacks[0] >= 2)
    assert metrics["apcer@threshold=2.0"]["species"] == "mask"
    assert metrics["apcer_pooled@threshold=2.0"]["value"] == np.mean(np.array(attacks) >= 2)
    assert metrics["bpcer@threshold=2.0"]["value"] == np.mean(bona_fide < 2)
    assert metrics["bpcer@apcer=0.05"]["value"] == np.mean(bona_fide <= np.sort(attacks[0])[-21])
    assert result[0].document["attacks"]["mask"]["apcer@apcer=0.05"]["value"] <= 0.05
    assert "400 bona fide samples and 1,200 attacks" in " ".join(repr(result).split())


def test_detectors_are_compared_saved_and_given_thresholds_by_a_development_set(tmp_path):
    both = [it | {"better": it["score"] - (it["attack"] == "mask")} for it in (detections(), detections(1))]
    result = biofw.measure(
        both[0], development=both[1], score_column=["score", "better"], fmr=0.1, out=tmp_path
    )
    assert {it["metric"]: it["winner"] for it in result.comparisons} == {
        "eer": "better",
        "bpcer@apcer=0.1": "better",
    }
    fixed = result[0].metrics["apcer@dev_apcer=0.1"]
    assert np.mean(both[1]["score"][400:800] >= fixed["threshold"]) <= 0.1
    assert biofw.compare(tmp_path).comparisons == result.comparisons


def test_the_labels_bonafide_and_spoof_make_a_detector():
    columns = detections()
    labels = np.where(columns["attack"] == "", "bonafide", "spoof")
    assert biofw.measure(columns | {"label": labels})[0].metrics == biofw.measure(columns)[0].metrics
    assert list(biofw.measure({"label": labels, "score": columns["score"]})[0].document["attacks"]) == [
        "spoof"
    ]


def test_a_detectors_groups_have_a_detectors_rates():
    columns = trials({"mask": 1})
    bona_fide_or_attack = (columns["attack"] != "") | (columns["probe_subject"] == columns["gallery_subject"])
    table = {name: columns[name][bona_fide_or_attack] for name in ("probe_subject", "attack", "score")}
    said = " ".join(repr(biofw.measure(table | {"site": table["probe_subject"] % 2}, by="site")).split())
    assert "Pooled APCER and BPCER are at" in said
    assert "gap in BPCER" in said
    assert "FMR" not in said
    assert "FNMR" not in said
