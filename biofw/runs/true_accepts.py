"""Adds TAR at FAR, which is 1 - FNMR at FMR in the words of face recognition's benchmarks."""

from collections.abc import Collection, Sequence

from biofw.metrics.catalogue import Catalogue, is_restated
from biofw.metrics.estimates import Estimate, Metrics
from biofw.runs.document import Document


def add_true_accepts(document: Document, fars: Sequence[float]) -> None:
    """Give each system a figure `tar@far=RATE` for each of these rates, from the lowest up."""
    for system in document["systems"]:
        for metrics in system["metrics"], system.get("generalised", {}):
            metrics |= _true_accepts(metrics, fars)


def true_accepts_of(metrics: Collection[str]) -> dict[str, str]:
    """Return the key of the TAR that restates each FNMR among these keys, where one does."""
    return {key: key.replace("fnmr@fmr", "tar@far") for key in metrics if is_restated(key, metrics)}


def leading_metric(metrics: Collection[str], catalogue: Catalogue) -> str:
    """Return the key that sums up a protocol. TAR at the first FAR takes the place of the EER."""
    leading = catalogue.leading(metrics)
    return next(iter(true_accepts_of(metrics).values()), leading) if leading == "eer" else leading


def _true_accepts(metrics: Metrics, fars: Sequence[float]) -> Metrics:
    targets = {key.partition("=")[2]: it for key, it in metrics.items() if key.startswith("fnmr@fmr=")}
    wanted = sorted((target for target in targets if float(target) in fars), key=float)
    return {f"tar@far={target}": _complement(targets[target]) for target in wanted}


def _complement(fnmr: Estimate) -> Estimate:
    value, high, low = (None if it is None else 1 - it for it in (fnmr["value"], fnmr["low"], fnmr["high"]))
    found = Estimate(value=value, low=low, high=high)
    if "count" in fnmr:
        found |= {"count": fnmr["total"] - fnmr["count"], "total": fnmr["total"]}
    if "reason" in fnmr:
        found["reason"] = fnmr["reason"]
    return found
