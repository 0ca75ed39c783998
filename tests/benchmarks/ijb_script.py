"""IJB-C's 1:1 protocol in NumPy, which pools once and multiplies: python ijb_script.py META EMBEDDINGS WAY.

The way is `pairs`, a block of listed pairs at a time as in InsightFace; `square`, every template against
every other; or `sides`, only those of one side against those of the other. It prints TAR at each FAR.
"""

import json
import sys
from pathlib import Path

import numpy as np

FARS = 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1
BLOCK = 100_000


def pooled(embeddings, templates, media):
    """Return the templates' numbers, and their embeddings: the sum of their media's means, at unit length."""
    numbers, template = np.unique(templates, return_inverse=True)
    _, medium, counts = np.unique(
        template * (media.max() + 1) + media, return_inverse=True, return_counts=True
    )
    order = np.argsort(template, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(template))[:-1])
    shares = (1 / counts[medium]).astype(np.float32)
    sums = np.array([shares[rows] @ embeddings[rows] for rows in members])
    return numbers, sums / np.linalg.norm(sums, axis=1, keepdims=True)


def true_accepts(scores, genuine):
    impostors = np.sort(scores[~genuine])[::-1]
    return {far: float(np.mean(scores[genuine] > impostors[int(far * len(impostors))])) for far in FARS}


def by_pairs(features, first, second):
    blocks = (slice(start, start + BLOCK) for start in range(0, len(first), BLOCK))
    return np.concatenate([np.vecdot(features[first[it]], features[second[it]]) for it in blocks])


def by_square(features, first, second):
    return (features @ features.T)[first, second]


def by_sides(features, first, second):
    left, right = (np.bincount(side, minlength=len(features)) > 0 for side in (first, second))
    return (features[left] @ features[right].T)[(left.cumsum() - 1)[first], (right.cumsum() - 1)[second]]


def main(meta, embeddings, way):
    templates, media = np.loadtxt(Path(meta, "ijbc_face_tid_mid.txt"), int, usecols=(1, 2), unpack=True)
    first, second, labels = np.loadtxt(Path(meta, "ijbc_template_pair_label.txt"), np.int32, unpack=True)
    numbers, features = pooled(np.load(embeddings), templates, media)
    row = np.zeros(numbers.max() + 1, np.int32)
    row[numbers] = np.arange(len(numbers))
    scores = {"pairs": by_pairs, "square": by_square, "sides": by_sides}[way](
        features, row[first], row[second]
    )
    print(json.dumps(true_accepts(scores, labels == 1)))


if __name__ == "__main__":
    main(*sys.argv[1:])
