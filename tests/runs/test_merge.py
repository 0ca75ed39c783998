import numpy as np
import pytest

import biofw
from biofw import InputError
from tests.runs.runs import entry, result
from tests.scorefiles.synthetic import columns


def test_separate_runs_compare_as_one_run_would(tmp_path):
    good, weak = entry("good", 4), entry("weak", 0.5)
    together = result(good, weak)
    apart = biofw.compare(result(good).save(tmp_path / "a"), result(weak).save(tmp_path / "b"))
    assert apart.comparisons == together.comparisons != []
    assert apart.document["systems"] == together.document["systems"]
    assert apart.document["record"]["command"] == [
        "biofw",
        "compare",
        str(tmp_path / "a"),
        str(tmp_path / "b"),
    ]


def test_equal_names_are_told_apart(tmp_path):
    folders = [
        result(entry("lbp", gap)).save(tmp_path / name / "run") for name, gap in [("old", 1), ("new", 3)]
    ]
    assert [system.name for system in biofw.compare(folders)] == ["lbp (old/run)", "lbp (new/run)"]
    assert len({system.name for system in biofw.compare(folders[0], folders[0])}) == 2


def test_protocols_are_matched_by_their_trials_and_the_rest_is_listed():
    first = result(entry("a"), entry("a", protocol="other", subjects=[*"uvwxyz"]))
    merged = biofw.compare(first, result(entry("b", protocol="renamed")))
    assert [(system.protocol, system.name) for system in merged] == [("tiny", "a"), ("tiny", "b")]
    assert [it["protocol"] for it in merged.document["skipped"]] == ["other"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (entry("b", subjects=[*"uvwxyz"]), "8 subjects against 6"),
        (entry("b", subjects=[*"stuvwxyz"], protocol="other"), "only run 1 has 's0' among its subjects"),
        (entry("b", pairs=True), "the same samples differently"),
    ],
)
def test_different_trials_are_refused(other, message):
    with pytest.raises(InputError, match=f"different trials: .*{message}"):
        biofw.compare(result(entry("a")), result(other))


def test_the_data_must_agree_in_the_channels_that_both_runs_read():
    first = result(entry("a"))
    assert biofw.compare(first, result(entry("b"), fingerprints={"range": "9"})).comparisons
    with pytest.raises(
        InputError, match=r"same test trials .* 'image' data differ: .* training or development"
    ):
        biofw.compare(first, result(entry("b"), fingerprints={"image": "9"}))


def test_of_a_sweep_only_the_chosen_candidate_is_compared():
    candidates = [{"name": name, "values": {"lbp.radius": name[-1]}} for name in ("r1", "r2")]
    sweep = {
        "protocol": "tiny",
        "name": "r",
        "candidates": candidates,
        "metric": "eer",
        "chosen": "r2",
        "verdict": "",
    }
    swept = result(entry("r1"), entry("r2"), entry("base"), sweeps=[sweep])
    assert {(it["a"], it["b"]) for it in swept.comparisons} == {("r2", "base")}
    assert [system.name for system in biofw.compare(swept, result(entry("c")))] == ["r2", "base", "c"]


def ring(steps):
    """Each subject against their own template, and those so many steps further on."""
    probe = np.repeat(np.arange(20), len(steps) + 1)
    template = (probe + np.tile([0, *steps], 20)) % 20
    scores = np.random.default_rng(0).normal(probe == template)
    return {"subject1": probe, "subject2": template, "score": scores}


def test_score_files_must_share_their_impostor_trials(tmp_path):
    first = biofw.measure(ring([1, 2])).save(tmp_path / "a")
    assert biofw.compare(first, biofw.measure(ring([2, 1]))).comparisons
    with pytest.raises(InputError, match="different trials"):
        biofw.compare(first, biofw.measure(ring([3, 4])))


@pytest.mark.parametrize("named", [True, False])
def test_pair_lists_must_share_their_folds(named):
    table = ring([1]) if named else {"label": np.arange(40) % 2, "score": ring([1])["score"]}
    fold = np.arange(40) // 10
    first = biofw.measure(table | {"fold": fold})
    assert biofw.compare(first, biofw.measure(table | {"fold": 9 - fold})).comparisons
    with pytest.raises(InputError, match="different trials"):
        biofw.compare(first, biofw.measure(table | {"fold": np.arange(40) // 2 % 4}))


@pytest.mark.parametrize(("subjects", "tested"), [(12, True), (9, False)])
def test_hter_is_tested_only_after_the_same_development_trials(subjects, tested):
    merged = biofw.compare(
        biofw.measure(columns(), development=columns(seed=1)),
        biofw.measure(columns(), development=columns(seed=2, subjects=subjects)),
    )
    assert ("hter" in {it["metric"] for it in merged.comparisons}) == tested
    assert ("development trials differ" in str(merged.document["protocols"][0]["notes"])) != tested


def test_groups_that_divide_a_probe_leave_the_trials_the_same():
    table = columns() | {"kind": np.arange(432) % 2}
    assert biofw.compare(biofw.measure(table), biofw.measure(table, by="kind")).comparisons


def test_each_runs_unit_is_named():
    other = result(entry("b"))
    other.document["protocols"][0]["unit"] = "a mean"
    unit = biofw.compare(result(entry("a")), other).document["protocols"][0]["unit"]
    assert unit == "a probe against a subject (in run 1); a mean (in run 2)"
