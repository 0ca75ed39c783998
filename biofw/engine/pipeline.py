"""Runs systems on one protocol. `run_protocol` is the flow, and each call in it is one stage.

    plan -> read, preprocess, extract -> check -> project, enrol -> match, fuse, tally

The protocol was listed before this, and the tallies are measured and reported after it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from biofw.engine.executors.blas import one_blas_thread
from biofw.engine.extract.extraction import Extraction
from biofw.engine.features import Features
from biofw.engine.file_checks import check_files, check_grey_levels, check_subjects, data_fingerprints
from biofw.engine.fit.fitting import fit_jobs
from biofw.engine.job_notes import describe_job, notes_on
from biofw.engine.look_up import looked_up
from biofw.engine.plan import Job, Plan
from biofw.engine.score.compared_samples import compared_samples
from biofw.engine.score.fold_set import Sets
from biofw.engine.score.sample_quality import sample_quality, with_quality
from biofw.engine.score.scorers import FoldScorers
from biofw.engine.score.scoring import Scored, Scoring
from biofw.engine.score.shared_branches import SharedBranches
from biofw.engine.score.strays import MOST_SYSTEMS, strays
from biofw.engine.settings import Settings
from biofw.metrics.summary import Outcome, development_thresholds
from biofw.protocols.protocol import Protocol
from biofw.systems.system_tree import Chain
from biofw.trials.tally import Tally


@dataclass
class ProtocolFacts:
    """What a run finds out about the protocol itself. It is complete once the last job has been yielded."""

    notes: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each baseline that does not suit the protocol, by its name."""
    fingerprints: dict[str, str] = field(default_factory=dict)
    """A digest of the data that was read, for each channel and role."""
    readers: set[str] = field(default_factory=set)


def run_protocol(
    protocol: Protocol, jobs: list[Job], settings: Settings, facts: ProtocolFacts
) -> Iterator[tuple[Job, Outcome]]:
    """Yield each job with its outcome as soon as it is known, so that only a few tallies are ever in memory.

    A degraded job must come after its system's plain one. `facts` is filled in on the way.
    """
    # Plan: refuse what cannot run, and try every step on one sample, before any long work.
    facts.notes += check_subjects(protocol, settings)
    sample_quality(protocol.samples, settings.quality)
    protocol, jobs = looked_up(protocol, jobs)
    plan = Plan.of(protocol, jobs, settings, facts.skipped)
    extraction = Extraction(protocol.samples, plan.dry_runner, settings, readers=facts.readers)
    features: dict[Chain, Features] = {}
    developments: dict[str, Tally] = {}
    shared = SharedBranches(jobs)

    for number, (batch, chains) in enumerate(plan.batches()):
        # Read, preprocess and extract. The first pass reads every file that any job needs.
        features = {chain: features[chain] for chain in chains if chain in features}
        missing = {chain: plan.wanted[chain] for chain in chains if chain not in features}
        features |= extraction.run(missing, {} if number else plan.read)

        # Check all the files before any scoring: unreadable ones, copies, and the scale of grey levels.
        if not number:
            protocol, notes = check_files(protocol, extraction, plan)
            facts.notes += notes + check_grey_levels(extraction, plan)
            facts.fingerprints = data_fingerprints(plan.needs, extraction.readings, plan.read)
            sets = Sets.of(protocol, settings.by)

        # Fit projectors, matchers and fusers on each fold's training samples, project, and enrol.
        for job, scorers in fit_jobs(batch, sets.folds, features, plan, settings):
            # Match, fuse and tally.
            with plan.attempting(job), one_blas_thread():
                tally, scores = _score(job, scorers, sets, settings, developments, shared)
                tally = with_quality(tally, protocol.samples, sets.evaluation.folds, settings.quality)
                info = describe_job(job, plan, extraction, tested := scorers[: len(protocol.folds)])
                ranks_only, notes = plan.needs.ranks_only(job.system), notes_on(job, plan, extraction, info)
                behind = {} if job.degradation else compared_samples(job.system, tally, sets[0], scorers)
                if behind and protocol.kind != "pairs" and job in jobs[:MOST_SYSTEMS]:
                    info["strays"] = strays(job.system, protocol.samples, tested, settings.workers)
            shared.finish(job)
            if not plan.skips(job):
                development = developments.get(job.name)
                yield job, Outcome(info, tally, development, ranks_only, scores, notes, compared=behind)


def _score(
    job: Job,
    scorers: Sequence[FoldScorers],
    sets: Sets,
    settings: Settings,
    developments: dict[str, Tally],
    shared: SharedBranches,
) -> Scored:
    """Score the development set first, into `developments`, and then the evaluation set at its thresholds."""
    count = len(sets.evaluation.folds)
    if sets.development and not job.degradation:
        shelves = shared.shelves(job, sets.development)
        scoring = Scoring(sets.development, scorers[count:], settings, job.label, shelves=shelves)
        developments[job.name] = scoring.run()[0]
    pinned = development_thresholds(developments[job.name], settings.fmrs) if sets.development else []
    keep = False if job.degradation else settings.save_scores or None
    shelves = shared.shelves(job, sets.evaluation)
    return Scoring(sets.evaluation, scorers[:count], settings, job.label, pinned, keep, shelves).run()
