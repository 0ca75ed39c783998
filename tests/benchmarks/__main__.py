"""Times biofw and its peers in the same run, checks that they agree, and prints the ratios.

Peers come from the dependency group `peers`, and real faces from the folder in BIOFW_TEST_DATA. The exit
status is 1 if any result disagrees with its peer's, or a command fails.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tests.benchmarks import commands, faces, figures, kernels, options, traits
from tests.benchmarks.harness import Setting, UnavailableError

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(kernels.resize, kernels.lbp, kernels.chi_square, kernels.l1, kernels.correlation),
        *(kernels.dct, kernels.cca, kernels.roc),
        *(figures.costs, figures.retrieval),
        *(traits.dtw, traits.minutiae, traits.iris),
        *(commands.lfw, commands.yaleb, commands.metrics, commands.long_lists, commands.startup),
        *(commands.million, commands.jobs, commands.first_run),
        *(commands.report, options.folds, options.groups, options.no_cache, options.large_photographs),
        *(faces.photographs, faces.ijb),
    )
}


def show(timing):
    if timing is None:
        return ""
    scale, unit = next(
        (s, u) for s, u in [(1, "s"), (1e3, "ms"), (1e6, "us"), (1e9, "ns")] if timing.seconds * s >= 1
    )
    memory = f", {timing.peak_bytes / 1e6:.0f} MB" if timing.peak_bytes else ""
    return f"{timing.seconds * scale:.3g} {unit}{memory}"


def table(rows, quick):
    caption = "Some sizes are reduced, so targets are not judged." if quick else None
    grid = Table("Work", "biofw", "Peer", "Peer's", "Ratio", "Target", "Agree", caption=caption, box=None)
    for row in rows:
        targets = [text if quick else f"{text} {'met' if met else 'MISSED'}" for text, met in row.targets()]
        ratio = f"{row.ratio:.2f}x" if row.ratio else ""
        agree = "yes" if row.agree else "NO"
        grid.add_row(row.work, show(row.ours), row.peer, show(row.theirs), ratio, ", ".join(targets), agree)
    return grid


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--quick", action="store_true", help="reduce the long ones, to check that they work")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(
            f"no benchmark is called {', '.join(sorted(unknown))}; choose from {', '.join(BENCHMARKS)}"
        )
    rows, failed = [], False
    for name in arguments.names or BENCHMARKS:
        print(f"{name} ...", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                rows += BENCHMARKS[name](Setting(arguments.quick, Path(scratch)))
            except UnavailableError as reason:
                print(f"{name} is skipped: {reason}")
            except RuntimeError as error:  # a command failed, and the other rows are still wanted
                print(f"{name}: {error}")
                failed = True
    Console(width=None if sys.stdout.isatty() else 160).print(table(rows, arguments.quick))
    return 0 if all(row.agree for row in rows) and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
