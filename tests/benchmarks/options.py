"""What an option or a shape of data costs, as whole commands, each beside the plain case."""

import sys

import numpy as np
from PIL import Image

from tests.benchmarks.commands import _biofw, _figures
from tests.benchmarks.harness import Row, in_turns, real_data, run

PILLOW = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from PIL import Image

def small(path):
    return Image.open(path).convert("L").resize((64, 64), Image.Resampling.BILINEAR)

print(len(list(ThreadPoolExecutor().map(small, Path(sys.argv[1]).glob("*/*.jpg")))))
"""


def _write_embeddings(path, subjects, samples, **columns):
    """Each of `columns` is a function of the samples' subjects."""
    random, subject = np.random.default_rng(0), np.arange(subjects).repeat(samples)
    embedding = random.normal(size=(subjects, 32))[subject] + random.normal(size=(len(subject), 32))
    np.save(path.with_suffix(".npy"), embedding.astype(np.float32))
    table = np.column_stack([subject, *(column(subject) for column in columns.values())])
    np.savetxt(
        path.with_suffix(".csv"), table, "%d", ",", header=",".join(["subject", *columns]), comments=""
    )
    samples, stack = f'manifest = "{path.stem}.csv"', f'stack = "{path.stem}.npy"'
    path.write_text(f"format = 1\n[samples]\n{samples}\n[channels.embedding]\n{stack}\n")
    return path


def folds(setting):
    counts, timings = (100, 10) if setting.quick else (1000, 100), []
    for count in counts:
        protocol = _write_embeddings(
            setting.scratch / f"{count}.toml", 10 * count, 5, fold=lambda it: it // 10
        )
        timings.append(_biofw(setting, "evaluate", protocol, "-s", "embedding", rounds=3))
    agree = abs(_figures(timings[0])["eer"] - _figures(timings[1])["eer"]) < 0.02
    work, memory = f"{counts[0]:,} folds of 50 samples", 2 * timings[1].peak_bytes
    yield Row(work, timings[0], f"{counts[1]} folds", timings[1], agree, 0.1, memory)


def groups(setting):
    count = 100 if setting.quick else 1000
    protocol = _write_embeddings(setting.scratch / "set.toml", 4 * count, 4, group=lambda it: it % count)
    plain = "evaluate", protocol, "-s", "embedding"
    ours, theirs = in_turns(
        3, lambda: _biofw(setting, *plain, "--by", "group"), lambda: _biofw(setting, *plain)
    )
    agree, memory = _figures(ours) == _figures(theirs), 1.5 * theirs.peak_bytes
    yield Row(f"--by with {count:,} groups", ours, "without it", theirs, agree, 1 / 1.5, memory)


def no_cache(setting):
    plain = (
        "evaluate",
        "yaleb",
        "--data",
        real_data("yaleb"),
        "-s",
        "lbp_hist",
        "-s",
        "lbp_dct",
        "-s",
        "hog_cosine",
    )
    ours, theirs = in_turns(5, lambda: _biofw(setting, *plain, "--no-cache"), lambda: _biofw(setting, *plain))
    yield Row("--no-cache", ours, "a first run with the cache", theirs, _figures(ours) == _figures(theirs), 1)


def large_photographs(setting):
    random, subjects = np.random.default_rng(0), 3 if setting.quick else 40
    grain = random.integers(-6, 6, (3000, 4000, 1), np.int16)
    for subject in range(subjects):
        (folder := setting.scratch / "photos" / str(subject)).mkdir(parents=True)
        face = random.integers(0, 225, (30, 40, 3), np.uint8)
        for name in "abc":
            shot = Image.fromarray(face + random.integers(0, 30, face.shape, np.uint8)).resize((4000, 3000))
            Image.fromarray((shot + grain).clip(0, 255).astype(np.uint8)).save(
                folder / f"{name}.jpg", quality=90
            )
    ours, theirs = in_turns(
        2,
        lambda: _biofw(setting, "evaluate", "photos", "-s", "resize(64, 64) | pixels | l1"),
        lambda: run([sys.executable, "-c", PILLOW, "photos"], setting.scratch),
    )
    agree = _figures(ours)["rank1"] == 1 and int(theirs.output) == 3 * subjects
    yield Row(
        f"{3 * subjects} JPEGs of 12 megapixels", ours, "Pillow's decode and resize", theirs, agree, 1 / 1.2
    )
