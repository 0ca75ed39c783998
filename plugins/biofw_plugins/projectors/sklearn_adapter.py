from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils import all_estimators

import biofw
from biofw_plugins.projectors.linear import pooled, rows

UNSAFE = frozenset({"memory"})
"""Parameters that a system line may not set: `memory` names a folder to load pickles from."""


@dataclass(frozen=True)
class Sklearn:
    """Any scikit-learn transformer.

    As in `sklearn("decomposition.KernelPCA", {"n_components": 30, "kernel": "cosine"})`. It is fitted on
    flattened features, with the subjects as labels, and serves both sides. For an estimator from another
    package, or one that holds others, decorate a function with `@biofw.projector` and return
    `biofw_plugins.projectors.sklearn_adapter.fit_transformer(estimator, training)`.

    transformer: the dotted name of one of scikit-learn's own transformers.
    parameters: its keyword arguments. `random_state` is 0 unless it is given.
    """

    transformer: str = "decomposition.PCA"
    parameters: dict[str, Any] = field(default_factory=dict)

    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._estimator()

    def fit(self, training: biofw.Training) -> "Transformed":
        try:
            return fit_transformer(self._estimator(), training)
        except (TypeError, AttributeError) as error:  # it is made for labels, text or dicts
            raise biofw.InputError(f"{self.transformer} does not take rows of numbers: {error}") from None

    def _estimator(self) -> Any:
        name = self.transformer.removeprefix("sklearn.")
        if name not in _transformers():
            raise biofw.unknown("scikit-learn transformer", name, _transformers())
        if refused := UNSAFE & self.parameters.keys():
            raise biofw.InputError(f"A system line cannot set {', '.join(refused)}, which could run code.")
        try:
            return _transformers()[name](**self.parameters)
        except TypeError as error:
            raise biofw.InputError(str(error)) from None


@dataclass(frozen=True, eq=False)
class Transformed:
    """A fitted transformer: a projection, and the map that a projector function returns."""

    estimator: Any

    def project_gallery(self, features: biofw.Array) -> biofw.Array:
        projected = self.estimator.transform(rows(features).astype(np.float64))
        return np.asarray(projected.toarray() if hasattr(projected, "toarray") else projected, np.float32)

    project_probe = __call__ = project_gallery


def fit_transformer(estimator: Any, training: biofw.Training) -> Transformed:
    """Fits a copy of any estimator that has `transform`, with 0 for each seed that is not set."""
    fitted = clone(estimator)
    unset = [key for key, value in fitted.get_params().items() if value is None]
    fitted.set_params(**{key: 0 for key in unset if key.endswith("random_state")})
    name = type(fitted).__name__
    if not hasattr(fitted, "transform"):
        raise biofw.InputError(f"{name} cannot transform new samples, so it cannot project probes.")
    try:
        fitted.fit(*pooled(training))
    except ValueError as error:  # how scikit-learn refuses parameters and data
        raise biofw.InputError(f"{name}: {error}") from None
    return Transformed(fitted)


@cache
def _transformers() -> dict[str, type]:
    """A closed list, so that nothing is ever imported by a name from a system line."""
    return {f"{cls.__module__.split('.')[1]}.{name}": cls for name, cls in all_estimators("transformer")}
