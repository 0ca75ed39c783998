"""The bundled extractors."""

from biofw import Reference

COMPONENTS = {
    "lbp_histogram": Reference(
        f"{__name__}.lbp_histogram:LbpHistogram", "extractor", "Histograms of LBP codes, region by region."
    ),
    "histogram": Reference(
        f"{__name__}.histogram:Histogram", "extractor", "Histograms of any image of codes, region by region."
    ),
    "block_dct": Reference(
        f"{__name__}.block_dct:BlockDct", "extractor", "The first zig-zag DCT coefficients of each block."
    ),
    "pixels": Reference(f"{__name__}.pixels:Pixels", "extractor", "The pixels themselves."),
    "multiscale_lbp": Reference(
        f"{__name__}.multiscale_lbp:MultiscaleLbp", "extractor", "LBP histograms at several radii."
    ),
    "ltp": Reference(f"{__name__}.ltp:Ltp", "extractor", "Local ternary pattern histograms."),
    "lpq": Reference(f"{__name__}.lpq:Lpq", "extractor", "Local phase quantisation histograms."),
    "hog": Reference(f"{__name__}.hog:Hog", "extractor", "Histograms of oriented gradients."),
    "daisy_grid": Reference(
        f"{__name__}.daisy_grid:DaisyGrid", "extractor", "DAISY descriptors on a regular grid."
    ),
    "lgbphs": Reference(f"{__name__}.lgbphs:Lgbphs", "extractor", "LBP histograms of Gabor magnitudes."),
    "onnx": Reference(
        f"{__name__}.onnx_model:Onnx",
        "extractor",
        "Embeddings from your own ONNX model.",
        requires="onnxruntime",
        extra="onnx",
    ),
    "sface": Reference(
        f"{__name__}.sface:Sface",
        "extractor",
        "Face embeddings from OpenCV's SFace network.",
        requires="onnxruntime",
        extra="face",
    ),
    "precomputed": Reference(
        f"{__name__}.precomputed:Precomputed",
        "extractor",
        "Embeddings from a file, looked up by the sample's name.",
    ),
    "mfcc": Reference(
        f"{__name__}.mfcc:Mfcc",
        "extractor",
        "Mel-frequency cepstral coefficients, a row for each frame of a sound.",
    ),
    "pen_features": Reference(
        f"{__name__}.pen_features:PenFeatures",
        "extractor",
        "Functions of time of a pen's path, each standardised within the signature.",
    ),
    "minutia_discs": Reference(
        f"{__name__}.minutia_discs:MinutiaDiscs",
        "extractor",
        "Describe each minutia by its neighbours, as bits, for `minutia_pairs`.",
    ),
}
