"""The cost figures and mAP, through the public API and with their intervals, on one thread."""

import numpy as np
from threadpoolctl import threadpool_limits

import biofw
from tests.benchmarks.harness import Row, need, race


def costs(setting):
    count = 10**6 if setting.quick else 10**7
    for share in (0.01, 0.5):
        yield _costs_row(count, share)


def _costs_row(count, share):
    random, found = np.random.default_rng(0), {}
    mates, others = random.normal(4, 3, int(count * share)), random.normal(-4, 3, count - int(count * share))
    pav, bayes, cllr = (need(f"llreval.{name}") for name in ("pav_rocch", "bayes_error_rate", "cllr"))

    def ours():
        names = "min_dcf", "act_dcf", "cllr", "min_cllr"
        metrics = biofw.measure(genuine=mates, impostor=others, metric=names)[0].metrics
        found["ours"] = [metrics[name]["value"] for name in names]

    def theirs():
        scores, labels = np.append(mates, others), np.repeat([1, 0], [len(mates), len(others)])
        pooled, odds = pav.PAV(scores, labels), np.log([1 / 99])
        errors = pav.ROCCH(pooled).Bayes_error_rate(odds), bayes.fast_Bayes_error_rate(scores, labels, odds)
        found["theirs"] = [*(100 * np.ravel(errors)), cllr.cllr(mates, others), cllr.min_cllr(pooled)]

    with threadpool_limits(1):
        mine, other = race(ours, theirs, rounds=1)
    work = f"minDCF, actDCF, Cllr and minCllr, {count:,} scores, {share:.0%} genuine"
    return Row(work, mine, "llreval, no intervals", other, np.allclose(*found.values()), 5)


def retrieval(setting):
    """As in Market-1501: 750 subjects, six cameras, and an mAP near 70%."""
    random, (probes, gallery) = np.random.default_rng(0), (400, 4000) if setting.quick else (3368, 15_913)
    subjects = [random.integers(750, size=size) for size in (probes, gallery)]
    cameras = [random.integers(6, size=size) for size in (probes, gallery)]
    mate = np.equal.outer(*subjects)
    distances = random.standard_normal((probes, gallery), np.float32) - np.float32(3.6) * mate

    def ours():
        sides = {"probe_cameras": cameras[0], "gallery_cameras": cameras[1]}
        return biofw.measure_ranks(distances, *subjects, **sides, distance=True)["map"]["value"]

    mine, other = race(ours, lambda: np.argsort(distances, axis=1), rounds=3)
    precisions = []
    for row, own, same in zip(distances, mate, np.equal.outer(*cameras), strict=True):
        if len(ranks := 1 + np.flatnonzero(own[~(own & same)][row[~(own & same)].argsort()])):
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    agree = np.isclose(ours(), np.mean(precisions))
    yield Row(f"mAP and mINP, {probes:,} x {gallery:,}", mine, "argsort of the rows", other, agree, 2)
