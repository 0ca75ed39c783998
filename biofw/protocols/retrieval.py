"""Turns a search into retrieval, as in re-identification, where each gallery sample has a rank of its own."""

from collections.abc import Collection
from dataclasses import replace

from msgspec import structs

from biofw.data.text import normalise
from biofw.errors import InputError, unknown
from biofw.protocols.protocol import Fold, Protocol, Templates
from biofw.protocols.templates import describe_trial

CAMERA = "camera"
NO_COLUMN = "none"


def excluding_column(declared: str | None, columns: Collection[str], ranks_mates: bool) -> str | None:
    """Return the column in which a probe's mates must differ from it, given what `--exclude-same` says.

    The rule is part of the definition of mAP, so a metric that `ranks_mates` applies it to a column `camera`.
    """
    if declared is None:
        return CAMERA if ranks_mates and CAMERA in columns else None
    if (column := normalise(declared)) != NO_COLUMN and column not in columns:
        raise unknown("column for --exclude-same", declared, columns)
    return None if column == NO_COLUMN else column


def exclusion_note(column: str) -> str:
    """Say which trials the rule leaves out."""
    return (
        f"Mates with the probe's own {column} are left out, and a probe with no other mate has none. "
        f"--exclude-same {NO_COLUMN} keeps them."
    )


def for_retrieval(protocol: Protocol, exclude_same: str | None, ranks_mates: bool) -> Protocol:
    """Return the protocol with its rule on mates settled.

    With such a rule, or a metric that `ranks_mates`, gallery samples stand alone unless they have templates.
    """
    spec, samples = protocol.spec, protocol.samples
    is_search = protocol.kind == "search"
    column = excluding_column(
        exclude_same or spec.trials.exclude_same, samples.metadata, ranks_mates and is_search
    )
    if column and not is_search:
        raise InputError(f"--exclude-same is for searches of a gallery, and {protocol.name} compares pairs.")
    spec = structs.replace(spec, trials=structs.replace(spec.trials, exclude_same=column))
    notes = [*protocol.notes, *([exclusion_note(column)] if column else [])]
    protocol = replace(protocol, spec=spec, notes=notes)
    if (
        not (is_search and (column or ranks_mates))
        or spec.templates.gallery
        or "template" in samples.metadata
    ):
        return protocol

    def by_sample(fold: Fold) -> Fold:
        return replace(fold, gallery=Templates.single(fold.gallery.rows))

    folds, development = [*map(by_sample, protocol.folds)], [*map(by_sample, protocol.development)]
    unit = describe_trial(samples, folds[0].gallery, folds[0].probes, spec.templates, protocol.kind)
    return replace(protocol, folds=folds, development=development, unit=unit)
