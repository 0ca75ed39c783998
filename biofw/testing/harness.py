"""What the checks need from a component of any kind: a way to fit it and to run it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from biofw.arrays import Array, Bools, Floats, Ragged
from biofw.components.independence import same
from biofw.components.kinds import kind_of
from biofw.components.seeding import seed_generators
from biofw.components.traits import traits_of

OWN_SAMPLES = "biofw.testing.check takes your own, as samples= and context=."


class FaultError(Exception):
    """A component broke a rule of its interface."""


class Harness(ABC):
    """Runs one component on its test data, a result for each row: a sample or a probe."""

    limit: str | None = None
    """What it says about a component that this harness suits it, and the one before did not."""
    caution = ""
    given = ""
    """What the component gets, for an author whose component does not run on it."""
    holes_allowed = False

    def __init__(self, component: Any, rows: int) -> None:
        self.component, self.kind = component, kind_of(type(component))
        self.traits = traits_of(component, self.kind)
        self.rows = list(range(rows))
        self._loans: list[tuple[str, Array, Array]] = []

    @abstractmethod
    def run(self, fitted: Any, rows: Sequence[int]) -> list[Array]:
        """Return the results for these rows as one batch. A wrong shape is a `FaultError`."""

    def training(self, other: bool) -> object:
        """Return what `fit` gets: the usual data or, to show leaks between fits, `other` data."""
        raise NotImplementedError  # steps on single samples have no fit

    def own_checks(self) -> dict[str, Callable[[], None]]:
        """Return the checks that only this kind has."""
        return {}

    def check_batches(self, fitted: Any) -> None:
        """Check any further way in which this kind's work is split up."""
        return

    def copes(self) -> bool:
        """Tell whether it works on data that is awkward, but real. If not, the report has the `caution`."""
        return True

    def fresh(self) -> Any:
        """Return a copy of the component that has never been called."""
        return replace(self.component)

    def fit(self, component: Any = None, other: bool = False) -> Any:
        """Return a component as it is used: fitted, if it learns. By default, it is a fresh one."""
        component = self.fresh() if component is None else component
        if not self.traits.learns:
            return component
        seed_generators(0)
        fitted = component.fit(self.training(other))
        if fitted is None:
            raise FaultError("fit returned None. It must return a new object, which holds what it learned")
        return fitted

    def results(self, fitted: Any = None) -> list[Array]:
        """Return the results for all the rows."""
        return self.run(self.fit() if fitted is None else fitted, self.rows)

    def lend(self, what: str, given: Any) -> Any:
        """Return a copy of an array or a `Ragged` for the component, and keep it to see if it changes."""
        lent = given.copy()
        before, after = (one.values if isinstance(one, Ragged) else one for one in (given, lent))
        self._loans.append((what, before, after))
        return lent

    def changed_inputs(self) -> list[str]:
        """Name the arrays that the component was lent, and has changed."""
        return sorted({what for what, array, lent in self._loans if not same([array], [lent], tolerance=0)})


def numbers(result: object, method: str, shape: tuple[int, ...] | None = None) -> Array:
    """Return a result as an array of real numbers, or raise `FaultError`."""
    try:
        array = np.asarray(result)
    except ValueError:
        raise FaultError(f"{method} must return one array, but returned parts of unequal shapes") from None
    if array.dtype.kind not in "biuf":
        found = f"values of type {array.dtype}" if isinstance(result, np.ndarray) else type(result).__name__
        raise FaultError(
            f"{method} must return real numbers, but returned {'None' if result is None else found}"
        )
    if not array.size and shape is not None:
        raise FaultError(f"{method} returned an empty array")
    if shape is not None and array.shape != shape:
        raise FaultError(f"{method} returned shape {array.shape}, where {shape} is due")
    return array


def stack_of(count: int, result: object, method: str) -> Array:
    """Return a result that must have a row for each of `count` samples."""
    array = numbers(result, method)
    if array.shape[:1] != (count,):
        raise FaultError(f"{method} returned shape {array.shape} for {count} samples; each needs a row")
    return array


def genuine_higher(scores: Floats, genuine: Bools) -> float:
    """Return from -1, if every genuine score is below every impostor score, to 1, if all are above."""
    return float(np.sign(scores[genuine][:, None].astype(float) - scores[~genuine]).mean())
