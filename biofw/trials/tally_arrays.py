"""A tally as plain arrays, to be saved; and a digest of its trials."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from typing import Any, get_args

import numpy as np
from xxhash import xxh3_128

from biofw.arrays import CACHED_ITEMS, Array, Ints
from biofw.data.text import text_hashes
from biofw.errors import InputError
from biofw.trials.bins import distinct
from biofw.trials.tally import Tally, TrialIndex, Trials

FORMAT_VERSION = 1

_STORED_AS = {"index": "cast"}
"""The fields whose keys in format 1 are not their names."""


def to_arrays(part: Tally | Trials) -> dict[str, Array]:
    """Return a tally, or some trials, as arrays of numbers, so that loading them never needs pickle."""
    return {"format": np.array(FORMAT_VERSION), **dict(_flatten(part, ""))}


def from_arrays(arrays: Mapping[str, Array], kind: type = Tally) -> Any:
    """Return what `to_arrays` made these arrays of."""
    if (version := int(arrays.get("format", 1))) != FORMAT_VERSION:
        raise InputError(f"This tally is in format {version}, and this biofw reads format {FORMAT_VERSION}.")
    return _build(kind, "", arrays)


def trial_keys(tallies: Sequence[Tally]) -> list[str]:
    """Return a key for each tally, which is equal for tallies of the same trials.

    Only score files have a listing. A run compares whole galleries, which leaves a file with its digest no
    choice of trials.
    """
    digests = list(map(trials_digest, tallies))
    listings = [None if tally.listing is None else int(tally.listing[0]) for tally in tallies]
    known = {digest: it for digest, it in zip(digests, listings, strict=True) if it is not None}
    both = zip(digests, listings, strict=True)
    return [f"{digest} {known.get(digest) if listing is None else listing}" for digest, listing in both]


def trials_digest(tally: Tally) -> str:
    """Return a digest of a tally's trials, whatever their scores, failures, groups and order."""
    index = tally.index
    subjects = text_hashes(index.subjects)
    probes = _combine(text_hashes(_without_groups(index)), subjects[index.probe_subject])
    templates = _combine(text_hashes(index.templates), subjects[index.template_subject])
    listed = tally.genuine if tally.pairs is None else tally.pairs.trials
    trials = _combine(probes[listed.probe], templates[listed.template])
    if tally.pairs is not None:
        position = np.arange(len(trials), dtype=np.uint64)
        trials = _by_fold(_combine(trials, position) if index.anonymous else trials, tally.pairs.fold)
    # Both sides as one set: of all pairs, a file does not list the last sample as a probe.
    samples = distinct(np.sort(np.concatenate([probes, templates])))
    digest = xxh3_128(np.array([trials.sum(), samples.sum(), len(tally.genuine.score)], "<u8").tobytes())
    digest.update(tally.impostors.by_cluster.sum(axis=(0, 2)).astype("<u8").tobytes())
    return digest.hexdigest()


def listing_of(probe: Ints, template: Ints) -> Ints:
    """Return `Tally.listing` for trials in any order, whose two sides are numbered by their names."""
    total = 0
    for start in range(0, len(probe), CACHED_ITEMS):
        first, second = (side[start : start + CACHED_ITEMS].astype(np.uint64) for side in (probe, template))
        pair = (first << np.uint64(32) | second) * np.uint64(0x9E3779B97F4A7C15)
        total += int(_combine(pair >> np.uint64(32), pair).sum())
    return np.array([total % 2**63])


def _without_groups(index: TrialIndex) -> Sequence[str]:
    """The probes' own names. Where their trials lie in several groups, each is followed by its group."""
    if not index.groups:
        return index.probes
    endings = [f" ({index.groups[group]})" for group in index.probe_group.tolist()]
    split = all(map(str.endswith, index.probes, endings))
    return list(map(str.removesuffix, index.probes, endings)) if split else index.probes


def _by_fold(trials: Array, fold: Ints) -> Array:
    """A hash for each fold, whatever its number."""
    sums = np.zeros(fold.max(initial=0) + 1, np.uint64)
    np.add.at(sums, fold, trials)
    return _combine(sums, sums)


def _flatten(part: Any, prefix: str) -> Iterator[tuple[str, Array]]:
    for field in fields(part):
        key, value = prefix + _STORED_AS.get(field.name, field.name), getattr(part, field.name)
        if isinstance(value, np.ndarray):
            # Counts and indices get the smallest signed type that holds them. None is below -1.
            is_whole = value.dtype.kind in "iu"
            yield key, value.astype(np.min_scalar_type(-1 - int(value.max(initial=0)))) if is_whole else value
        elif is_dataclass(value):
            yield from _flatten(value, f"{key}.") if field.name != "scored" else ()
        elif value is not None:
            yield key, np.frombuffer(json.dumps(value, default=list).encode(), np.uint8)


def _build(kind: Any, prefix: str, arrays: Mapping[str, Array]) -> Any:
    values = {}
    for field in fields(kind):
        key = prefix + _STORED_AS.get(field.name, field.name)
        if field.default is not MISSING and not any(name.startswith(key) for name in arrays):
            continue
        if part := next(filter(is_dataclass, (field.type, *get_args(field.type))), None):
            values[field.name] = _build(part, f"{key}.", arrays)
        elif arrays[key].dtype == np.uint8 and kind is not Trials:  # only JSON is unsigned
            values[field.name] = json.loads(arrays[key].tobytes())
        else:
            array = arrays[key]
            values[field.name] = array.astype(np.int64) if array.dtype.kind in "iu" else array
    return kind(**values)


def _combine(first: Array, second: Array) -> Array:
    """Not linear, so that a sum of these changes when two trials swap partners."""
    mixed: Array = (first * np.uint64(3) + second) * (second | np.uint64(1))
    mixed ^= mixed >> np.uint64(29)
    return mixed
