"""The rules that components of every kind keep. Each raises a `FaultError` if its rule is broken."""

import io
import pickle
from typing import Any

import cloudpickle
import numpy as np

from biofw.components.independence import FLIPS, depends_on_batch, same
from biofw.engine.executors.workers import pack
from biofw.testing.harness import FaultError, Harness

_REPEATABLE_WITHIN = 1e-6
"""Not 0, since vectorised sums may depend on where an array lies in memory."""


def shape(harness: Harness) -> None:
    """Check that the component runs, and returns arrays of the shapes that its interface asks for."""
    harness.results()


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
    if changed := harness.changed_inputs():
        raise FaultError(f"it changed {' and '.join(changed)} in place")


def batch_independence(harness: Harness) -> None:
    """Check that a sample gets the same result alone as among others."""
    fitted, twin = harness.fit(), harness.fit()  # two, so that what one remembers of its calls shows
    flips = FLIPS * (harness.kind in ("extractor", "projector"))
    if depends_on_batch(
        lambda rows: harness.run(fitted if rows[1:].size else twin, list(rows)),
        len(harness.rows),
        flips=flips,
    ):
        raise FaultError("a result depends on the other samples of its batch, or on earlier calls")
    harness.check_batches(fitted)


def fit_returns_new_object(harness: Harness) -> None:
    """Check that a fit changes neither the component nor any other fit."""
    component = harness.fresh()
    state = repr(vars(component))
    first = harness.fit(component)
    if repr(vars(component)) != state:
        raise FaultError("fit changed the component. It must return a new object, and leave this one alone")
    expected = [result.copy() for result in harness.results(first)]
    harness.fit(component, other=True)
    if not same(expected, harness.results(first)) or not same(
        expected, harness.results(harness.fit(component))
    ):
        raise FaultError("one fit affects another, so training data would leak between folds")


def picklability(harness: Harness) -> None:
    """Check that it can be sent to a worker process, and gives the same results there."""
    component = harness.fresh()
    fitted = harness.fit(component)
    expected = [result.copy() for result in harness.results(fitted)]
    try:
        pack((component, fitted))
        component, fitted = _copy_by_pickle((component, fitted))
    except Exception as error:
        raise FaultError(f"it cannot be sent to a worker process: {error.__cause__ or error}") from error
    if not same(expected, harness.results(fitted)) or not same(
        expected, harness.results(harness.fit(component))
    ):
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
