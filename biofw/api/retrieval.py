"""`biofw.measure_ranks`, which takes a matrix of scores as re-identification code has it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from biofw.api.arguments import RETRIEVAL_METRICS, as_list, metric_lines, parse_metrics
from biofw.arrays import Floats, equal_pairs
from biofw.components.registry import Registry
from biofw.data.matrices import bands, scores_at
from biofw.data.tables import Table
from biofw.data.text import Names, shared_codes
from biofw.errors import InputError
from biofw.files import PathLike
from biofw.metrics.estimates import Metrics
from biofw.metrics.intervals import estimates
from biofw.metrics.mean_metrics import mate_ranks, of_ranks
from biofw.metrics.variance import Statistics, proportion
from biofw.trials.mate_ranks import Mates
from biofw.trials.sources import Sources
from biofw.trials.tally import TrialIndex, Trials


def measure_ranks(
    scores: Any,
    probe_subjects: Any,
    gallery_subjects: Any,
    *,
    probe_cameras: Any = None,
    gallery_cameras: Any = None,
    distance: bool = False,
    metric: Any = RETRIEVAL_METRICS,
    plugins: PathLike | Iterable[PathLike] = (),
) -> Metrics:
    """Return rank-1, mAP and mINP of a matrix, each with its interval by subject.

    It reads a few rows at a time and sorts none, so the matrix may be mapped from a file of any size.

    scores: (probes, gallery). NaN is a failure.
    probe_subjects, gallery_subjects: the subject of each row, and of each column.
    probe_cameras, gallery_cameras: if given, mates from the probe's own camera are left out.
    distance: whether lower scores mean more alike.
    metric, plugins: as in `evaluate`, for metrics of the ranks.
    """
    metrics = parse_metrics(metric_lines(metric), Registry.load(as_list(plugins)))
    if wrong := [key for key, it in metrics.items() if not it.traits.per_probe]:
        raise InputError(f"{wrong[0]} is no metric of the ranks. biofw.measure gives it.")
    matrix, sides = np.asarray(scores), _sides("subjects", probe_subjects, gallery_subjects)
    if matrix.shape != (shape := tuple(map(len, sides))) or matrix.dtype.kind not in "iuf":
        raise InputError(
            f"The scores must be numbers of shape {shape}, not {matrix.dtype} of {matrix.shape}."
        )
    subjects, (probed, enrolled) = shared_codes(*sides)
    names = [[*map(str, range(count))] for count in shape]
    index = TrialIndex(subjects, names[0], probed, np.zeros_like(probed), names[1], enrolled)

    def alike(some: Floats) -> Floats:
        return -some if distance else some

    genuine = Trials(*(cells := equal_pairs(probed, enrolled)), alike(scores_at(matrix, *cells)))
    if probe_cameras is not None or gallery_cameras is not None:
        cameras = _sides("cameras", probe_cameras, gallery_cameras)
        if tuple(map(len, cameras)) != shape:
            raise InputError(f"Give a camera for each of the {shape[0]:,} probes and {shape[1]:,} templates.")
        genuine = genuine.select(Sources.of(*cameras).kept(index, genuine))
    if not len(genuine.score):
        raise InputError("No probe has a mate in the gallery. A subject must have one name on both sides.")
    mates, rivals = Mates.of(genuine, shape[0]), np.zeros(len(genuine.score), np.int64)
    for rows, columns, band in bands(matrix):
        own = mates.select(rows)
        rivals[own.order] += own.rivals_in_block(alike(band), probed[rows], enrolled[columns])
    probes, ranks = mate_ranks(genuine, rivals)
    figures: Statistics = {"rank1": proportion(index, ranks.values[ranks.offsets[:-1]] == 1, probed[probes])}
    return estimates(figures | {key: of_ranks(it, index, probes, ranks) for key, it in metrics.items()})


def _sides(what: str, of_probes: Any, of_gallery: Any) -> list[Names]:
    if of_probes is None or of_gallery is None:
        raise InputError(f"Give both probe_{what} and gallery_{what}.")
    given = {f"probe_{what}": of_probes, f"gallery_{what}": of_gallery}
    return [Table.from_memory({name: cells}, name).names(name) for name, cells in given.items()]
