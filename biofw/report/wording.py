"""The words and number formats that all outputs share."""

import math
from collections.abc import Iterable, Sequence

from biofw.errors import counted
from biofw.metrics.catalogue import PERCENT, MetricInfo
from biofw.metrics.estimates import Counts, Estimate
from biofw.runs.document import ProtocolInfo

MOST_DECIMALS = 6


def decimals_for(estimates: Iterable[Estimate], unit: str) -> int:
    """Return the decimals to show some estimates with: for any but rates, three digits of the largest."""
    if unit == PERCENT:
        return percent_decimals(estimates)
    largest = max((abs(it) for one in estimates for it in (one["value"], one["high"]) if it), default=1)
    return max(2 - math.floor(math.log10(largest)), 0) + (1 <= largest < 2)


def percent_decimals(estimates: Iterable[Estimate]) -> int:
    """Return enough decimals to tell each rate from 0% and 100%, and for two digits of a typical gap."""
    gaps = []
    for estimate in estimates:
        rates = (estimate["value"], estimate["high"], estimate["low"])
        gaps += [100 * min(rate, 1 - rate) for rate in rates if rate is not None and 0 < rate < 1][:1]
    places = sorted(-math.floor(math.log10(gap)) for gap in gaps) or [0]
    return min(max(1, places[-1], places[len(places) // 2] + 1), MOST_DECIMALS)


def significant(number: float) -> str:
    """Write a number to three significant digits, or with all its whole ones, and with no exponent."""
    if number <= 0:
        return "0"
    return f"{number:,.{max(0, 2 - math.floor(math.log10(number)))}f}"


def listed(words: Sequence[str]) -> str:
    """Join words as in "a, b and c"."""
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def sentence(text: str) -> str:
    """End a text with a full stop, unless it has an ending."""
    return text if text.endswith((".", "?", "!")) else f"{text}."


def protocol_label(protocol: ProtocolInfo) -> str:
    """Return a protocol's name, with a warning if its data are made up."""
    return protocol["name"] + (" (synthetic)" if protocol["synthetic"] else "")


def size_sentence(counts: Counts) -> str:
    """Say how many subjects, samples and trials there are."""
    members = {"subject": counts["subjects"], "probe": counts["probes"], "template": counts["templates"]}
    people = ", ".join(counted(count, noun) for noun, count in members.items() if count is not None)
    trials = f"{counts['genuine'] + counts['failed_genuine']:,} genuine and "
    trials += f"{counted(counts['impostor'] + counts['failed_impostor'], 'impostor trial')}."
    if "attack" in counts:
        trials = f"{trials[:-1]}; {counted(counts['attack'], 'attack')}."
    return f"{people}; {trials}" if people else trials


def with_unit(info: MetricInfo) -> str:
    """Return a metric's label, followed by its unit if it has one."""
    return f"{info['label']} ({info['unit']})" if info["unit"] else info["label"]
