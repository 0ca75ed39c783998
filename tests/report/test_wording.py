from functools import partial

import pytest

from biofw.metrics.catalogue import Catalogue
from biofw.report.benchmarks import decimals_for


@pytest.mark.parametrize(
    ("metric", "label"),
    [
        ("rank1", "Rank-1"),
        ("accuracy", "Accuracy"),
        ("fnmr@fmr=1e-05", "FNMR at 0.001% FMR"),
        ("fnir@fpir=0.1", "FNIR at 10% FPIR"),
        ("hter@dev_fmr=0.01", "HTER at 1% FMR in development"),
        ("fmr@threshold=-0.008025", "FMR at threshold -0.008025"),
    ],
)
def test_metric_labels(metric, label):
    assert Catalogue().label(metric) == label


@pytest.mark.parametrize(
    ("value", "high", "shown"),
    [(0.851, 0.9, "85.1"), (0.9996, 1, "99.960"), (1e-7, 1e-6, "0.000010"), (0, 4e-4, "0.000")],
)
def test_no_rate_is_rounded_to_perfection(value, high, shown):
    decimals = partial(decimals_for, unit="%")([{"value": value, "low": 0, "high": high}])
    assert f"{100 * value:.{decimals}f}" == shown
