"""The bundled metrics, beyond the rates that every run has."""

from biofw import Reference

METRICS = {
    "subject_eer": Reference(
        f"{__name__}.subject_eer:SubjectEer", "metric", "The mean of the subjects' own equal error rates."
    ),
    "min_dcf": Reference(f"{__name__}.min_dcf:MinDcf", "metric", "The least normalised detection cost."),
    "cllr": Reference(f"{__name__}.cllr:Cllr", "metric", "The cost of the scores as log-likelihood ratios."),
}
