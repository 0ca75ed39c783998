"""Thumbnails of the samples in the worst errors. They are personal data, so they are made only on request."""

import io
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from biofw.data.conform import Sample
from biofw.engine.score.fold_set import template_names
from biofw.errors import AcquisitionError, InputError
from biofw.metrics.summary import Outcome
from biofw.protocols.protocol import Protocol
from biofw.report.tables.errors import picture_key

_LARGEST_SIDE = 192


def error_pictures(protocol: Protocol, entries: Sequence[Outcome]) -> dict[str, bytes]:
    """Return a PNG of each sample behind any system's worst errors, in the channel that was compared."""
    found = [it for entry in entries for compared in entry.compared.values() for it in compared]
    wanted = [(it["probe"], it["probe_channel"]) for it in found]
    wanted += [(it["template"], it["template_channel"]) for it in found]
    for stray in (stray for entry in entries for stray in entry.info.get("strays", [])):
        wanted += [(stray["sample"], stray["channel"]), (stray["nearest"], stray["nearest_channel"])]
    samples, names = protocol.samples, {name for name, _ in wanted}
    rows = {name: row for row, name in enumerate(samples.names) if name in names}
    for side in (side for fold in protocol.folds for side in (fold.probes, fold.gallery)):
        rows |= zip(template_names(samples, side), side.first_rows.tolist(), strict=True)
    present = {channel: store.present() for channel, store in samples.channels.items()}
    pictures: dict[str, bytes] = {}
    for name, channel in dict.fromkeys(wanted):
        with suppress(InputError, AcquisitionError):  # an unreadable file is among the failures
            if channel in present and present[channel][rows[name]]:
                sample = samples.channels[channel].fetch(rows[name]).decode()
                # A table of numbers, such as a signature's points, would only look like stripes.
                kind = samples.channels[channel].channel.kind or channel
                if sample.picture or (
                    kind in ("image", "range") and sample.array.ndim == 2 and sample.array.size
                ):
                    pictures[picture_key(name, channel)] = _thumbnail(sample)
    return pictures


def _thumbnail(sample: Sample) -> bytes:
    """Return a PNG, in colour if the sample is. Its levels are stretched, so that a dark one can be seen."""
    from PIL import Image

    image = sample.first_value(colour=bool(sample.picture and sample.picture.pixels.ndim == 3))
    known = np.isfinite(image)
    low, high = (image[known].min(), image[known].max()) if known.any() else (0, 0)
    levels = np.where(known, image.astype(float) - low, 0) * (255 / (float(high) - float(low) or 1))
    picture = Image.fromarray(levels.round().astype(np.uint8))
    picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    picture.save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()
