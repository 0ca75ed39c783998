"""Makes all the plots of a run."""

from biofw.report.benchmarks import ABSENT, Benchmark
from biofw.report.plots import curve_plots, study_plots
from biofw.report.plots.plot import Plot, Style, styles
from biofw.runs.run import Run

Plots = dict[str, list[Plot]]
"""The plots of one protocol, by the section of the report that shows them."""


def system_styles(run: Run) -> dict[str, Style]:
    """Return each system's look by its name, so that it is the same on every protocol."""
    return styles(system["name"] for system in run.document["systems"])


def plots_by_topic(run: Run, benchmark: Benchmark) -> Plots:
    """Return the plots of one protocol of a run, by topic. A topic without data has an empty list."""
    looks = system_styles(run)
    plotted = [
        curve_plots.Plotted(system, entry.tally, looks[system["name"]])
        for system, entry in zip(run.document["systems"], run.entries, strict=True)
        if system["protocol"] == benchmark.protocol["name"]
    ]

    def having(metric: str) -> list[curve_plots.Plotted]:
        """A curve is only drawn where the metric that sums it up is valid."""
        return [one for one in plotted if one.system["metrics"].get(metric, ABSENT)["value"] is not None]

    return {
        "curves": [*curve_plots.verification(having("eer")), *curve_plots.identification(having("rank1"))],
        "scores": [curve_plots.distribution(system) for system in having("eer")],
        "groups": [*study_plots.groups(benchmark, looks)],
        "sweeps": [*study_plots.sweeps(benchmark, looks)],
        "robustness": [*study_plots.robustness(benchmark, looks)],
        "cost": [*study_plots.cost(benchmark, looks)],
    }
