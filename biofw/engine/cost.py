"""What a system costs to store and to run, on one thread, apart from compilation and the cache."""

import time

import numpy as np

from biofw.arrays import Ints
from biofw.engine.plan import Plan
from biofw.engine.score.scorers import BranchScorer, Scorer, scorers_in
from biofw.metrics.estimates import Cost
from biofw.systems.system_tree import System, branches

_BLOCK_SIDES = 8, 32, 128, 256, 512
_LONG_ENOUGH_SECONDS = 0.008


def measure_cost(system: System, scorer: Scorer, plan: Plan) -> Cost:
    """Measure a fitted system's size and speed. A step or a template that branches share counts once."""
    fitted = [node for node in scorers_in(scorer) if isinstance(node, BranchScorer)]
    seconds = {
        (chain.channel, chain.steps[:end]): taken
        for chain in (branch.probe for branch in branches(system))
        for end, taken in enumerate(plan.dry_runner.run(chain, plan.wanted[chain]).seconds, 1)
    }
    return Cost(
        template_bytes=sum(features.sample_bytes for features in {node.gallery.features for node in fitted}),
        extraction_seconds=sum(seconds.values())
        + sum(features.seconds for features in {node.probes.features for node in fitted}),
        comparisons_per_second=_comparisons_per_second(scorer, fitted[0]),
    )


def _comparisons_per_second(scorer: Scorer, branch: BranchScorer) -> float:
    """Of one sample with one, on square blocks. Samples repeat as needed, so set size is no matter."""
    usable = [np.flatnonzero(side)[: _BLOCK_SIDES[-1]] for side in scorer.usable]
    if not all(map(len, usable)):
        return 0.0
    sizes = [
        side.templates.sizes[indices].mean()
        for side, indices in zip((branch.probes, branch.gallery), usable, strict=True)
    ]
    best = 0.0
    for side in _BLOCK_SIDES:
        probes, gallery = (
            np.resize(indices, max(1, int(side / size))) for indices, size in zip(usable, sizes, strict=True)
        )
        seconds = _seconds(scorer, probes, gallery)
        if seconds > _LONG_ENOUGH_SECONDS:  # unless a kernel for larger blocks was being compiled
            seconds = min(seconds, _seconds(scorer, probes, gallery))
        best = max(best, float(len(probes) * len(gallery) * np.prod(sizes) / seconds))
        if seconds > _LONG_ENOUGH_SECONDS:
            break
    return best


def _seconds(scorer: Scorer, probes: Ints, gallery: Ints) -> float:
    """Of this thread's own time, so that a busy machine changes little."""
    started = time.thread_time(), time.perf_counter()
    scorer.matrix(probes, gallery)
    working, waiting = time.thread_time() - started[0], time.perf_counter() - started[1]
    return working if working > waiting / 10 else waiting  # a matcher may wait for another device
