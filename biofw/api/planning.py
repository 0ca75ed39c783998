"""`biofw.plan`, which sizes a study from a pilot run."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any, cast

from rich.console import RenderableType

from biofw.api.result import Result, as_text, load
from biofw.errors import InputError, unknown
from biofw.files import PathLike
from biofw.metrics.attacks import attack_rates
from biofw.metrics.catalogue import PERCENT, is_built_in
from biofw.metrics.counts import failure_rates, has_failures
from biofw.metrics.estimates import fair_metrics
from biofw.metrics.gallery_size import by_gallery_size
from biofw.metrics.intervals import estimate, estimates, own_units
from biofw.metrics.planning import Subjects, for_difference, for_precision
from biofw.metrics.summary import Outcome, built_in_statistics, in_shared_clusters
from biofw.metrics.variance import Statistic, Statistics
from biofw.report.benchmarks import Benchmark, benchmarks, measured
from biofw.report.plans import GallerySize, PlanDocument, SampleSize, render_plan
from biofw.runs.document import json_ready


@dataclass(frozen=True, repr=False)
class StudyPlan:
    """Prints as the command's tables. `document["sample_sizes"][0]["high"]` is a safe number of subjects."""

    document: PlanDocument
    """What `biofw plan --json` prints."""

    def to_json(self) -> str:
        """Return the document as text."""
        return json.dumps(json_ready(self.document), indent=2, allow_nan=False) + "\n"

    def __rich__(self) -> RenderableType:
        return render_plan(self.document)

    def __repr__(self) -> str:
        return as_text(self)


def plan(
    run: Result | PathLike,
    *,
    metric: str | None = None,
    within: float | None = None,
    difference: float | None = None,
) -> StudyPlan:
    """Return how many subjects a study like this pilot needs, and how searches fare in smaller galleries.

    run: the pilot, as a `Result` or a run folder.
    metric: a key of the run's figures, such as "eer" or "fnmr@fmr=0.01". By default, the leading one.
    within: half the width that the 95% interval is to have: in points for a rate, else in the metric's unit.
    difference: the difference between two of the run's systems that is to be found, in the same unit.
    """
    for name, amount in {"--within": within, "--difference": difference}.items():
        if amount is not None and not (isinstance(amount, Real) and isfinite(amount) and amount > 0):
            raise InputError(f"{name} is a number of points above 0, such as 0.5, and not {amount!r}.")
    pilot = (run if isinstance(run, Result) else load(run)).run
    entries = {(it.info["protocol"], it.info["name"]): it for it in pilot.entries}
    parts = [part for part in benchmarks(pilot.document) if part.contenders]
    known = [key for part in parts for key in _keys(part)]
    if metric is not None and metric not in known:
        raise unknown("metric of this run", metric, known)
    document = PlanDocument(sample_sizes=[], gallery_sizes=[], metrics=pilot.document.get("metrics", {}))
    for part in (part for part in parts if metric is None or metric in _keys(part)):
        key, rivals = (
            metric or part.leading_metric,
            [entries[it["protocol"], it["name"]] for it in part.contenders],
        )
        if within or difference:
            document["sample_sizes"] += _sample_sizes(
                part, key, rivals, pilot.document["fmrs"], within, difference
            )
        if not (within or difference) or key.startswith(("rank1", "fnir")):
            document["gallery_sizes"] += [row for entry in rivals for row in _gallery_sizes(entry)]
    if difference and not any(len(row["systems"]) == 2 for row in document["sample_sizes"]):
        raise InputError(
            f"--difference needs a paired test on {metric or 'a figure'}, and this run has none."
        )
    if not document["sample_sizes"] and not document["gallery_sizes"]:
        raise InputError("Say what to plan for: --within POINTS, or --difference POINTS between two systems.")
    return StudyPlan(document)


def _keys(part: Benchmark) -> list[str]:
    attacks = (system.get("all_attacks", {}).get("worst", {}) for system in part.contenders)
    keys = measured([*map(fair_metrics, part.contenders), *attacks])
    return keys + ["iapar_pooled"] * ("iapar" in keys)


def _sample_sizes(
    part: Benchmark,
    key: str,
    rivals: Sequence[Outcome],
    fmrs: Sequence[float],
    within: float | None,
    difference: float | None,
) -> Iterator[SampleSize]:
    factor = 0.01 if part.catalogue[key]["unit"] == PERCENT else 1
    figures = {one.info["name"]: _statistics(one, key, fmrs) for one in rivals}
    pilots = {name: it for name, found in figures.items() if isinstance(it := found.get(key), Statistic)}

    def row(names: list[str], aim: Any, found: Subjects | str) -> SampleSize:
        jackknife = pilots[names[0]].jackknife
        about = {"protocol": part.protocol["name"], "systems": names, "metric": key, **aim}
        about |= {"unit": "trials" if jackknife.anonymous else "subjects", "pilot": jackknife.subjects}
        return cast(SampleSize, about | ({"reason": found} if isinstance(found, str) else found._asdict()))

    for name, pilot in pilots.items() if within else ():
        like = None if is_built_in(key) or isinstance(eer := figures[name].get("eer", ""), str) else eer
        found = for_precision(pilot, factor * (within or 0), like)
        yield row([name], {"within": within, "estimate": estimate(pilot)}, found)
    tests, by_name = (
        len({pair["metric"] for pair in part.comparisons}),
        dict(zip(figures, rivals, strict=True)),
    )
    for pair in (pair for pair in part.comparisons if difference and pair["metric"] == key):
        both = in_shared_clusters([by_name[pair["a"]], by_name[pair["b"]]])
        first, second = (cast(Statistic, _statistics(one, key, fmrs)[key]) for one in both)
        found = for_difference(first, second, factor * (difference or 0), tests)
        yield row([pair["a"], pair["b"]], {"difference": difference}, found)


def _statistics(entry: Outcome, key: str, fmrs: Sequence[float]) -> Statistics:
    """The statistics behind a system's figures, as systems are compared on them."""
    _, is_given, value = key.partition("@threshold=")
    chosen = (
        {is_given + value: own_units(float(value), entry.distance)} if is_given and is_built_in(key) else {}
    )
    found = built_in_statistics(entry, fmrs, chosen, generalised=has_failures(entry.tally))
    if entry.tally.attacks is not None:
        plain = built_in_statistics(entry, fmrs, chosen, generalised=False)
        together = attack_rates(entry.tally, plain)[1]
        found = together["worst"] | {"iapar_pooled": together["pooled"].get("iapar", "")} | found
    return failure_rates(entry.tally) | found | entry.measured.fair


def _gallery_sizes(entry: Outcome) -> Iterator[GallerySize]:
    for size, figures in by_gallery_size(entry.tally, entry.scores, bool(entry.ranks_only)).items():
        names = entry.info["protocol"], entry.info["name"]
        yield GallerySize(protocol=names[0], system=names[1], size=size, metrics=estimates(figures))
