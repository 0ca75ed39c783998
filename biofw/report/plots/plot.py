"""What a plot shows, whatever draws it. Every axis is drawn as linear: scales are applied beforehand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
"""Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white."""
DASHES = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5))
"""In line widths."""

MOST_LOOKS = len(COLOURS) * len(DASHES)
"""Of more systems than this, the rest share the look `OTHERS`."""
MOST_NARROW_TICKS, MOST_NARROW_POINTS = 12, 60

Mark = Literal["line", "points", "joined points", "area"]
Marker = Literal["circle", "square", "triangle", "diamond"]
MARKERS: tuple[Marker, ...] = ("circle", "square", "triangle", "diamond")


@dataclass(frozen=True)
class Style:
    """How a series looks."""

    colour: str
    dash: Sequence[float] = ()
    marker: Marker = "circle"
    hollow: bool = False


NEUTRAL = Style("#8c8c8c", marker="diamond")
OTHERS = Style("#c4c4c4")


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
    """The lowest and highest y of each point, or x in a plot of rows."""
    is_system: bool = True
    """Whether the label is a system's name, so that the system's checkbox hides the series."""
    labels: Sequence[str] = ()
    """In a plot of rows, what stands at the end of each point's row."""

    @property
    def is_other(self) -> bool:
        """Whether it is one of the many systems that share the colour of `OTHERS`."""
        return self.style.colour == OTHERS.colour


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
    guide: tuple[float, str] | None = None
    """The x of an upright line, and the words above it."""

    @property
    def has_rows(self) -> bool:
        """Whether the y axis names the series, one in each row."""
        return self.y.categories

    @property
    def legend(self) -> list[Series]:
        """The series that a legend must name. One stands for all those with the look `OTHERS`."""
        if self.has_rows:
            return []
        others = {series.label: series for series in self.series if series.is_other}
        label = f"{len(others)} other systems" if len(others) > 1 else "".join(others)
        shared = [replace(one, label=label) for one in others.values()][:1]
        return [series for series in self.series if not series.is_other] + shared

    @property
    def layers(self) -> list[Series]:
        """The series from bottom to top. The first system is usually the user's own, so it is on top."""
        return sorted((one for one in reversed(self.series) if one.x), key=lambda one: not one.is_other)

    @property
    def wide(self) -> bool:
        """Whether the x axis has too many ticks for one column, or too many points side by side."""
        return len(self.x.ticks) > MOST_NARROW_TICKS or self.side_by_side > MOST_NARROW_POINTS

    @property
    def side_by_side(self) -> int:
        """How many points each need their own place along the x axis."""
        return sum(len(one.x) for one in self.series if one.mark == "points") * self.x.categories


def styles(names: Iterable[str]) -> dict[str, Style]:
    """Return a look for each name. Colours, dashes and markers all take turns, for the sake of greyscale."""
    looks = {}
    for index, name in enumerate(dict.fromkeys(names)):
        lap, place = divmod(index, len(COLOURS))
        turn = lap + place
        looks[name] = Style(COLOURS[place], DASHES[turn % len(DASHES)], MARKERS[turn % len(MARKERS)])
    return looks
