"""95% intervals that allow for the trials of one subject being alike.

Student's t is computed here, since importing scipy's would take longer than all of a run's statistics.
"""

from collections.abc import Mapping
from functools import lru_cache
from math import copysign, exp, inf, isfinite, lgamma, log, log1p, pi, sqrt

from biofw.metrics.estimates import Estimate, Metrics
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
    if figure.by_species:
        result |= _of_the_worst(figure.by_species)
    if figure.count is not None and figure.total is not None:
        result["count"], result["total"] = figure.count, figure.total
    if figure.threshold is not None and abs(figure.threshold) < float("inf"):
        result["threshold"] = own_units(figure.threshold, distance)
    return result


def own_units(score: float, distance: bool) -> float:
    """Turn a tally's score into the one that its matcher gave, or the other way round."""
    return 0.0 - score if distance else 0.0 + score  # never -0.0


def interval(value: float, jackknife: JackknifeVariance, alpha: float = ALPHA) -> tuple[float, float]:
    """Return Wilson's interval, for as many independent trials as would vary as these subjects do."""
    if value > 0.5:
        low, high = interval(1 - value, jackknife, alpha)
        return min(1 - high, value), max(1 - low, value)
    if jackknife.subjects < FEW_SUBJECTS:
        return _wilson(value, jackknife.subjects, jackknife.subjects, critical_value(alpha, _MOST_DEGREES))
    # A design effect is how many trials are worth one independent trial.
    measured = assumed = sqrt(max(jackknife.trials / jackknife.subjects, 1) * sqrt(jackknife.grain))
    if value and jackknife.variance:
        measured = jackknife.variance * jackknife.trials / (value * (1 - value))
    # Few errors may only mean that the hardest subjects were not drawn, so one more error is assumed.
    errors = value * jackknife.trials / measured
    cautious = max(measured, (errors * measured + assumed) / (errors + 1))
    t = critical_value(alpha, whole_degrees(jackknife.degrees))
    return _wilson(value, jackknife.trials / measured, jackknife.trials / cautious, t)


def _of_the_worst(rates: Mapping[str, Statistic]) -> Estimate:
    """Return the highest of some rates. Any that could be the highest may have come first by chance."""
    species = max(rates, key=lambda name: rates[name].value)
    worst = estimate(rates[species])
    if worst["low"] is not None:

        def bounds(chance_of_failing: float) -> list[tuple[float, float]]:
            return [interval(it.value, it.jackknife, 2 * chance_of_failing) for it in rates.values()]

        rivals = max(sum(high >= rates[species].value for _, high in bounds(ALPHA / 2)), 2)
        # If one rival is truly the worst, its two bounds share the 5%. If all are, their lower bounds do, and
        # the highest upper bound hardly ever fails.
        worst["low"] = max(low for low, _ in bounds(ALPHA / rivals))
        worst["high"] = max(high for _, high in bounds(ALPHA - ALPHA / rivals))
    return Estimate(value=worst["value"], low=worst["low"], high=worst["high"], species=species)


def _on_its_own_scale(value: float, jackknife: JackknifeVariance, scale: OwnScale) -> Estimate:
    """Return Student's interval, widened on the worse side for errors that were not seen."""
    if jackknife.subjects < FEW_SUBJECTS or not isfinite(jackknife.variance):
        why = f"this metric needs {FEW_SUBJECTS} subjects or more for one"
        why = why if jackknife.subjects < FEW_SUBJECTS else "it is not finite on similar scores"
        return Estimate(value=value, low=None, high=None, reason=f"no interval: {why}")
    margin = critical_value(ALPHA, whole_degrees(jackknife.degrees)) * sqrt(jackknife.variance)
    least, most = -inf if scale.least is None else scale.least, inf if scale.most is None else scale.most
    worse = copysign(1, scale.unseen)
    to_best, to_worst = (value - least, most - value) if worse > 0 else (most - value, value - least)
    better_end = value - worse * (_towards_a_limit(margin, to_best, to_worst) + max(-worse * scale.lean, 0))
    reach = _towards_a_limit(margin, to_worst, to_best) + max(worse * scale.lean, 0)
    low, high = sorted([better_end, value + worse * max(reach, abs(scale.unseen))])
    return Estimate(value=value, low=min(max(low, least), value), high=max(min(high, most), value))


def _towards_a_limit(margin: float, ahead: float, behind: float) -> float:
    """How far a bound reaches where the variance shrinks near the limits, as in Wilson's interval.

    The limits lie so far `ahead` and `behind`. Half of Wilson's correction is applied.
    """
    if min(ahead, behind) <= 0:
        return margin
    drift, curvature = margin**2 * (1 / ahead - 1 / behind) / 2, margin**2 / (ahead * behind)
    return (margin + (sqrt(drift**2 + margin**2 * (1 + curvature)) - drift) / (1 + curvature)) / 2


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


def two_sided_p(t: float, degrees: int) -> float:
    """Return the chance of a value at least as far from zero as `t`."""
    return exp(_log_tails(abs(t), degrees)) if t * t else 1.0


@lru_cache(maxsize=4096)
def critical_value(alpha: float, degrees: int) -> float:
    """Return the t whose two-sided p-value is `alpha`, by Newton's method on log t."""
    t = sqrt(-2 * log(alpha))
    for _ in range(100):
        log_tails = _log_tails(t, degrees)
        step = (log_tails - log(alpha)) / (2 * t * exp(_log_density(t, degrees) - log_tails))
        t *= exp(step)
        if abs(step) < 1e-9:
            break
    return t


def _log_density(t: float, degrees: int) -> float:
    scale = lgamma((degrees + 1) / 2) - lgamma(degrees / 2) - log(degrees * pi) / 2
    return scale - (degrees + 1) / 2 * log1p(t * t / degrees)


def _log_tails(t: float, degrees: int) -> float:
    """Together the two tails are the incomplete beta function I(x; a, 1/2)."""
    a, x = degrees / 2, degrees / (degrees + t * t)
    log_front = log(t) + _log_density(t, degrees)
    if x < (a + 1) / (a + 2.5):
        return log_front + log(_beta_fraction(a, 0.5, x) / a)
    return log1p(-2 * exp(log_front) * _beta_fraction(0.5, a, 1 - x))


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The incomplete beta function's continued fraction, by Lentz's method."""
    value, ahead, behind = 1.0, 1.0, 0.0
    for step in range(1, 10_000):
        m = step // 2
        term = x * (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) / ((a + step - 1) * (a + step))
        ahead, behind = 1 + term / ahead, 1 / (1 + term * behind)
        value *= ahead * behind
        if abs(ahead * behind - 1) < 1e-13:
            break
    return 1 / value
