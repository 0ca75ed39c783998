import pytest
from scipy import stats

from biofw.metrics.intervals import critical_value, two_sided_p


@pytest.mark.parametrize("degrees", [1, 2, 5, 29, 255, 1000])
def test_agrees_with_scipy(degrees):
    for t in (0, 1e-9, -0.3, 1, 1.7, 2.5, 8, 30):
        assert two_sided_p(t, degrees) == pytest.approx(2 * stats.t.sf(abs(t), degrees), rel=1e-8)
    for alpha in (0.05, 1e-3, 1e-7):
        assert critical_value(alpha, degrees) == pytest.approx(stats.t.isf(alpha / 2, degrees), rel=1e-7)
