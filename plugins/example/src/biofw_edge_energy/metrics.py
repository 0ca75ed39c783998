"""The figure that a door's owner asks for."""

from typing import Annotated

import numpy as np
from msgspec import Meta

import biofw


@biofw.metric(better="lower", label="Lockout", unit="%")
def lockout(
    roc: biofw.RocCurve,
    *,
    tries: Annotated[int, Meta(ge=1)] = 2,
    break_in: Annotated[float, Meta(gt=0, lt=1)] = 0.05,
) -> float:
    """The chance that a member is refused in every try.

    It takes the tries to be independent, which flatters a system that always fails the same people.

    tries: how many the door allows.
    break_in: the chance that an impostor gets in with that many, which fixes the threshold.
    """
    fmr = 1 - (1 - break_in) ** (1 / tries)
    return float(np.interp(-fmr, -roc.fmr, roc.fnmr) ** tries)  # negated, because roc.fmr falls
