"""The bundled fusers."""

from biofw import Reference

COMPONENTS = {
    "min_max_sum": Reference(
        f"{__name__}.min_max_sum:MinMaxSum", "fuser", "Sum of scores scaled by their minimum and maximum."
    ),
    "z_score_sum": Reference(
        f"{__name__}.z_score:ZScoreSum", "fuser", "Sum of scores scaled by the impostors' mean and deviation."
    ),
    "z_score_max": Reference(
        f"{__name__}.z_score:ZScoreMax",
        "fuser",
        "Highest of the scores scaled by the impostors' mean and deviation.",
    ),
    "logistic": Reference(
        f"{__name__}.logistic:Logistic", "fuser", "Logistic regression, fitted on held-out subjects."
    ),
    "z_norm": Reference(
        f"{__name__}.cohort:ZNorm", "fuser", "Normalise by each gallery template's scores against a cohort."
    ),
    "t_norm": Reference(
        f"{__name__}.cohort:TNorm", "fuser", "Normalise by each probe's scores against a cohort."
    ),
    "s_norm": Reference(f"{__name__}.cohort:SNorm", "fuser", "The mean of Z-norm and T-norm."),
    "weighted_sum": Reference(
        f"{__name__}.weighted_sum:WeightedSum", "fuser", "Sum of the scores as they are, each times a weight."
    ),
}
