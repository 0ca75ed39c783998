"""The stage that checks a protocol's files before any scoring, and reports every fault at once."""

from collections.abc import Mapping
from functools import reduce
from itertools import product

import numpy as np

from biofw.arrays import Array, Bools
from biofw.data.conform import Scale
from biofw.data.text import text_hashes
from biofw.engine.cache.keys import CacheKeys, digest
from biofw.engine.cache.store import Cache, CacheWriter
from biofw.engine.executors.workers import Workers
from biofw.engine.extract.dry_run import DryRunner
from biofw.engine.extract.extraction import Extraction
from biofw.engine.look_up import identities, is_output
from biofw.engine.plan import Needs, Plan
from biofw.engine.settings import Settings
from biofw.errors import InputError, bullets
from biofw.protocols.leaks import Findings, picture_leaks, subject_leaks
from biofw.protocols.protocol import Protocol
from biofw.systems.system_tree import branches

DARKEST, BRIGHTEST = 64, 383
"""Where the brightest pixel of all the pictures of one type must lie, for white to be taken as 255."""

_PROBLEMS_SHOWN = 100


def check_protocol(protocol: Protocol, jobs: int | None = None) -> Findings:
    """Read every file of every known channel, score nothing, and return all that is wrong or worth a note."""
    samples, needs = protocol.samples, Needs(protocol)
    used = np.logical_or.reduce(list(needs.roles.values()))
    settings = Settings(0, Workers(jobs), CacheWriter(Cache.open(False)), CacheKeys(False))
    extraction = Extraction(samples, DryRunner(samples, used, 0), settings)
    extraction.run({}, {name: used & store.present() for name, store in samples.channels.items()})
    findings = Findings(_unreadable_files(extraction) + _without_files(needs)) + subject_leaks(protocol)
    for channel, readings in extraction.readings.items():
        found = picture_leaks(protocol, {channel: readings["digest"]}, [(channel, channel)])[1]
        # Probes often list their subject's enrolled scan, which only a system that probes with it would leak.
        if samples.channels[channel].channel.kind == "range" and found.problems and len(samples.channels) > 1:
            note = f"Probes repeat enrolled pictures in {channel!r}, so no system may probe with it."
            found = Findings(notes=[note])
        problem, _ = _off_the_scale(extraction, channel, needs)
        findings += found + Findings(notes=[problem] if problem else [])
    return findings


def check_subjects(protocol: Protocol, settings: Settings) -> list[str]:
    """Raise `InputError` if a test subject is trained on, and otherwise return any notes on the subjects."""
    if (leaks := subject_leaks(protocol)).problems:  # the files are read too, to report all faults at once
        return _admit(protocol, check_protocol(protocol, settings.workers.jobs))
    return leaks.notes


def check_files(protocol: Protocol, extraction: Extraction, plan: Plan) -> tuple[Protocol, list[str]]:
    """Raise `InputError` if a file that was read is unreadable, or a leak.

    Otherwise return the protocol, which may have lost some copied probes, and any notes.
    """
    sides = {(one.gallery.channel, one.probe.channel) for job, _ in plan.jobs for one in branches(job.system)}
    stores, found = protocol.samples.channels, extraction.readings
    digests = {name: identities(stores[name], readings["digest"]) for name, readings in found.items()}
    protocol, findings = picture_leaks(protocol, digests, sorted(sides))
    if (unreadable := _unreadable_files(extraction)) and extraction.settings.keep_going:
        findings.notes.append(f"Unreadable files count as failures to acquire: {len(unreadable)}.")
    elif unreadable:
        remedy = "With --keep-going, unreadable files count as failures to acquire."
        if not any(map(np.any, digests.values())):
            remedy = "None of the files could be read. Name their folder with --data DIR."
        findings = Findings(unreadable, remedies=[remedy]) + findings
    return protocol, _admit(protocol, findings)


def check_grey_levels(extraction: Extraction, plan: Plan) -> list[str]:
    """Refuse each job whose figures would be wrong because white is not 255, and return any notes on that.

    They are wrong if it has a step that declares `needs_white`, or if other pictures do run to 255.
    """
    found = {channel: _off_the_scale(extraction, channel, plan.needs) for channel in extraction.readings}
    for job, chains in plan.jobs:
        for chain in chains:
            problem, is_mixed = found[chain.channel]
            needing = next((step.name for step in chain.steps if step.traits.needs_white), None)
            if problem and (is_mixed or needing):
                but = "its pictures are on two scales" if is_mixed else f"{needing} needs white to be 255"
                with plan.attempting(job):
                    raise InputError(f"{but}. {problem}")
    deep = [name for name, it in extraction.readings.items() if (it["scale"] == Scale.OF_THE_FILE).any()]
    return [problem for channel in deep if (problem := found[channel][0])]


def data_fingerprints(
    needs: Needs, readings: Mapping[str, Array], read: Mapping[str, Bools]
) -> dict[str, str]:
    """Return a digest for each channel and role that was read in full, whichever systems read it.

    Embeddings are a system's output, so only the names and subjects of their samples count.
    """
    samples, fingerprints = needs.protocol.samples, {}
    for (channel, found), (role, members) in product(readings.items(), needs.roles.items()):
        if not ((rows := members & needs.present(channel)).any() and read[channel][rows].all()):
            continue
        if is_output(samples.channels[channel]):
            subjects = text_hashes(samples.subject_names)[samples.subject_numbers]
            what, digests = "embedded samples", samples.name_hashes * np.uint64(3) + subjects
        else:
            what, digests = channel, found["digest"]
        fingerprints[f"{what} of {role}"] = str(digest(np.sort(digests[rows]).tobytes()))
    return fingerprints


def _off_the_scale(extraction: Extraction, channel: str, needs: Needs) -> tuple[str | None, bool]:
    """Say which of a channel's pictures do not seem to run from 0 to 255, and whether any others do."""
    readings = extraction.readings[channel]
    unknown = readings["scale"] == Scale.UNKNOWN
    sides = needs.roles["gallery"], needs.roles["probe"]
    gallery, probe = (readings["brightest"][unknown & side].max(initial=0) for side in sides)
    if 0 < min(gallery, probe) * DARKEST < max(gallery, probe):
        reaches = f"In {channel!r}, the gallery reaches {gallery:.4g}, but the probes reach {probe:.4g}."
        advice = f"Save both on one scale, or declare --white {max(gallery, probe):.4g} if they are."
        return f"{reaches} {advice}", True
    kinds = {Scale.OF_THE_FILE: "of more than 8 bits", Scale.UNKNOWN: "whose type has no white"}
    rows = {scale: np.flatnonzero(readings["scale"] == scale) for scale in kinds}
    peaks = {scale: readings["brightest"][found].max() for scale, found in rows.items() if len(found)}
    off = [scale for scale, peak in peaks.items() if not DARKEST < peak <= BRIGHTEST]
    if not off:
        return None, False
    example = extraction.samples.names[rows[off[0]][0]]
    problem = (
        f"In {channel!r}, the pictures {kinds[off[0]]}, such as {example}, reach {peaks[off[0]]:.4g} on the "
        "scale from 0 to 255. Declare the stored value of white with --white (white= in Python, or under "
        "[channels.NAME]): 1 for floats from 0 to 1, 4095 for 12 bits, or 255 to keep the values."
    )
    return problem, len(off) < len(peaks) or bool((readings["scale"] == Scale.KNOWN).any())


def _admit(protocol: Protocol, findings: Findings) -> list[str]:
    if problems := bullets(findings.problems, _PROBLEMS_SHOWN):
        lines = [f"The protocol {protocol.name} cannot run:{problems}", *findings.remedies]
        raise InputError("\n".join(lines))
    return findings.notes


def _without_files(needs: Needs) -> list[str]:
    samples = needs.protocol.samples
    sides = [side for fold in needs.protocol.scored_folds for side in (fold.gallery, fold.probes)]
    lacking = [needs.lacking(channel, sides) for channel in samples.channels]
    rows = np.unique(reduce(np.intersect1d, lacking)) if lacking else ()
    return [f"{samples.describe(row)} names no file." for row in rows]


def _unreadable_files(extraction: Extraction) -> list[str]:
    samples = extraction.samples
    return [
        cause if samples.lines is None else f"{samples.origin}, row {samples.lines[row]}: {cause}"
        for (row, _), cause in sorted(extraction.unreadable.items())
    ]
