"""What a plot shows, whatever draws it. Every axis is drawn as linear: scales are applied beforehand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
"""Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white."""
DASHES = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5))
"""In line widths."""

MOST_NARROW_TICKS = 12

Mark = Literal["line", "points", "joined points", "area"]
Marker = Literal["circle", "square", "triangle", "diamond"]
MARKERS: tuple[Marker, ...] = ("circle", "square", "triangle", "diamond")


@dataclass(frozen=True)
class Style:
    """How a series looks."""

    colour: str
    dash: Sequence[float] = ()
    marker: Marker = "circle"


NEUTRAL = Style("#8c8c8c", marker="diamond")


@dataclass(frozen=True)
class Axis:
    """A range of positions, with a (position, text) for each tick."""

    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    categories: bool = False


@dataclass(frozen=True)
class Series:
    """One curve, histogram or set of points, at positions on the plot's axes."""

    label: str
    style: Style
    mark: Mark
    x: Sequence[float]
    y: Sequence[float]
    readings: Mapping[str, Sequence[float | str | None]]
    """What to show of each point on hover, by label."""
    intervals: Sequence[tuple[float, float]] = ()
    """The lowest and highest y of each point."""
    is_system: bool = True
    """Whether the label is a system's name, so that the system's checkbox hides the series."""


@dataclass(frozen=True)
class Plot:
    """Series on a pair of axes."""

    name: str
    """The stem of its files' names."""
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    system: str | None = None
    """Set if the plot is about one system."""
    note: str = ""
    """What the page says below it."""

    @property
    def wide(self) -> bool:
        """Whether the x axis has too many ticks for one column."""
        return len(self.x.ticks) > MOST_NARROW_TICKS


def styles(names: Iterable[str]) -> dict[str, Style]:
    """Return a look for each name. Colours, dashes and markers all take turns, for the sake of greyscale."""
    looks = {}
    for index, name in enumerate(dict.fromkeys(names)):
        lap, place = divmod(index, len(COLOURS))
        turn = lap + place
        looks[name] = Style(COLOURS[place], DASHES[turn % len(DASHES)], MARKERS[turn % len(MARKERS)])
    return looks
