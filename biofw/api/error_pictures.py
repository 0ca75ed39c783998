"""Thumbnails of the samples in the worst errors. They are personal data, so they are made only on request."""

import io
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from biofw.arrays import Array
from biofw.engine.score.fold_set import template_names
from biofw.errors import AcquisitionError, InputError
from biofw.metrics.summary import Outcome
from biofw.protocols.protocol import Protocol

_LARGEST_SIDE = 112


def error_pictures(protocol: Protocol, entries: Sequence[Outcome]) -> dict[str, bytes]:
    """Return a PNG thumbnail of each sample in any system's worst errors, by the sample's name."""
    names: set[str] = set()
    for tally in (entry.tally for entry in entries):
        for trials in (tally.false_matches, tally.misses):
            names |= {tally.index.probes[probe] for probe in trials.probe}
            names |= {tally.index.templates[template] for template in trials.template}
    samples = protocol.samples
    rows = {
        name: row
        for fold in protocol.folds
        for side in (fold.probes, fold.gallery)
        for name, row in zip(template_names(samples, side), side.first_rows.tolist(), strict=True)
        if name in names
    }
    pictures: dict[str, bytes] = {}
    for store in samples.channels.values():
        present = store.present()
        for name, row in rows.items():
            with suppress(InputError, AcquisitionError):  # an unreadable file is among the failures
                is_wanted = name not in pictures and present[row]
                if is_wanted and (image := store.fetch(row).decode().array).ndim == 2 and image.size:
                    pictures[name] = _thumbnail(image)
    return pictures


def _thumbnail(image: Array) -> bytes:
    from PIL import Image

    known = np.isfinite(image)
    low, high = (image[known].min(), image[known].max()) if known.any() else (0, 0)
    levels = np.where(known, image.astype(float) - low, 0) * (255 / (float(high) - float(low) or 1))
    picture = Image.fromarray(levels.round().astype(np.uint8))
    picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    picture.save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()
