"""What the results say beside a job's figures: its failed samples, and notes on how it ran."""

from collections.abc import Iterator, Sequence

from biofw.engine.extract.extraction import Extraction
from biofw.engine.plan import Job, Plan
from biofw.engine.score.scorers import BranchScorer, FoldScorers, scorers_in
from biofw.systems.system_tree import learns

SLOW_SECONDS = 1.0
"""A step that is not cached, and takes longer than this in all, is told how it could be."""


def failures_of(job: Job, plan: Plan, extraction: Extraction, folds: Sequence[FoldScorers]) -> dict[int, str]:
    """Return the reason for each sample that a job could not acquire or enrol, by its row."""
    acquiring = {
        row: reason
        for chain, rows in plan.needs.of(job.system, job.degradation)
        for row, reason in extraction.failures[chain].items()
        if rows[row]
    }
    branches = (
        node for fold in folds for node in scorers_in(fold.bona_fide) if isinstance(node, BranchScorer)
    )
    return acquiring | {
        row: why for branch in branches for row, why in (branch.gallery.failures or {}).items()
    }


def notes_on(job: Job, plan: Plan, extraction: Extraction) -> list[str]:
    """Return what a reader must know of a job's figures, and what would make the next run quicker."""
    return list(dict.fromkeys(_notes(job, plan, extraction)))


def _notes(job: Job, plan: Plan, extraction: Extraction) -> Iterator[str]:
    for chain, _ in plan.needs.of(job.system, job.degradation):
        if random := plan.dry_runner.run(chain, plan.wanted[chain]).unrepeatable:
            yield f"{random} is random, so these figures will not repeat. It can draw from context.seed."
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
