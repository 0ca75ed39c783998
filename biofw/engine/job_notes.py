"""What the results say beside a job's figures: its failed samples, its cost, and how it ran."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from biofw.arrays import Ints
from biofw.engine.extract.extraction import Extraction
from biofw.engine.plan import Job, Plan
from biofw.engine.score.scorers import BranchScorer, FoldScorers, Scorer, scorers_in
from biofw.metrics.estimates import Cost, Failure, SystemInfo
from biofw.systems.system_tree import Branch, Chain, System, branches, learns

MAX_FAILURES_NAMED = 1000
SLOW_SECONDS = 1.0
"""A step that is not cached, and takes longer than this in all, is told how it could be."""
_BLOCK_SIDES = 8, 32, 128, 256, 512
_LONG_ENOUGH_SECONDS = 0.008


def describe_job(job: Job, plan: Plan, extraction: Extraction, folds: Sequence[FoldScorers]) -> SystemInfo:
    """Return what is known of a job apart from its figures: its line, its cost and its failed samples."""
    protocol, system = plan.needs.protocol, job.request.system
    direction = system.matcher.traits.direction if isinstance(system, Branch) else "similarity"
    info = SystemInfo(protocol=protocol.name, name=job.name, system=str(system), direction=direction)
    if job.request.optional:
        info["baseline"] = True
    if not job.degradation:
        info["cost"] = _measure_cost(job.system, folds[0].bona_fide, plan)
    failed: dict[int, str] = {}
    for chain, rows in plan.needs.of(job.system, job.degradation):
        failed |= {row: reason for row, reason in extraction.failures[chain].items() if rows[row]}
    for node in (node for fold in folds for node in scorers_in(fold.bona_fide)):
        failed |= node.gallery.failures or {} if isinstance(node, BranchScorer) else {}
    if named := sorted(failed)[:MAX_FAILURES_NAMED]:
        info["failures"] = [Failure(sample=protocol.samples.names[row], reason=failed[row]) for row in named]
    return info


def notes_on(job: Job, plan: Plan, extraction: Extraction) -> list[str]:
    """Return what a reader must know of a job's figures, and what would make the next run quicker."""
    return list(dict.fromkeys(_notes(job, plan, extraction)))


def _notes(job: Job, plan: Plan, extraction: Extraction) -> Iterator[str]:
    for chain, _ in plan.needs.of(job.system, job.degradation):
        if random := plan.dry_runner.run(chain, plan.wanted[chain]).unrepeatable:
            yield f"{random} is random, so these figures will not repeat. It can draw from context.seed."
        if lost := plan.dry_runner.colour_lost(chain, plan.wanted[chain]):
            yield f"{lost[1].name} takes colour, but gets grey, because {lost[0].name} takes only grey."
        if chain in extraction.stale:
            names = " | ".join(step.name for step in chain.steps) or chain.channel
            yield (
                f"The cached features of {names} were stale, and were all computed again. A plugin that "
                "declares cache=True depends on more than its input, parameters and own code: return that "
                "from cache_key(), or drop the declaration."
            )
        for step in chain.steps:
            if not step.traits.cache and extraction.seconds[str(step)] > SLOW_SECONDS:
                yield (
                    f"{step.name} is slow, and runs anew each time. If its output depends only on its input, "
                    f"context, parameters and own file or package, write @biofw.{step.kind}(cache=True)."
                )
    if learns(job.system) and plan.needs.trains_on_gallery:
        yield "Trained on the gallery's own samples."
    if ignoring := plan.not_degraded.get(job.name):
        yield (
            f"There is no robustness curve: {ignoring} does not read the sample, so a degraded probe would "
            "give the same features."
        )


def _measure_cost(system: System, scorer: Scorer, plan: Plan) -> Cost:
    """Measure a fitted system's size and speed. A step or a template that branches share counts once."""
    fitted = [node for node in scorers_in(scorer) if isinstance(node, BranchScorer)]
    seconds: dict[Chain, float] = {}
    for chain in (branch.probe for branch in branches(system)):
        for end, taken in enumerate(plan.dry_runner.run(chain, plan.wanted[chain]).seconds, 1):
            seconds[Chain(chain.channel, chain.steps[:end])] = taken
    projecting = sum(features.seconds for features in {node.probes.features for node in fitted})
    return Cost(
        template_bytes=sum(features.sample_bytes for features in {node.gallery.features for node in fitted}),
        extraction_seconds=sum(seconds.values()) + projecting,
        comparisons_per_second=_comparisons_per_second(scorer, fitted[0]),
    )


def _comparisons_per_second(scorer: Scorer, branch: BranchScorer) -> float:
    """Of one sample with one, on square blocks. Samples repeat as needed, so set size is no matter."""
    usable = [np.flatnonzero(side)[: _BLOCK_SIDES[-1]] for side in scorer.usable]
    if not all(map(len, usable)):
        return 0.0
    sides = branch.probes, branch.gallery
    sizes = [side.templates.sizes[indices].mean() for side, indices in zip(sides, usable, strict=True)]
    best = 0.0
    for side in _BLOCK_SIDES:
        probes, gallery = (np.resize(usable[at], max(1, int(side / sizes[at]))) for at in (0, 1))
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
