"""The words and number formats that all outputs share."""

import math
import re
from collections.abc import Iterable, Sequence

from biofw.errors import counted
from biofw.metrics.types import Counts, Estimate
from biofw.results.document import ProtocolInfo

MOST_DECIMALS = 6


def metric_label(metric: str) -> str:
    """`fnmr@fmr=0.01` as "FNMR at 1% FMR"."""
    name, _, condition = metric.partition("@")
    if condition:
        return f"{metric_label(name)} at {condition_label(condition)}"
    if match := re.fullmatch(r"rank(\d+)", metric):
        return f"Rank-{match[1]}"
    return metric.upper() if len(metric) <= len("fnmr") else metric.capitalize().replace("_", " ")


def is_fixed(metric: str) -> bool:
    """Whether its threshold was given, or fixed for a target on the development set."""
    return metric.partition("@")[2].startswith(("dev_", "threshold"))


def condition_label(condition: str) -> str:
    """What follows the @ in a metric's name."""
    kind, _, value = condition.partition("=")
    if kind == "threshold":
        return f"threshold {threshold_text(float(value))}"
    where = " in development" if kind.startswith("dev_") else ""
    return f"{100 * float(value):g}% {metric_label(kind.removeprefix('dev_'))}{where}"


def threshold_text(threshold: float) -> str:
    """Writes a threshold in full. It is often a score itself, so any rounding could change its rates."""
    return repr(float(threshold)).removesuffix(".0")


def percent_decimals(estimates: Iterable[Estimate]) -> int:
    """Enough to tell every rate from 0% and from 100%, and to show two digits of a typical one's gap."""
    gaps = []
    for estimate in estimates:
        rates = (estimate["value"], estimate["high"], estimate["low"])
        gaps += [100 * min(rate, 1 - rate) for rate in rates if rate is not None and 0 < rate < 1][:1]
    places = sorted(-math.floor(math.log10(gap)) for gap in gaps) or [0]
    return min(max(1, places[-1], places[len(places) // 2] + 1), MOST_DECIMALS)


def significant(number: float) -> str:
    """Three significant digits, or all whole ones, with no exponent."""
    if number <= 0:
        return "0"
    return f"{number:,.{max(0, 2 - math.floor(math.log10(number)))}f}"


def listed(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def protocol_label(protocol: ProtocolInfo) -> str:
    return protocol["name"] + (" (synthetic)" if protocol["synthetic"] else "")


def size_sentence(counts: Counts) -> str:
    cast = {"subject": counts["subjects"], "probe": counts["probes"], "template": counts["templates"]}
    people = ", ".join(counted(count, noun) for noun, count in cast.items() if count is not None)
    trials = f"{counts['genuine'] + counts['failed_genuine']:,} genuine and "
    trials += f"{counted(counts['impostor'] + counts['failed_impostor'], 'impostor trial')}."
    return f"{people}; {trials}" if people else trials
