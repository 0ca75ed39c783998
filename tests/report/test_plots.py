from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.stats import norm

from biofw.report.benchmarks import benchmarks
from biofw.report.page import plots_by_topic
from biofw.report.plots import axes, curve_plots
from biofw.report.plots.plot import NEUTRAL, styles
from tests.outcomes import summarise
from tests.tallies import tally_scores

SCALES = {
    "roc": lambda fmr, fnmr: (np.log10(100 * fmr), 100 * (1 - fnmr)),
    "det": lambda fmr, fnmr: (norm.ppf(fmr), norm.ppf(fnmr)),
}


def plotted(genuine, impostor, direction="similarity"):
    tally = tally_scores(np.array(genuine, float), np.array(impostor, float))
    return curve_plots.Plotted({"name": "system", "direction": direction, **summarise(tally)}, tally, NEUTRAL)


def in_plot_widths(plot, x, y):
    return np.column_stack(
        [(np.array(at) - axis.low) / (axis.high - axis.low) for at, axis in ((x, plot.x), (y, plot.y))]
    )


def along_segments(points, steps):
    return np.linspace(points[:-1], points[1:], steps).reshape(-1, 2)


@pytest.mark.parametrize("decimals", [8, 0], ids=["distinct scores", "tied scores"])
def test_thinning_does_not_visibly_move_a_curve(decimals):
    rng = np.random.default_rng(0)
    system = plotted(rng.normal(3, 1, 20_000).round(decimals), rng.normal(0, 1, 200_000).round(decimals))
    exact = along_segments(np.column_stack(system.roc.curve()[:2]), 2 if decimals else 2000)
    for plot in curve_plots.verification([system]):
        (series,) = plot.series
        assert len(series.x) <= 2 * (axes.STEPS + 1)
        with np.errstate(divide="ignore"):
            true = in_plot_widths(plot, *SCALES[plot.name](*exact.T))
        visible = true[((true >= 0) & (true <= 1)).all(axis=1)]
        drawn = along_segments(in_plot_widths(plot, series.x, series.y), 300)
        assert len(visible) > 1000
        assert KDTree(drawn).query(visible)[0].max() < 1 / axes.STEPS


def test_hover_shows_true_operating_points_in_the_matchers_units():
    rng = np.random.default_rng(1)
    genuine, impostor = rng.normal(5, 1, 300), rng.normal(7, 1, 3000)
    plot, _ = curve_plots.verification([plotted(-genuine, -impostor, "distance")])
    readings = plot.series[0].readings
    accepts = np.array(readings["Threshold"])[:, None]
    assert readings["FMR (%)"] == pytest.approx(100 * (impostor <= accepts).mean(axis=1))
    assert readings["FNMR (%)"] == pytest.approx(100 * (genuine > accepts).mean(axis=1))


def test_distances_are_plotted_as_distances():
    rng = np.random.default_rng(2)
    plot = curve_plots.distribution(plotted(-rng.normal(5, 1, 900), -rng.normal(9, 1, 900), "distance"))
    means = {series.label: np.average(series.x, weights=series.y) for series in plot.series}
    assert means == pytest.approx({"genuine": 5, "impostor": 9}, abs=0.2)


@pytest.mark.parametrize(
    ("genuine", "impostor"),
    [
        ([1, 1], [1, 1]),
        ([2, 3], [0, 1]),
        ([0, 1], [2, 3]),
        ([1], [0]),
        ([np.inf, 1], [-np.inf, 2]),
        ([1e300, 1], [-1e300, 2]),
        ([3e-300, 2e-300], [1e-300, 2e-300]),
        ([1e9 + 0.002, 1e9 + 0.003], [1e9, 1e9 + 0.001]),
    ],
)
def test_extreme_scores_stay_within_the_axes(genuine, impostor):
    system = plotted(genuine, impostor)
    for plot in [*curve_plots.verification([system]), curve_plots.distribution(system)]:
        assert len({text for _, text in plot.x.ticks}) == len(plot.x.ticks) > 1
        for series in plot.series:
            assert (abs(in_plot_widths(plot, series.x, series.y) - 0.5) <= 0.5 + 1e-4).all()


def test_cmc_starts_at_rank_one(make_run):
    run = make_run()
    cmc = plots_by_topic(run, benchmarks(run.document)[0])["curves"][-1]
    expected = [100 * system["metrics"]["rank1"]["value"] for system in run.document["systems"]]
    assert [series.y[0] for series in cmc.series] == pytest.approx(expected)


def test_a_system_valid_only_for_ranks_gets_no_verification_curve(make_run):
    run = make_run(ranks_only=["fair"])
    topics = plots_by_topic(run, benchmarks(run.document)[0])
    shown = {plot.name: [series.label for series in plot.series] for plot in topics["curves"]}
    assert shown == {"roc": ["weak", "strong"], "det": ["weak", "strong"], "cmc": ["weak", "fair", "strong"]}
    assert [plot.system for plot in topics["scores"]] == ["weak", "strong"]


def test_a_system_keeps_its_look_where_another_is_missing(make_run):
    run = make_run(protocols=("first", "second"))
    systems, entries = list(run.document["systems"]), list(run.entries)
    del systems[3], entries[3]
    run = replace(run, document=run.document | {"systems": systems}, entries=entries)
    looks = {
        series.style
        for benchmark in benchmarks(run.document)
        for topic in plots_by_topic(run, benchmark).values()
        for plot in topic
        for series in plot.series
        if series.label == "strong"
    }
    assert len(looks) == 1


def test_many_systems_all_look_different():
    looks = styles(map(str, range(28))).values()
    assert len({(look.colour, look.dash) for look in looks}) == 28
    assert len({(look.colour, look.marker) for look in looks}) == 28
