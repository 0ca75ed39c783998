"""Student's t distribution. Importing scipy's would take longer than all of a run's statistics."""

from functools import lru_cache
from math import exp, lgamma, log, log1p, pi, sqrt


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
