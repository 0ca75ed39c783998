"""The EER of a long list of pairs or scores, with polars and NumPy alone: python pairs_script.py FILE."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

DIMENSIONS = 128
BLOCK = 100_000


def write_pairs(folder, pairs, samples):
    """Write embeddings of 10 samples a subject, and a list of pairs of which about 1% are genuine."""
    random = np.random.default_rng(0)
    subject = np.arange(samples) // 10
    centres = random.standard_normal((samples // 10, DIMENSIONS), np.float32)
    embeddings = centres[subject] + 1.5 * random.standard_normal((samples, DIMENSIONS), np.float32)
    np.save(folder / "embeddings.npy", embeddings)
    names = pl.Series([f"t{row}" for row in range(samples)])
    pl.DataFrame({"name": names, "subject": subject}).write_csv(folder / "samples.csv")
    gallery = random.integers(samples, size=pairs)
    mate = gallery // 10 * 10 + (gallery + random.integers(1, 10, pairs)) % 10
    probe = np.where(
        random.random(pairs) < 0.01, mate, (gallery + random.integers(1, samples, pairs)) % samples
    )
    same = (subject[gallery] == subject[probe]).astype(np.int8)
    pl.DataFrame({"gallery": names[gallery], "probe": names[probe], "same": same}).write_csv(
        folder / "pairs.csv"
    )
    (folder / "pairs.toml").write_text(
        'format = 1\n[samples]\nmanifest = "samples.csv"\n[channels.embedding]\nstack = "embeddings.npy"\n'
        '[trials]\npairs = "pairs.csv"\n'
    )


def write_scores(path, rows, subjects):
    """Write scores of 10 probes a subject against any subjects, of which about 1% are genuine."""
    random = np.random.default_rng(0)
    probe = random.integers(10 * subjects, size=rows)
    claimed = np.where(random.random(rows) < 0.01, probe // 10, random.integers(subjects, size=rows))
    people = pl.Series([f"subject{number}" for number in range(subjects)])
    files = pl.Series([f"subject{number // 10}/{number}.jpg" for number in range(10 * subjects)])
    score = (random.standard_normal(rows) + 3 * (claimed == probe // 10)).round(6)
    sides = {"probe": files[probe], "probe_subject": people[probe // 10], "gallery_subject": people[claimed]}
    pl.DataFrame({**sides, "score": score}).write_csv(path)


def eer(scores, genuine):
    mates, impostors = np.sort(scores[genuine]), np.sort(scores[~genuine])
    fnmr, fmr = np.arange(len(mates)) / len(mates), 1 - np.searchsorted(impostors, mates) / len(impostors)
    nearest = np.abs(fnmr - fmr).argmin()
    return (fnmr[nearest] + fmr[nearest]) / 2


def eer_of_pairs(folder):
    names = pl.Enum(pl.read_csv(folder / "samples.csv")["name"])
    pairs = pl.read_csv(folder / "pairs.csv", schema_overrides={"gallery": names, "probe": names})
    gallery, probe = (pairs[side].to_physical().to_numpy() for side in ("gallery", "probe"))
    embeddings = np.load(folder / "embeddings.npy")
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    blocks = (slice(start, start + BLOCK) for start in range(0, len(pairs), BLOCK))
    scores = [np.einsum("ij,ij->i", embeddings[gallery[at]], embeddings[probe[at]]) for at in blocks]
    return eer(np.concatenate(scores), pairs["same"].to_numpy() == 1)


def eer_of_scores(path):
    rows = pl.read_csv(path)
    return eer(rows["score"].to_numpy(), (rows["probe_subject"] == rows["gallery_subject"]).to_numpy())


if __name__ == "__main__":
    given = Path(sys.argv[1])
    print(eer_of_pairs(given.parent) if given.name == "pairs.csv" else eer_of_scores(given))
