"""Times each feature at one size and at ten times that: python -m tests.benchmarks.growth [NAME...].

The time is the CPU's, of all the command's processes, and the memory is the most that they held at once
(on Linux). "Work" is how many times the job itself grows; a ratio well above it is a fault.
"""

import os
import shlex
import sys
import tempfile
import time
from contextlib import chdir, suppress
from itertools import groupby
from typing import Any, NamedTuple

import psutil

from tests.benchmarks import growth_inputs as write
from tests.benchmarks.harness import ROOT


class Feature(NamedTuple):
    writer: Any
    size: int
    unit: str
    command: str
    """After `biofw`, or else Python's. Those before a `;;` only prepare."""
    work: int = 10


def on(writer, size, unit, work=10, **commands):
    return {name: Feature(writer, size, unit, command, work) for name, command in commands.items()}


TWO_RUNS = "metrics a.csv --out a ;; metrics b.csv --out b ;;"
COSINE, LBP = "-s normalized_correlation", "resize(32) | lbp_histogram | chi_square"
FRAME = "import biofw, polars; frame = polars.read_parquet('{}.parquet'); print(biofw.{})"

FEATURES = {
    **on(
        write.trials,
        200_000,
        "trials",
        csv="metrics a.csv",
        parquet="metrics a.parquet",
        npz="metrics a.npz",
        mat="metrics a.mat",
        bob="metrics bob.txt",
        pyeer="metrics --genuine true.txt --impostor false.txt",
        kaldi="metrics scores --join trials",
        voxceleb="metrics scores --join veri_test.txt",
        pattern="metrics scores --columns gallery,probe,score --pattern '{subject}/**'",
        join="metrics a.csv --join people.csv --by accent",
        quality="metrics a.csv --join quality.csv --quality sharp --quality pose",
        costs="metrics a.csv --metric cllr --metric min_cllr --metric min_dcf --metric subject_eer",
        two_files="metrics a.csv b.csv",
        fuse="metrics a.csv b.csv --fuse logistic",
        calibrate="metrics a.csv --fuse logistic",
        compare=f"{TWO_RUNS} compare a b",
        plan="metrics a.csv b.csv --out both ;; plan both --within 0.1 --difference 0.1",
        measure_frame=FRAME.format("a", "measure(frame)"),
    ),
    **on(write.workbook, 50_000, "trials", xlsx="metrics a.xlsx"),
    **on(
        write.spoofs,
        200_000,
        "trials",
        asvspoof="metrics verifier --join key",
        detector="metrics detector --join key --join-columns gallery,sample,attack,label",
    ),
    **on(
        write.matrix,
        10**6,
        "scores",
        matrix="metrics m.npy --format matrix",
        matrix_csv="metrics m.csv --format matrix",
    ),
    **on(
        write.searches,
        200_000,
        "scores",
        true_pairs="metrics scores.txt --true-pairs true.txt --format pyeer",
    ),
    **on(
        write.embeddings,
        20_000,
        "samples",
        stack_npz=f"evaluate e.npz {COSINE}",
        stack_mat=f"evaluate e.mat {COSINE}",
        stack_parquet=f"evaluate e.parquet {COSINE}",
        stack_csv=f"evaluate e.csv {COSINE}",
        sample_quality=f"evaluate e.parquet {COSINE} --quality quality",
        pooling=f"evaluate t.toml {COSINE}",
        evaluate_frame=FRAME.format("e", "evaluate(frame, 'normalized_correlation')"),
    ),
    **on(write.people, 3000, "samples", 100, all_pairs=f"evaluate e.parquet {COSINE} --all-pairs"),
    **on(
        write.people,
        1000,
        "samples",
        100,
        export=f"evaluate e.parquet {COSINE} --save-scores --out run ;; report run",
        gallery_sizes=f"evaluate e.parquet {COSINE} --save-scores --out run ;; plan run",
    ),
    **on(write.template_pairs, 10_000, "samples", 5, template_pairs=f"evaluate e.toml {COSINE}"),
    **on(write.cameras, 10_000, "samples", retrieval=f"evaluate e.parquet {COSINE} --exclude-same camera"),
    **on(
        write.ijb, 40_000, "images", ijb_search="evaluate meta --format \"ijb('embeddings.npy', task='1:N')\""
    ),
    **on(write.crops, 600, "pairs", insightface="evaluate lfw.bin -s lbp_hist"),
    **on(write.keystrokes, 10_000, "samples", 19, keystroke="evaluate k.toml"),
    **on(write.signatures, 400, "files", 25, signature="evaluate svc2004 --data ."),
    **on(write.minutiae, 400, "files", minutiae="evaluate set"),
    **on(write.voices, 200, "files", voice="evaluate set"),
    **on(write.long_voices, 6, "seconds each", long_voice="evaluate set"),
    **on(write.irises, 1000, "files", iris="evaluate set -s 'masked_hamming(shifts=8)'"),
    **on(
        write.pictures,
        400,
        "files",
        degrade=f"evaluate set -s '{LBP}' --degrade all",
        baselines="evaluate set -s baselines",
        pictures=f"evaluate set -s '{LBP}' --pictures",
    ),
    **on(write.sweep, 10, "systems", sweep="evaluate sweep.toml"),
    **on(write.photograph, 1_200_000, "pixels", inspect="inspect lighting_robust p.jpg"),
}


def measure(feature, folder):
    """The CPU seconds and the megabytes of a feature's last command, with an empty cache."""
    path = os.pathsep.join(str(ROOT / part) for part in ("", "plugins", "protocols"))
    for command in feature.command.split(" ;; "):
        words = ["-c", command] if command.startswith("import ") else ["-m", "biofw", *shlex.split(command)]
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile() as output:
            variables = os.environ | {"BIOFW_CACHE_DIR": cache, "PYTHONPATH": path}
            before, held = os.times(), 0
            process = psutil.Popen(
                [sys.executable, *words], cwd=folder, env=variables, stdout=output, stderr=output
            )
            while process.poll() is None:
                with suppress(psutil.Error):  # by proportional shares, since forked workers share most pages
                    held = max(
                        held, sum(it.memory_full_info().pss for it in [process, *process.children(True)])
                    )
                time.sleep(0.03)
            if process.returncode:
                output.seek(0)
                raise RuntimeError(f"{command} failed:\n{output.read().decode()}")
    return sum(os.times()[2:4]) - sum(before[2:4]), held / 1e6


def main(names):
    if unknown := set(names) - FEATURES.keys():
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from: {', '.join(FEATURES)}.")
    chosen = [name for name in FEATURES if name in names or not names]
    titles = "".join(f"{unit:>7}{'at 10N':>8}{'ratio':>7}" for unit in ("s", "MB"))
    print(f"{'Feature':15}{'N':>22}{titles}{'work':>6}")
    for (writer, size), group in groupby(chosen, lambda name: FEATURES[name][:2]):
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            for folder, count in (small, size), (large, 10 * size):
                with chdir(folder):
                    writer(count)
            for name in group:
                feature = FEATURES[name]
                first = min(measure(feature, small) for _ in range(2))  # one may compile
                pairs = zip(first, measure(feature, large), (".1f", ",.0f"), strict=True)
                cells = "".join(f"{one:7{form}}{ten:8{form}}{ten / one:7.1f}" for one, ten, form in pairs)
                print(f"{name:15}{f'{size:,} {feature.unit}':>22}{cells}{feature.work:6}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
