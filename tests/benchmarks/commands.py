"""Whole commands, on all cores, with their kernels compiled and the feature cache empty."""

import csv
import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.benchmarks import embeddings, pairs_script
from tests.benchmarks.harness import Row, need, real_data, run

HERE = Path(__file__).parent
BIOFW = [sys.executable, "-m", "biofw"]

SLOW_PLUGIN = """
import biofw

@biofw.extractor
def in_pure_python(image, *, passes: int = 1):
    rows = image.tolist()
    for _ in range(passes):
        edges = [sum(abs(a - b) for a, b in zip(row, row[1:])) for row in rows]
    return edges
"""


def _biofw(setting, *arguments, rounds=1, **environment):
    timings = [
        run(
            [*BIOFW, *arguments, "--json"],
            setting.scratch,
            BIOFW_CACHE_DIR=tempfile.mkdtemp(dir=setting.scratch),
            **environment,
        )
        for _ in range(rounds)
    ]
    return min(timings, key=lambda timing: timing.seconds)


def _figures(timing):
    return {
        name: figure["value"] for name, figure in json.loads(timing.output)["systems"][0]["metrics"].items()
    }


def _script(setting, folder, pattern, rounds):
    need("cv2")
    return run([sys.executable, HERE / "script.py", folder, pattern], setting.scratch, rounds)


def _against_the_script(setting, work, protocol, theirs, *targets):
    ours = _biofw(setting, "evaluate", *protocol, "-s", "lbp_hist", rounds=1 if setting.quick else 5)
    # The script rounds its resized images, and scikit-image's LBP differs at ties and at the border.
    agree = all(abs(_figures(ours)[name] - value) < 0.05 for name, value in json.loads(theirs.output).items())
    return Row(work, ours, "the script", theirs, agree, *targets)


def lfw(setting):
    folder = real_data("lfw")
    if setting.quick:
        subjects, folder = (
            sorted(path for path in folder.iterdir() if path.is_dir())[:400],
            setting.scratch / "lfw",
        )
        for subject in subjects:
            shutil.copytree(subject, folder / subject.name)
    theirs, manifest = _script(setting, folder, "*.jpg", rounds=1), setting.scratch / "manifest.csv"
    rows = (f"{path.parent.name},{path.relative_to(folder)}\n" for path in sorted(folder.glob("*/*.jpg")))
    manifest.write_text("".join(["subject,image\n", *rows]))
    yield _against_the_script(setting, "lbp_hist on LFWcrop", [folder], theirs, 50, 700e6)
    yield _against_the_script(
        setting, "the same, from a manifest", [manifest, "--data", folder], theirs, 40, 700e6
    )


def yaleb(setting):
    folder = real_data("yaleb")
    theirs = _script(setting, folder, "*E*.pgm", rounds=1 if setting.quick else 5)
    yield _against_the_script(setting, "lbp_hist on yaleb", ["yaleb", "--data", folder], theirs, 2)


def report(setting):
    sides = "32, 40" if setting.quick else "32, 40, 48, 56, 64"
    sweep = f"m = resize(sweep({sides}), sweep({sides})) | lbp_histogram(radius=sweep(1, 2))"
    sweep += " | sweep(l1, chi_square, euclidean, normalized_correlation)"
    evaluation = _biofw(
        setting, "evaluate", "orl", "--data", real_data("orl"), "-s", sweep, "--out", "run", rounds=2
    )
    ours = run([*BIOFW, "report", "run"], setting.scratch, rounds=2)
    count = len(json.loads(evaluation.output)["systems"])
    agree = len((setting.scratch / "run/tables/results.csv").read_text().splitlines()) == count + 1
    yield Row(f"report on {count} systems", ours, "evaluating them", evaluation, agree, least_ratio=2)


def metrics(setting):
    need("pyeer")
    count = 200_000 if setting.quick else 2_000_000
    genuine = np.arange(count) % 100 == 0
    scores = np.random.default_rng(0).standard_normal(count) + 3 * genuine
    table = np.column_stack([genuine, scores])
    np.savetxt(setting.scratch / "scores.csv", table, "%d,%.6f", header="label,score", comments="")
    np.savetxt(setting.scratch / "genuine.txt", scores[genuine], "%.6f")
    np.savetxt(setting.scratch / "impostor.txt", scores[~genuine], "%.6f")
    ours = _biofw(setting, "metrics", "scores.csv", rounds=3)
    command = [sys.executable, "-c", "from pyeer.eer_info import get_eer_info_cmd as main; main()"]
    theirs = run([*command, "-p", ".", "-g", "genuine.txt", "-i", "impostor.txt", "-np"], setting.scratch)
    report = list(csv.reader((setting.scratch / "pyeer_report.csv").read_text().splitlines()))
    header = next(row for row in report if "EER" in row)
    agree = abs(float(report[report.index(header) + 1][header.index("EER")]) - _figures(ours)["eer"]) < 1e-3
    yield Row(f"biofw metrics, {count:,} scores", ours, "pyeer, without plots", theirs, agree, 5)


def long_lists(setting):
    pairs, rows = (300_000, 400_000) if setting.quick else (15_000_000, 20_000_000)
    pairs_script.write_pairs(setting.scratch, pairs, 20_000)
    pairs_script.write_scores(setting.scratch / "scores.csv", rows, 4000)
    for work, arguments, file, target in (
        (
            f"{pairs:,} pairs of embeddings",
            ("evaluate", "pairs.toml", "-s", "embedding"),
            "pairs.csv",
            {"least_ratio": 1},
        ),
        (
            f"biofw metrics, {rows:,} named scores",
            ("metrics", "scores.csv"),
            "scores.csv",
            {"most_bytes": 1.5e9},
        ),
    ):
        ours = _biofw(setting, *arguments, rounds=5)
        theirs = run([sys.executable, HERE / "pairs_script.py", file], setting.scratch, rounds=5)
        agree = abs(float(theirs.output) - _figures(ours)["eer"]) < 1e-3
        yield Row(work, ours, "polars and NumPy, the EER alone", theirs, agree, **target)


def startup(setting):
    """Agreement here means that numpy is not imported."""
    bob = shutil.which("bob") and run(["bob", "bio", "--help"], setting.scratch, rounds=2)
    for word in "--help", "plugins":
        watch = "import atexit, runpy, sys; atexit.register(lambda: print('numpy' in sys.modules))"
        watched = run(
            [sys.executable, "-c", f"{watch}; runpy.run_module('biofw', run_name='__main__')", word],
            setting.scratch,
        )
        ours, light = run([*BIOFW, word], setting.scratch, rounds=5), watched.output.split()[-1] == "False"
        yield Row(
            f"biofw {word}, without numpy", ours, "bob" if bob else "bob is not installed", bob, light, 10
        )


def million(setting):
    probes, gallery = (1000, 20_000) if setting.quick else (10_000, 1_000_000)

    def search(side, *sizes):
        command = [sys.executable, HERE / "embeddings.py", side, *sizes]
        timing = run(command, setting.scratch, BIOFW_CACHE_DIR=setting.scratch / "cache")
        seconds, rank1 = json.loads(timing.output)
        return replace(timing, seconds=seconds), rank1

    search("biofw", 100, 1000)  # compiles
    (ours, rank1), (theirs, expected) = (search(side, probes, gallery) for side in ("biofw", "product"))
    work, memory = (
        f"{probes:,} probes against {gallery:,} embeddings",
        4 * embeddings.DIMENSIONS * (probes + gallery),
    )
    yield Row(work, ours, "matrix product", theirs, abs(rank1 - expected) < 1e-3, 1 / 1.3, memory + 1e9)


def jobs(setting):
    (setting.scratch / "slow.py").write_text(SLOW_PLUGIN)
    system = f"resize(64, 64) | in_pure_python(passes={10 if setting.quick else 300}) | l1"
    _biofw(setting, "evaluate", "-s", "resize(64, 64) | l1")  # compiles
    two, one = (
        _biofw(setting, "evaluate", "--plugin", "slow.py", "-s", system, "--jobs", count, rounds=3)
        for count in (2, 1)
    )
    yield Row(
        "--jobs 2, with an extractor in pure Python",
        two,
        "--jobs 1",
        one,
        _figures(two) == _figures(one),
        1.7,
    )


def first_run(setting):
    arguments = "evaluate", "-s", "lbp_hist", "-s", "dct", "-s", "lbp_dct"
    first, second = (_biofw(setting, *arguments, NUMBA_CACHE_DIR=setting.scratch / "numba") for _ in range(2))
    agree = _figures(first) == _figures(second)
    yield Row("The first run, which compiles", first, "the second run", second, agree, most_extra_seconds=5)
