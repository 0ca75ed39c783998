"""The bundled matchers."""

from biofw import Reference

COMPONENTS = {
    "chi_square": Reference(
        f"{__name__}.chi_square:ChiSquare", "matcher", "Chi-square distance, with optional region weights."
    ),
    "l1": Reference(f"{__name__}.l1:L1", "matcher", "Sum of absolute differences."),
    "normalized_correlation": Reference(
        f"{__name__}.normalized_correlation:NormalizedCorrelation",
        "matcher",
        "Cosine of the angle between features.",
    ),
    "euclidean": Reference(f"{__name__}.euclidean:Euclidean", "matcher", "Euclidean distance."),
    "histogram_intersection": Reference(
        f"{__name__}.histogram_intersection:HistogramIntersection",
        "matcher",
        "Sum of the smaller value in each bin.",
    ),
    "hamming": Reference(f"{__name__}.hamming:Hamming", "matcher", "Fraction of the positions that differ."),
    "masked_hamming": Reference(
        f"{__name__}.masked_hamming:MaskedHamming",
        "matcher",
        "Hamming distance between packed codes with masks, at the best of some shifts.",
    ),
    "scaled_manhattan": Reference(
        f"{__name__}.scaled_manhattan:ScaledManhattan",
        "matcher",
        "Manhattan distance to a template's mean, in units of its own deviations.",
    ),
    "nearest_recent": Reference(
        f"{__name__}.nearest_recent:NearestRecent",
        "matcher",
        "Distance to a template's nearest recent samples, with a bounded cost for each feature.",
    ),
    "dtw": Reference(f"{__name__}.dtw:Dtw", "matcher", "Dynamic time warping distance between two series."),
    "gaussian": Reference(
        f"{__name__}.gaussian:Gaussian",
        "matcher",
        "One full Gaussian of a template's frames, against that of the world.",
    ),
    "gmm_ubm": Reference(
        f"{__name__}.gmm_ubm:GmmUbm",
        "matcher",
        "A Gaussian mixture for each template, adapted from a world model.",
    ),
    "minutia_pairs": Reference(
        f"{__name__}.minutia_pairs:MinutiaPairs",
        "matcher",
        "Match two fingerprints by the pairs of minutiae that agree with one another.",
    ),
}
