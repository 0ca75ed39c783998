from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.fusers.scaling import FixedScale, NeedsFitting, mean_and_deviation, standardise

MOST_STEPS = 100
CONVERGED = 1e-12


@dataclass(frozen=True)
class Logistic(NeedsFitting):
    """Logistic regression, fitted on held-out subjects.

    The weights come from scores of training subjects that the branches were not fitted on. Genuine and
    impostor trials weigh the same in all, so the result estimates a log-likelihood ratio. With one branch,
    this is score calibration.

    ridge: the penalty on the squared weights of standardised scores, beside the mean log loss. It keeps the
        weights finite when the training scores can be separated. By default it is 0.02 over the trials of the
        smaller class, so that it fades as they grow, and leaves the ratios calibrated.
    """

    ridge: Annotated[float, Meta(gt=0)] | None = None

    def fit(self, training: biofw.ScoreTraining) -> FixedScale:
        scores, genuine = training.held_out()
        if genuine.all() or not genuine.any():
            raise biofw.InputError(
                "Logistic fusion learns from genuine and impostor trials, so it needs several training "
                "subjects with two or more samples each. z_score_sum needs neither."
            )
        mean, deviation = mean_and_deviation(scores)
        scaled = standardise(scores[:, :, None], mean[:, None, None], deviation[:, None, None])[:, :, 0]
        ridge = self.ridge or 0.02 / min(genuine.sum(), (~genuine).sum())
        coefficients = _regress(scaled, genuine, ridge)
        return FixedScale(mean, deviation, coefficients[:-1], bias=float(coefficients[-1]))


def _regress(scores: biofw.Array, genuine: biofw.Array, ridge: float) -> biofw.Array:
    """Each branch's weight and then the bias, by Newton's method with step halving."""
    signed = np.vstack([scores, np.ones(len(genuine))]) * np.where(genuine, 1, -1)
    share = 0.5 / np.where(genuine, genuine.sum(), (~genuine).sum())
    penalty = np.append(np.full(len(scores), ridge), 0)

    def loss(at: biofw.Array) -> float:
        return float(share @ np.logaddexp(0, -at @ signed) + penalty @ at**2 / 2)

    coefficients = np.zeros(len(signed))
    before = loss(coefficients)
    for _ in range(MOST_STEPS):
        wrong = (1 - np.tanh(coefficients @ signed / 2)) / 2
        gradient = penalty * coefficients - signed @ (share * wrong)
        hessian = (signed * (share * wrong * (1 - wrong))) @ signed.T + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < CONVERGED:  # twice the loss that is left to gain, too little to measure
            return np.asarray(coefficients - step)
        while (after := loss(coefficients - step)) > before:
            step /= 2
        coefficients, before = coefficients - step, after
    return coefficients
