import csv
from dataclasses import replace

import numpy as np
import pytest

import biofw
from biofw.runs.score_export import export_scores
from tests.runs.runs import entry, result

AWKWARD = ["=1+1", "'=1+1", "@home", "-1", "-x", "007", "7", "NA", 'a,"b"', "#5", "Zoë"]


def figures(metrics):
    return {name: estimate["value"] for name, estimate in metrics.items()}


@pytest.mark.parametrize("options", [{}, {"pairs": True}, {"direction": "distance"}, {"subjects": AWKWARD}])
def test_an_export_reads_back_to_the_same_figures(tmp_path, options):
    original = result(entry("a", **options), by="light")
    again = biofw.measure(export_scores(original.run, tmp_path), fmr=0.1, by="light")[0].document
    before = original[0].document
    assert again["counts"] == before["counts"]
    for part in ("metrics", "generalised"):
        assert figures(again[part]) == pytest.approx(figures(before[part]))
    groups = [{row["value"]: row["counts"] for row in it["groups"]["rows"]} for it in (again, before)]
    assert groups[0] == groups[1]


def test_the_file_has_bobs_columns_exact_scores_and_no_formula(tmp_path):
    system = entry("../a", subjects=AWKWARD)
    (path,) = export_scores(result(system).run, tmp_path)
    assert (path.name, path.stat().st_mode & 0o077) == ("scores-1-tiny-a.csv", 0)
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == [
        "probe_template_id",
        "probe_subject_id",
        "bio_ref_template_id",
        "bio_ref_subject_id",
        "score",
    ]
    np.testing.assert_array_equal([float(row[-1]) for row in rows], system.scores.score)
    assert {cell for row in rows for cell in row[:-1] if cell[0] in "=+-@"} == {"-1"}
    assert len({row[1] for row in rows}) == len(AWKWARD)


def test_only_kept_scores_are_written_and_ranks_only_is_in_the_name(tmp_path):
    run = result(replace(entry("a"), scores=None), replace(entry("b"), ranks_only="a reason")).run
    assert [path.name for path in export_scores(run, tmp_path)] == ["scores-2-tiny-b-ranks-only.csv"]


@pytest.mark.parametrize("trials", ["", "[trials]\nall_pairs = true\n"])
@pytest.mark.parametrize("splits", ["", "[splits]\nrepeats = 4\ntest_subjects = 12\n"])
def test_an_export_has_the_runs_trials_and_intervals(tmp_path, trials, splits):
    random, subject = np.random.default_rng(0), np.arange(80) // 4
    np.save(tmp_path / "e.npy", random.normal(size=(20, 8))[subject] + random.normal(size=(80, 8)))
    rows = (f"s{it},n{row},{'probe' if row % 4 else 'gallery'}\n" for row, it in enumerate(subject))
    (tmp_path / "m.csv").write_text("subject,name,role\n" + "".join(rows))
    (tmp_path / "p.toml").write_text(
        f'format = 1\n[samples]\nmanifest = "m.csv"\n[channels.embedding]\nstack = "e.npy"\n{trials}{splits}'
    )
    run = biofw.evaluate(tmp_path / "p.toml", 'channel("embedding") | l1', save_scores=True, jobs=1)
    again = biofw.measure(export_scores(run.run, tmp_path))
    assert biofw.compare(run, again).comparisons
    for end in ("low", "high"):
        assert again[0].metrics["eer"][end] == pytest.approx(run[0].metrics["eer"][end], abs=0.002)
