"""95% intervals that allow for the trials of one subject being alike."""

from math import hypot, inf, isfinite, sqrt

from biofw.metrics.estimates import Estimate, Metrics
from biofw.metrics.student import critical_value
from biofw.metrics.variance import JackknifeVariance, OwnScale, Statistic, Statistics

ALPHA = 0.05
FEW_SUBJECTS = 5
"""With fewer, how much subjects differ cannot be measured, so each one counts as a single trial."""

_MOST_DEGREES = 1000


def estimates(figures: Statistics, *, distance: bool = False) -> Metrics:
    """Return each statistic with its interval, under its key."""
    return {name: estimate(figure, distance=distance) for name, figure in figures.items()}


def estimate(figure: Statistic | str, *, distance: bool = False) -> Estimate:
    """Return a statistic with its interval, and with its threshold in the matcher's own units."""
    if isinstance(figure, str):
        return Estimate(value=None, low=None, high=None, reason=figure)
    result = Estimate(value=figure.value, low=None, high=None)
    if figure.scale is not None:
        result |= _on_its_own_scale(figure.value, figure.jackknife, figure.scale)
    elif figure.jackknife.subjects > 1 or figure.jackknife.anonymous:
        result["low"], result["high"] = interval(figure.value, figure.jackknife)
    else:
        result["reason"] = "no interval: the trials are of a single subject"
    if figure.count is not None and figure.total is not None:
        result["count"], result["total"] = figure.count, figure.total
    if figure.threshold is not None and abs(figure.threshold) < float("inf"):
        result["threshold"] = own_units(figure.threshold, distance)
    return result


def own_units(score: float, distance: bool) -> float:
    """Turn a tally's score into the one that its matcher gave, or the other way round."""
    return 0.0 - score if distance else score


def interval(value: float, jackknife: JackknifeVariance) -> tuple[float, float]:
    """Return Wilson's interval, for as many independent trials as would vary as these subjects do."""
    if value > 0.5:
        low, high = interval(1 - value, jackknife)
        return min(1 - high, value), max(1 - low, value)
    if jackknife.subjects < FEW_SUBJECTS:
        return _wilson(value, jackknife.subjects, jackknife.subjects, critical_value(ALPHA, _MOST_DEGREES))
    # A design effect is how many trials are worth one independent trial.
    measured = assumed = sqrt(max(jackknife.trials / jackknife.subjects, 1))
    if value and jackknife.variance:
        measured = jackknife.variance * jackknife.trials / (value * (1 - value))
    # Few errors may only mean that the hardest subjects were not drawn, so one more error is assumed.
    errors = value * jackknife.trials / measured
    cautious = max(measured, (errors * measured + assumed) / (errors + 1))
    t = critical_value(ALPHA, whole_degrees(jackknife.degrees))
    return _wilson(value, jackknife.trials / measured, jackknife.trials / cautious, t)


def _on_its_own_scale(value: float, jackknife: JackknifeVariance, scale: OwnScale) -> Estimate:
    """Return Student's interval, widened on the side to which two more errors and successes would pull it."""
    if jackknife.subjects < FEW_SUBJECTS:
        reason = f"no interval: this metric needs {FEW_SUBJECTS} subjects or more for one"
        return Estimate(value=value, low=None, high=None, reason=reason)
    if not isfinite(jackknife.variance):
        return Estimate(
            value=value, low=None, high=None, reason="no interval: it is not finite on similar scores"
        )
    margin = critical_value(ALPHA, whole_degrees(jackknife.degrees)) * sqrt(jackknife.variance)
    widened = hypot(margin, scale.pull) + abs(scale.pull)
    below, above = (margin, widened) if scale.pull > 0 else (widened, margin)
    low = max(value - below, -inf if scale.least is None else scale.least)
    high = min(value + above, inf if scale.most is None else scale.most)
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def whole_degrees(degrees: float) -> int:
    """Round degrees of freedom to the whole number that Student's t is looked up for."""
    return min(max(round(degrees), 1), _MOST_DEGREES)


def _wilson(value: float, trials: float, trials_above: float, t: float) -> tuple[float, float]:
    """With a continuity correction. The upper bound rests on `trials_above`."""
    half_an_error = 0.5 / trials
    low = 1 - _upper_bound(1 - value + half_an_error, trials, t)
    return low, _upper_bound(value + half_an_error, trials_above, t)


def _upper_bound(value: float, trials: float, t: float) -> float:
    if value >= 1:
        return 1.0
    pull = t * t / trials
    return min((value + pull / 2 + sqrt(pull * (value * (1 - value) + pull / 4))) / (1 + pull), 1.0)
