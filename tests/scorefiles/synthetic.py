"""Seeded searches of a small gallery, as columns and as files."""

import numpy as np

from biofw import measure


def columns(separation=2.0, seed=0, subjects=12, probes=3):
    rows = [(p, n, t) for p in range(subjects) for n in range(probes) for t in range(subjects)]
    noise = np.random.default_rng(seed).normal(size=len(rows))
    return {
        "probe_template_id": [f"s{p}/{n}" for p, n, _ in rows],
        "probe_subject_id": [f"s{p}" for p, _, _ in rows],
        "bio_ref_template_id": [f"t{t}" for _, _, t in rows],
        "bio_ref_subject_id": [f"s{t}" for _, _, t in rows],
        "probe_angle": [str(n * 7.5) for _, n, _ in rows],
        "score": [
            round(x + separation * (p == t), 4) for (p, _, t), x in zip(rows, noise.tolist(), strict=True)
        ],
    }


def genuine(table):
    return np.array(table["probe_subject_id"]) == np.array(table["bio_ref_subject_id"])


def write(path, table, delimiter=",", header=True, order=None):
    rows = list(zip(*table.values(), strict=True))
    rows = [list(table)] * header + (rows if order is None else [rows[index] for index in order])
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows), "utf-8")
    return path


def values(system):
    return {name: estimate["value"] for name, estimate in system.metrics.items()}


def result(**options):
    return measure(columns(**options))
