import copy
import csv
import html
import os
import re
import shlex
import subprocess
import sys
from dataclasses import astuple, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

import biofw
from biofw.api.result import Result
from biofw.cli import app
from biofw.errors import InputError
from biofw.report.benchmarks import benchmarks
from biofw.report.export import export, write_report
from biofw.report.page import contents, notebook_html
from biofw.report.plots import paper
from biofw.trials.bins import Bins
from biofw.trials.block_counts import count_block
from biofw.trials.tally import ImpostorCounts, Searches, Tally, TrialIndex, Trials
from tests.outcomes import run_of


def page(run, folder):
    write_report(run, folder)
    return (folder / "report.html").read_text("utf-8")


def svg_texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture
def plain_run(make_run):
    """With no cost figures, which makes it quick to export."""
    run = make_run(["alone"])
    del run.document["systems"][0]["cost"]
    return run


def test_every_run_gets_the_page_two_plots_and_the_suspects(make_run, awkward_names, tmp_path):
    write_report(make_run(awkward_names, synthetic=True), tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {
        "report.html",
        "roc.svg",
        "cmc.svg",
        "suspects.csv",
        "suspect-pairs.csv",
    }
    assert {*awkward_names, "ROC: faces (synthetic)"} <= {*svg_texts(tmp_path / "roc.svg")}
    assert "<script" not in (tmp_path / "roc.svg").read_text("utf-8")


def test_protocols_with_like_names_get_their_own_plots(make_run, tmp_path):
    write_report(make_run(protocols=("a/b", "a b")), tmp_path)
    assert {path.name for path in tmp_path.glob("*roc.svg")} == {"a-b-roc.svg", "a-b-2-roc.svg"}


def test_the_page_needs_no_heavy_library():
    code = "import sys, biofw.report.export, biofw.report.terminal; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"matplotlib", "scipy", "numba", "polars", "pandas"} & {*modules.split()}


def test_a_plain_run_does_not_load_matplotlib(cli):
    arguments = ["evaluate", "-s", "raw_pixels", "--out", "run"]
    imports = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "biofw.report.plots.svg" in imports
    assert "matplotlib" not in imports


def test_the_page_opens_with_the_verdicts_and_ends_with_the_record(full_run, tmp_path):
    assert re.findall("<h2>(.*)</h2>", page(full_run, tmp_path)) == [
        "Verdicts",
        "Comparisons",
        "Curves",
        "Score distributions",
        "Groups",
        "Sweeps",
        "Robustness",
        "Thresholds",
        "Cost",
        "Worst errors",
        "Record",
    ]


def test_the_command_survives_a_shell(make_run, tmp_path):
    command = ["biofw", "evaluate", "-s", "lbp(codes='raw') | l1", "--by", "$(x); y"]
    shown = re.search("<pre>(.*)</pre>", page(make_run(command=command), tmp_path))[1]
    assert shlex.split(html.unescape(shown)) == command


def test_nothing_shared_holds_an_absolute_path(full_run, tmp_path):
    document = copy.deepcopy(full_run.document)
    system, path = document["systems"][0], "/srv/secret study/faces/1.png"
    document["record"]["command"] += ["--data", path]
    document["protocols"][0]["notes"].append(f"Left out {path}.")
    document["skipped"][0]["reason"] = f"cannot load {path}"
    system["system"] = f"onnx(model={path!r}) | l1"
    system["failures"] = [{"sample": path, "reason": f"no face in {path}"}]
    system["misses"][0]["probe"] = path
    run = replace(full_run, document=document)
    for text in (page(run, tmp_path), notebook_html(run)):
        assert "…/1.png" in text
        assert "secret" not in text
        assert "data:image/png" not in text


def test_a_notebook_gets_tables_and_plots_without_scripts(make_run, awkward_names):
    text = notebook_html(make_run(awkward_names))
    assert "<script" not in text
    assert text.count("data:image/svg+xml") == 2
    assert all(name in html.unescape(text) for name in awkward_names)


def test_fifteen_systems_of_forty_million_scores_stay_under_five_megabytes(make_run, tmp_path):
    rng, size, band = np.random.default_rng(0), 6400, 400
    people, names = np.arange(size), [f"{number:04}" for number in range(size)]
    mates = rng.normal(4, 1, size)
    counts = ImpostorCounts.zeros(Bins.choose(mates, rng.normal(size=100_000)), size, 1)
    found = [
        count_block(counts, rng.standard_normal((band, size), np.float32), rows, people, mates[rows])
        for rows in people.reshape(-1, band)
    ]
    beaten_by, top, column = map(np.concatenate, zip(*map(astuple, found), strict=True))
    none = np.zeros(size, bool)
    tally = Tally(
        TrialIndex(names, names, people, 0 * people, names, people),
        Trials(people, people, mates),
        counts,
        Trials(people[:20], column[:20], top[:20]),
        none,
        none,
        Searches(~none, mates, beaten_by + 1, top, column),
    )
    small = make_run([f"system_{number}" for number in range(15)])
    entries = [replace(entry, tally=tally) for entry in small.entries]
    run = run_of(entries, small.document["protocols"], small.document["record"], fmrs=(0.01, 0.001))
    assert run.document["systems"][0]["counts"]["impostor"] > 40_000_000
    assert len(page(run, tmp_path).encode()) < 5_000_000


def test_export_writes_private_vector_figures_and_tables(make_run, awkward_names, tmp_path):
    run = make_run(awkward_names[2:5], groups=awkward_names)
    export(run, out := tmp_path / "paper")
    for name in ("roc", "det", "cmc", "groups-fnmr", "cost-template_bytes"):
        pdf = (out / f"figures/{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Subtype /Image" not in pdf
        assert b"/Type3" not in pdf
        ElementTree.parse(out / f"figures/{name}.svg")
    legend = (out / "figures/roc.svg").read_text("utf-8").partition('id="legend_1"')[2]
    assert all(name in legend for name in awkward_names[2:5])
    assert {path.suffix for path in out.glob("tables/results.*")} == {".tex", ".md", ".csv"}
    with (out / "tables/results.csv").open(encoding="utf-8") as file:
        exported = [float(row["EER (%)"]) for row in csv.DictReader(file)]
    assert exported == pytest.approx(
        [100 * one["metrics"]["eer"]["value"] for one in run.document["systems"]]
    )
    assert not any(path.stat().st_mode & 0o077 for path in [out, *out.rglob("*")])


def test_export_replaces_its_own_files_but_never_the_users(plain_run, tmp_path):
    (tmp_path / "figures").mkdir()
    (drawing := tmp_path / "figures/roc.pdf").write_text("drawn by hand")
    with pytest.raises(InputError, match=r"figures/roc\.pdf"):
        export(plain_run, tmp_path)
    assert drawing.read_text() == "drawn by hand"
    drawing.unlink()
    export(plain_run, tmp_path)
    export(plain_run, tmp_path)
    assert drawing.read_bytes().startswith(b"%PDF")


def test_export_refuses_another_runs_folder_and_a_file(plain_run, make_run, tmp_path):
    other = Result(make_run()).save(tmp_path / "other")
    with pytest.raises(InputError, match="holds another run"):
        export(plain_run, other)
    with pytest.raises(InputError, match="Cannot write in"):
        export(plain_run, other / "results.json")


def test_the_command_rebuilds_the_same_page_from_the_folder_alone(plain_run, tmp_path):
    folder = Result(plain_run).save(tmp_path / "run")
    original = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    CliRunner().invoke(app, ["report", str(folder)], catch_exceptions=False)
    assert (folder / "report.html").read_bytes() == original
    assert (folder / "figures/det.pdf").is_file()
    assert len(list(folder.glob("scores-*.csv"))) == 1


@pytest.mark.parametrize("failing", [0, 3, 12], ids=["none fail", "some fail", "all fail"])
@pytest.mark.parametrize("subjects", [("a",), ("a", "b")])
def test_runs_with_few_figures_or_none_are_reported(make_run, subjects, failing, tmp_path):
    run = make_run(subjects=subjects, failing=failing, groups=("left", "right"))
    assert "<h2>Record</h2>" in page(run, tmp_path)
    assert "Results" in str(Result(run))


def test_a_protocol_on_which_every_system_was_skipped_is_reported(make_run, tmp_path):
    run = make_run(skipped=[{"protocol": "other", "name": "weak", "reason": "it needs a range channel"}])
    run.document["protocols"].append(run.document["protocols"][0] | {"name": "other"})
    for text in (page(run, tmp_path), str(Result(run))):
        assert "Skipped weak: it needs a range channel." in text


def test_of_a_crowd_of_systems_few_get_figures_and_all_get_rows(make_run, tmp_path):
    run = make_run([f"system_{number}" for number in range(57)], subjects=[*"abcdefghijkl"])
    _, content, (plots,) = contents(run)
    (benchmark,) = benchmarks(run.document)
    assert {plot.system for plot in plots["scores"]} == {*benchmark.ranked("rank1")[:7]}
    assert len(content.chapters[0].tables["results"][0].rows) == len(plots["curves"][0].series) == 57
    drawing = paper.files(plots["curves"][0], "")["svg"].decode()
    assert "50 other systems" in drawing
    assert "50 other systems" in page(run, tmp_path)


def test_a_run_folder_of_format_1_is_reported_with_pictures_under_their_old_names(tmp_path):
    run = biofw.load(Path(__file__).parents[1] / "runs/format-1").run
    (png,) = run.pictures["tiny"].values()
    text = page(replace(run, pictures={"tiny": {"s7/1.png": png}}), tmp_path)
    assert "good beats weak by 83.3 points of rank-1" in text
    assert text.count("data:image/png") == 1
    assert "There is no threshold, so these trials need not be errors." in text
