"""A way to fit and to run a component of any kind, and the rules that all kinds keep.

Each rule raises a `FaultError` if it is broken.
"""

import io
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle
import numpy as np

from biofw.arrays import Array, Bools, Floats, Ints, Ragged
from biofw.components.independence import FLIPS, depends_on_batch, same
from biofw.components.kinds import default_name, kind_of
from biofw.components.seeding import seed_generators
from biofw.components.traits import Step, traits_of
from biofw.engine.executors.packing import pack
from biofw.engine.fit.projection import fit_step

Checks = dict[str, Callable[[], object] | None]
"""None stands for a check that needs the author's own files."""
OWN_SAMPLES = (
    'Give your own with --samples, and the steps before it as in "first | second"; in Python, with '
    "protocol=, or samples= and context=."
)
_REPEATABLE_WITHIN = 1e-6
"""Not 0, since vectorised sums may depend on where an array lies in memory."""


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
        self.name, self.traits = default_name(type(component)), traits_of(component, self.kind)
        self.rows = list(range(rows))
        self.loans: list[tuple[str, Array, Array]] = []

    @abstractmethod
    def run(self, fitted: Any, rows: Sequence[int]) -> list[Array]:
        """Return the results for these rows as one batch. A wrong shape is a `FaultError`."""

    def training(self, other: bool) -> object:
        """Return what `fit` gets: the usual data or, to show leaks between fits, `other` data."""
        raise NotImplementedError  # steps on single samples have no fit

    def checks(self) -> Checks:
        """Return the checks to run, by name. Each kind adds its own."""
        rules = {"finite values": finite_values, "determinism": determinism}
        rules["batch independence"] = batch_independence
        rules |= {"fit returns a new object": fit_returns_new_object} if self.traits.learns else {}
        rules["picklability"] = picklability
        return {"shape": self.results} | {label: partial(rule, self) for label, rule in rules.items()}

    def check_batches(self, fitted: Any) -> None:
        """Check any further way in which this kind's work is split up."""
        return

    def copes(self) -> bool:
        """Tell whether it works on data that is awkward, but real. If not, the report has the `caution`."""
        return True

    def fit(self, component: Any = None, other: bool = False) -> Any:
        """Return a component as it is used: fitted, if it learns. By default, it is one never called yet."""
        step = Step(self.name, self.kind, replace(self.component) if component is None else component)
        seed_generators(0)
        return fit_step(step, self.training(other), 0) if self.traits.learns else step.component

    def results(self, fitted: Any = None) -> list[Array]:
        """Return the results for all the rows."""
        return self.run(self.fit() if fitted is None else fitted, self.rows)

    def lend(self, what: str, given: Any) -> Any:
        """Return a copy of an array or a `Ragged` for the component, and keep it to see if it changes."""
        lent = given.copy()
        before, after = (one.values if isinstance(one, Ragged) else one for one in (given, lent))
        self.loans.append((what, before, after))
        return lent


def genuine_higher(scores: Floats, genuine: Bools) -> float:
    """Return from -1, if every genuine score is below every impostor score, to 1, if all are above."""
    return float(np.sign(scores[genuine][:, None].astype(float) - scores[~genuine]).mean())


def finite_values(harness: Harness) -> None:
    """Check that it returns no infinity, and no NaN but for holes."""
    for result in harness.results():
        if np.isinf(result).any():
            raise FaultError("it returned infinity")
        if np.isnan(result).any() and not harness.holes_allowed:
            raise FaultError("it returned NaN")


def determinism(harness: Harness) -> None:
    """Check that two runs on the same input agree."""
    first = [result.copy() for result in harness.results()]
    if not same(first, harness.results(), _REPEATABLE_WITHIN):
        raise FaultError(
            "two runs on the same input differ. Keep no state between calls, and seed random numbers "
            "from a parameter or from context.seed"
        )


def input_unchanged(harness: Harness) -> None:
    """Check that no call so far has changed what it was given."""
    if changed := {what for what, given, lent in harness.loans if not same([given], [lent], tolerance=0)}:
        raise FaultError(f"it changed {' and '.join(sorted(changed))} in place")


def batch_independence(harness: Harness) -> None:
    """Check that a sample gets the same result alone as among others."""
    fitted, twin = harness.fit(), harness.fit()  # two, so that what one remembers of its calls shows
    flips = FLIPS * (harness.kind in ("extractor", "projector"))

    def run(rows: Ints) -> list[Array]:
        return harness.run(fitted if rows[1:].size else twin, list(rows))

    if depends_on_batch(run, len(harness.rows), flips=flips):
        raise FaultError("a result depends on the other samples of its batch, or on earlier calls")
    harness.check_batches(fitted)


def fit_returns_new_object(harness: Harness) -> None:
    """Check that a fit changes neither the component nor any other fit."""
    component = replace(harness.component)
    state = repr(vars(component))
    first = harness.fit(component)
    if repr(vars(component)) != state:
        raise FaultError("fit changed the component. It must return a new object, and leave this one alone")
    expected = [result.copy() for result in harness.results(first)]
    harness.fit(component, other=True)
    is_unchanged = same(expected, harness.results(first))
    if not (is_unchanged and same(expected, harness.results(harness.fit(component)))):
        raise FaultError("one fit affects another, so training data would leak between folds")


def picklability(harness: Harness) -> None:
    """Check that it can be sent to a worker process, and gives the same results there."""
    component = replace(harness.component)
    fitted = harness.fit(component)
    expected = [result.copy() for result in harness.results(fitted)]
    try:
        pack((component, fitted))
        component, fitted = _copy_by_pickle((component, fitted))
    except Exception as error:
        raise FaultError(f"it cannot be sent to a worker process: {error.__cause__ or error}") from error
    if not all(same(expected, harness.results(copy)) for copy in (fitted, harness.fit(component))):
        raise FaultError("a copy that went through pickle gives other results")


def _copy_by_pickle(value: object) -> Any:
    """Classes are shared, not copied: loaded in its own process, a pickled class overwrites the original."""
    classes: dict[int, type] = {}

    class Writer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: object) -> int | None:
            return id(classes.setdefault(id(part), part)) if isinstance(part, type) else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> type:
            return classes[key]

    stream = io.BytesIO()
    Writer(stream).dump(value)
    return Reader(io.BytesIO(stream.getvalue())).load()
