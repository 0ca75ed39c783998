import json
import shlex
from hashlib import sha256

import numpy as np
import polars
import pytest

import biofw
from tests.people import figures, images, vectors, write_plugin, write_set

SWEEP = "coarse = resize(sweep(1, 2, 16), 16) | l1"


def with_sets(columns):
    half = len(columns["subject"]) // 2
    return columns | {"set": ["dev"] * half + ["eval"] * half}


def test_a_sweep_is_decided_on_the_development_set():
    result = biofw.evaluate(with_sets(images(subjects=40, noise=2)), [SWEEP, "lbp | l1"])
    (sweep,) = result.document["sweeps"]
    best = min(result.document["systems"][:3], key=lambda system: system["development"]["eer"]["value"])
    assert sweep["chosen"] == best["name"] == "coarse[height=16]"
    assert {(one["a"], one["b"]) for one in result.comparisons} == {(best["name"], "lbp | l1")}


def test_a_sweep_keeps_its_choice_though_another_candidate_wins_on_the_evaluation_set():
    @biofw.extractor
    def half(embedding, which=0):
        return embedding.reshape(2, -1)[which]

    columns = with_sets(vectors(subjects=40, noise=0.3))
    noise = np.random.default_rng(1).normal(size=(80, 8))
    columns["embedding"][:80, :8] = columns["embedding"][80:, 8:] = noise
    result = biofw.evaluate(columns, 'h = channel("embedding") | half(sweep(0, 1)) | l1', jobs=1)
    (sweep,) = result.document["sweeps"]
    assert result[0].metrics["eer"]["value"] < 0.1 < result[1].metrics["eer"]["value"]
    assert sweep["chosen"] == result[1].name
    assert "ties" not in sweep["verdict"]


def test_a_tie_for_the_best_candidate_is_told():
    result = biofw.evaluate(with_sets(images(noise=0.1)), "c = resize(sweep(1, 8, 16), 1) | l1")
    errors = [system.document["development"]["eer"]["value"] for system in result]
    assert errors[0] > errors[1] == errors[2] == 0
    (sweep,) = result.document["sweeps"]
    assert sweep["chosen"] == "c[height=8]"
    assert "It ties with c[height=16], and is chosen only because it comes first." in sweep["verdict"]


def test_a_candidate_that_is_also_named_alone_stays_in_its_sweep():
    result = biofw.evaluate(with_sets(images()), ["l1", "sweep(l1, euclidean)"])
    assert [one["name"] for one in result.document["sweeps"][0]["candidates"]] == ["l1", "euclidean"]


def test_a_dictionary_names_systems_for_later_lines():
    result = biofw.evaluate(images(), {"mine": "lbp | l1", "a_b & c%": "z_norm(mine)"})
    assert result["a_b & c%"].document["system"].startswith("z_norm(lbp(")


def test_without_a_development_set_a_sweep_has_no_winner():
    result = biofw.evaluate(images(), [SWEEP, "lbp | l1"])
    assert result.document["sweeps"][0]["chosen"] is None
    assert result.comparisons == []


def test_degradations_touch_the_probes_alone_and_come_before_the_first_step():
    seen = set()

    @biofw.preprocessor
    def spoil(image, context, amount=0):
        seen.add((context.name, image.shape))
        return image[::-1] if amount else image

    columns = images(trained=3, noise=0.3)
    result = biofw.evaluate(
        columns, "min_max_sum(resize(8, 8) | pca | l1)", degrade="spoil(sweep(0, 1))", jobs=1
    )
    probes = [row for row, role in enumerate(columns["role"]) if role == "probe"]
    assert seen == {(f"{columns['subject'][row]}[{row}]", (16, 16)) for row in probes}
    (curve,) = result.document["robustness"]
    mild, strong = curve["points"]
    assert (curve["parameter"], mild["strength"], mild["metrics"]) == ("amount", 0, result[0].metrics)
    assert strong["metrics"]["rank1"]["value"] < mild["metrics"]["rank1"]["value"] - 0.4


def test_degradations_follow_the_seed():
    def curves(seed):
        return biofw.evaluate(images(noise=3), "l1", degrade="noise", seed=seed).document["robustness"]

    assert curves(1) == curves(1) != curves(2)


def test_baselines_that_do_not_suit_are_skipped_with_the_reason():
    result = biofw.evaluate(images(subjects=5, each=2), "baselines")
    reasons = {skipped["name"]: skipped["reason"] for skipped in result.document["skipped"]}
    assert "range" in reasons["asym_cca_lbp"]
    assert "lda" in reasons["fisherfaces"]
    assert {"lbp_hist", "eigenfaces"} <= {system.name for system in result}
    with pytest.raises(biofw.InputError, match="fisherfaces cannot run"):
        biofw.evaluate(images(subjects=5, each=2), "fisherfaces")


def test_beside_a_system_of_ones_own_baselines_are_compared_with_it_alone():
    result = biofw.evaluate(images(noise=0.5), ["mine = resize(1, 1) | l1", "baselines"])
    assert {comparison["a"] for comparison in result.comparisons} == {"mine"}
    assert "In rank-1, mine (" in repr(result)


def test_cost_is_the_same_kind_of_figure_with_a_warm_cache():
    for _ in range(2):
        cost = biofw.evaluate(images(), "resize(8, 8) | pca(4) | l1")[0].document["cost"]
        assert cost["template_bytes"] == 4 * 4
        assert cost["extraction_seconds"] > 0
        assert cost["comparisons_per_second"] > 0


def test_several_protocols_each_get_their_own_systems_and_groups():
    grouped = images() | {"Light Angle": [str(10 * (row % 4) ** 2) for row in range(48)]}
    result = biofw.evaluate([grouped, vectors()], by="light angle")
    assert [system.name for system in result] == ["lbp_hist", "dct", "lbp_dct", "embedding"]
    assert len({system.protocol for system in result}) == 2
    assert [row["value"] for row in result[0].document["groups"]["rows"]] == ["10", "40", "90"]
    assert "groups" not in result[3].document


def test_the_recorded_command_repeats_the_run(cli, tmp_path):
    write_set(tmp_path / "my set", images())
    write_plugin(
        tmp_path / "mine.py",
        "import os\nprint('loaded')\nos.write(1, b'raw')\n@biofw.extractor\ndef top(image): return image[0]",
    )
    options = "--plugin mine.py -s 'top | l1' -s dct --seed 3 --degrade 'noise(0.1)' --fmr 0.05 --pictures"
    printed = cli("evaluate", "my set/list.csv", *shlex.split(options), "--json", "--out", "first").stdout
    assert printed == (tmp_path / "first/results.json").read_text()
    cli(*json.loads(printed)["record"]["command"][1:], "--out", "second")
    assert figures(biofw.load(tmp_path / "first")) == figures(biofw.load(tmp_path / "second"))
    assert biofw.load(tmp_path / "second").run.pictures["list"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-s", "lbp_hsit"], "Did you mean 'lbp_hist'"),
        (["-s", "dct", "lbp_dct"], "Put -s before each"),
        (["--data", "faces"], "Name a protocol"),
        (["yalb"], "Did you mean 'yaleb'"),
        (["--plugin", "absent.py"], "absent.py does not exist"),
        (["--by", "light_angel"], "Did you mean 'light_angle'"),
        (["--degrade", "l1"], "one preprocessor with a strength"),
        (["--fmr", "5"], "between 0 and 1"),
        (["--jobs", "0"], "--jobs must be"),
        (["orl", "--data", "olr=faces"], "Did you mean 'orl'"),
        (["-s", "resize(4, 4) | block_dct | l1"], "block_dct on"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(cli, tmp_path, arguments, message):
    error = cli("evaluate", *arguments, status=2).stderr
    assert message in error
    assert "Traceback" not in error
    assert not list(tmp_path.iterdir())


def test_a_data_frame_is_one_protocol(tmp_path):
    frame = polars.read_csv(write_set(tmp_path, images()))
    assert biofw.evaluate(frame, "l1", data=tmp_path)[0].counts["genuine"] == 36


def test_without_systems_a_plugin_files_descriptor_runs_and_is_recorded(tmp_path):
    plugin = write_plugin(tmp_path / "mine.py", "@biofw.extractor\ndef top(image): return image[0]")
    result = biofw.evaluate(images(), plugins=plugin)
    assert [system.name for system in result] == ["top | l1", "lbp_hist", "dct", "lbp_dct"]
    assert result.document["record"]["versions"]["mine.py"][7:] in sha256(plugin.read_bytes()).hexdigest()
