"""What the results say beside a job's figures: its failed samples, its cost, and how it ran."""

from collections.abc import Iterator, Sequence

from biofw.engine.cost import measure_cost
from biofw.engine.extract.extraction import Extraction
from biofw.engine.plan import Job, Plan
from biofw.engine.score.scorers import BranchScorer, FoldScorers, scorers_in
from biofw.metrics.estimates import Failure, SystemInfo
from biofw.systems.system_tree import Branch, learns

MAX_FAILURES_NAMED = 1000
SLOW_SECONDS = 1.0
"""A step that is not cached, and takes longer than this in all, is told how it could be."""


def describe_job(job: Job, plan: Plan, extraction: Extraction, folds: Sequence[FoldScorers]) -> SystemInfo:
    """Return what is known of a job apart from its figures: its line, its cost and its failed samples."""
    protocol, system = plan.needs.protocol, job.request.system
    direction = system.matcher.traits.direction if isinstance(system, Branch) else "similarity"
    info = SystemInfo(protocol=protocol.name, name=job.name, system=str(system), direction=direction)
    if job.request.optional:
        info["baseline"] = True
    if not job.degradation:
        info["cost"] = measure_cost(job.system, folds[0].bona_fide, plan)
    failed: dict[int, str] = {}
    for chain, rows in plan.needs.of(job.system, job.degradation):
        failed |= {row: reason for row, reason in extraction.failures[chain].items() if rows[row]}
    for node in (node for fold in folds for node in scorers_in(fold.bona_fide)):
        failed |= node.gallery.failures or {} if isinstance(node, BranchScorer) else {}
        if isinstance(node, BranchScorer) and node.plugin.traits.enrols:
            info["enrols"] = True
    if named := sorted(failed)[:MAX_FAILURES_NAMED]:
        info["failures"] = [Failure(sample=protocol.samples.names[row], reason=failed[row]) for row in named]
    return info


def notes_on(job: Job, plan: Plan, extraction: Extraction, info: SystemInfo) -> list[str]:
    """Return what a reader must know of a job's figures, and what would make the next run quicker."""
    notes = list(dict.fromkeys(_notes(job, plan, extraction)))
    if "cost" in info and (seconds := info["cost"].get("call_seconds")):
        notes.append(f"Each call of its matcher takes {seconds * 1000:,.0f} ms besides its comparisons.")
    return notes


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
