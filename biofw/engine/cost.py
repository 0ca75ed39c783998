"""Measures a fitted system's size and speed."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np

from biofw.arrays import Ints
from biofw.engine.enrolment import ComparedSide
from biofw.engine.plan import Plan
from biofw.engine.score.scorers import BranchScorer, Scorer, scorers_in
from biofw.metrics.estimates import Cost
from biofw.systems.system_tree import Chain, System, branches

SLOW_CALL_SECONDS = 0.005
"""What a matcher takes for a call, however few the trials, is reported from here on."""
_BLOCK_SIDES = 8, 32, 128, 256, 512
_LONG_ENOUGH_SECONDS = 0.005
_LONG_ENOUGH_CALLS = 3


def measure_cost(system: System, scorer: Scorer, plan: Plan) -> Cost:
    """Measure a fitted system's size and speed. A step or a template that branches share counts once."""
    fitted = [node for node in scorers_in(scorer) if isinstance(node, BranchScorer)]
    seconds: dict[Chain, float] = {}
    for chain in (branch.probe for branch in branches(system)):
        for end, taken in enumerate(plan.dry_runner.run(chain, plan.wanted[chain]).seconds, 1):
            seconds[Chain(chain.channel, chain.steps[:end])] = taken
    projecting = sum(features.seconds for features in {node.probes.features for node in fitted})
    sizes = {id(it.gallery.models or it.gallery.features): _template_bytes(it.gallery) for it in fitted}
    rate, call = _speed(scorer, fitted[0])
    cost = Cost(
        template_bytes=sum(sizes.values()),
        extraction_seconds=sum(seconds.values()) + projecting,
        comparisons_per_second=rate,
    )
    if call > SLOW_CALL_SECONDS:
        cost["call_seconds"] = call
    return cost


def _template_bytes(side: ComparedSide) -> int:
    """The mean size of the matcher's models, if they are made of arrays, or else of one sample's features."""
    sizes = [sum(_array_bytes(model)) for model in (side.models or {}).values()]
    return round(np.mean([*filter(None, sizes)])) if any(sizes) else side.features.sample_bytes


def _array_bytes(model: Any) -> Iterator[int]:
    if isinstance(model, np.ndarray):
        yield model.nbytes
    elif isinstance(model, tuple | list):
        yield from (size for part in model for size in _array_bytes(part))


def _speed(scorer: Scorer, branch: BranchScorer) -> tuple[float, float]:
    """Return the comparisons of one sample with one in a second, and the seconds that any call takes besides.

    A block grows until it takes clearly longer than the smallest does, and the difference gives the rate.
    Samples repeat as needed, so the set's size is no matter.
    """
    usable = [np.flatnonzero(side)[: _BLOCK_SIDES[-1]] for side in scorer.usable]
    if not all(map(len, usable)):
        return 0.0, 0.0
    sizes = [side.templates.sizes for side in (branch.probes, branch.gallery)]

    def timed(counts: list[int]) -> tuple[int, float]:
        probes, gallery = map(np.resize, usable, counts)
        seconds = min(repeat(partial(scorer.matrix, probes, gallery), timer=clock, number=1, repeat=2))
        return int(sizes[0][probes].sum() * sizes[1][gallery].sum()), seconds

    clock = _clock(scorer, usable[0][:1], np.resize(usable[1], 2))
    fewest, least = timed([1, 2])  # a fuser may need two scores for a probe
    for side in _BLOCK_SIDES:
        count, seconds = timed([max(2, int(side / sizes[at][usable[at]].mean())) for at in (0, 1)])
        if seconds > max(_LONG_ENOUGH_SECONDS, _LONG_ENOUGH_CALLS * least):
            break
    each = max(seconds - least, seconds / 20) / (count - fewest)  # less than a twentieth would be noise
    call = least - each * fewest
    return 1 / each, call if call > 10 * each * fewest else 0.0  # or else that trial's samples were only long


def _clock(scorer: Scorer, probes: Ints, gallery: Ints) -> Callable[[], float]:
    """This thread's own time, which a busy machine changes little, unless the matcher waits for another."""

    def waits() -> bool:
        started = time.thread_time(), time.perf_counter()
        scorer.matrix(probes, gallery)
        return time.thread_time() - started[0] < (time.perf_counter() - started[1]) / 2

    return time.perf_counter if all(waits() for _ in range(3)) else time.thread_time
