"""`--fuse`: matches the trials of several score files, and adds the system that a fuser makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from biofw.api.scored_system import ScoredSystem
from biofw.arrays import Floats, Ints
from biofw.components.registry import Registry
from biofw.components.seeding import generators_restored
from biofw.components.traits import Step
from biofw.engine.fit.score_fusion import Branches, fuse_scores
from biofw.errors import InputError
from biofw.metrics.comparisons import is_sorted
from biofw.metrics.estimates import Comparison
from biofw.systems.syntax import build_call, read_line

CALIBRATION_METRICS = ("cllr", "min_cllr")
"""A fuser of one system can change little but its calibration, which these show."""


def parse_fuser(text: str, registry: Registry) -> Step:
    """Return the fuser that a text such as `"both = logistic"` calls for."""
    if (fuser := build_call(text, registry, "component")).kind != "fuser":
        known = ", ".join(registry.of_kind("fuser"))
        raise InputError(
            f"--fuse takes a fuser, and {fuser.name} is a {fuser.kind}. The fusers are: {known}."
        )
    return fuser


def fused_system(text: str, fuser: Step, systems: Sequence[ScoredSystem]) -> ScoredSystem:
    """Return the system that the fuser, which `text` calls for, makes of these."""
    first, others = systems[0], [it.development for it in systems if it.development]
    if 0 < len(others) < len(systems):
        raise InputError("To be fused, all the systems need a development set, or none.")
    with generators_restored():
        scores, fixing = fuse_scores(fuser, _matched(systems), _matched(others) if others else None)
    name = read_line(text).label or ("fused" if systems[1:] else "calibrated")
    where = "other trials" if first.rows.trials.index.anonymous else "other subjects"
    where = "the development set" if others else f"{where} than those that it scores"
    notes = [f"The fuser {fuser.name} was fitted on {where}."] * fuser.traits.learns
    fused = ScoredSystem(
        name, f"{fuser} of {', '.join(it.name for it in systems)}", first.rows, scores, False, notes
    )
    if fixing is not None:
        fused = replace(fused, development=replace(fused, rows=others[0].rows, scores=fixing))
    if fuser.traits.gallery_dependent:
        reason = f"{fuser.name} depends on the rest of the gallery, so only closed-set ranks are valid"
        fused = replace(fused, rows=replace(first.rows, attacks=None), ranks_only=reason)
    return replace(fused, fusion_of=len(systems))


def tests_of_calibration(tests: Sequence[Comparison], metrics: Mapping[str, Step]) -> list[Comparison]:
    """Return the tests that calibration can win. The others would show only the noise between its fits."""
    reading = {key for key, it in metrics.items() if it.traits.pointwise or it.traits.thresholds}
    return [test for test in tests if test["metric"] in reading]


def _matched(systems: Sequence[ScoredSystem]) -> Branches:
    """Every system's scores, in the order of the first one's rows."""
    first = systems[0]
    return Branches(np.stack([_in_order_of(first, it) for it in systems], dtype=np.float64), first.rows)


def _in_order_of(first: ScoredSystem, other: ScoredSystem) -> Floats:
    if other.rows is first.rows:
        return other.scores
    refusal = f"{first.origin} and {other.origin} cannot be fused"
    if len(first.scores) != len(other.scores):
        raise InputError(f"{refusal}: they have {len(first.scores):,} trials and {len(other.scores):,}.")
    if len(first.names) != len(other.names):
        raise InputError(f"{refusal}: they name their trials by different columns.")
    for ours, theirs in zip(first.names, other.names, strict=True):
        if ours.values != theirs.values:
            name = min(set(ours.values) ^ set(theirs.values))
            raise InputError(f"{refusal}: only one of them has {name[:80]!r}.")
    keys = _keys(first), _keys(other)
    orders = [np.lexsort(it) for it in keys]
    rising = keys[0][:, orders[0]]
    if not np.array_equal(rising, keys[1][:, orders[1]]):
        raise InputError(f"{refusal}: they pair or label the same samples differently.")
    if (rising[:, 1:] == rising[:, :-1]).all(axis=0).any():
        _require_one_order(first, other, np.array_equal(*keys), refusal)
    scores = np.empty_like(other.scores)
    scores[orders[0]] = other.scores[orders[1]]
    return scores


def _keys(system: ScoredSystem) -> Ints:
    """(parts, rows): each row's class, and its names."""
    return np.stack([system.classes, *(names.codes for names in system.names)])


def _require_one_order(first: ScoredSystem, other: ScoredSystem, alike: bool, refusal: str) -> None:
    """Where names repeat, only its place tells which trial a row is."""
    if not alike or is_sorted(first.genuine_scores) or is_sorted(other.genuine_scores):
        raise InputError(
            f"{refusal}: their names do not tell the trials apart, and their rows are sorted by score or in "
            "different orders. Name each trial's probe and gallery sample."
        )
