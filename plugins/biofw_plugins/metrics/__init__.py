"""The bundled metrics, beyond the rates that every run has."""

from biofw import Reference

METRICS = {
    "subject_eer": Reference(
        f"{__name__}.subject_eer:SubjectEer", "metric", "The mean of the subjects' own equal error rates."
    ),
    "min_dcf": Reference(f"{__name__}.dcf:MinDcf", "metric", "The least normalised detection cost."),
    "act_dcf": Reference(
        f"{__name__}.dcf:ActDcf",
        "metric",
        "The normalised detection cost of taking the scores for log-likelihood ratios.",
    ),
    "cllr": Reference(f"{__name__}.cllr:Cllr", "metric", "The cost of the scores as log-likelihood ratios."),
    "min_cllr": Reference(
        f"{__name__}.min_cllr:MinCllr", "metric", "The Cllr that remains after the best calibration."
    ),
    "map": Reference(
        f"{__name__}.retrieval:MeanAveragePrecision", "metric", "The mean average precision of the searches."
    ),
    "minp": Reference(
        f"{__name__}.retrieval:MeanInverseNegativePenalty",
        "metric",
        "The mean precision at the last mate of each search.",
    ),
}
