"""The bundled preprocessors."""

from biofw import Reference

COMPONENTS = {
    "resize": Reference(
        f"{__name__}.resize:Resize", "preprocessor", "Anti-aliased resize to a fixed height and width."
    ),
    "lbp": Reference(f"{__name__}.lbp:Lbp", "preprocessor", "Local binary pattern codes: the LBP face."),
    "align": Reference(
        f"{__name__}.align:Align", "preprocessor", "Crop by two eyes or five landmarks from the manifest."
    ),
    "detect_face": Reference(
        f"{__name__}.detect_face:DetectFace",
        "preprocessor",
        "Find a face with OpenCV's YuNet, and crop it by five landmarks.",
        requires="cv2",
        extra="face",
    ),
    "remove_spikes": Reference(
        f"{__name__}.remove_spikes:RemoveSpikes",
        "preprocessor",
        "Turn the spikes of a range image into holes.",
    ),
    "fill_holes": Reference(
        f"{__name__}.fill_holes:FillHoles",
        "preprocessor",
        "Fill the holes of a range image from their surroundings.",
    ),
    "tan_triggs": Reference(
        f"{__name__}.tan_triggs:TanTriggs", "preprocessor", "Tan and Triggs' lighting normalisation."
    ),
    "equalize": Reference(f"{__name__}.equalize:Equalize", "preprocessor", "Global histogram equalisation."),
    "clahe": Reference(
        f"{__name__}.clahe:Clahe", "preprocessor", "Contrast-limited adaptive histogram equalisation."
    ),
    "gradientfaces": Reference(
        f"{__name__}.gradientfaces:Gradientfaces",
        "preprocessor",
        "Gradient directions, which lighting changes little.",
    ),
    "local_contrast": Reference(
        f"{__name__}.local_contrast:LocalContrast",
        "preprocessor",
        "Band-pass filter, divided by the local contrast.",
    ),
    "standardize": Reference(
        f"{__name__}.standardize:Standardize",
        "preprocessor",
        "Give each column of a series the mean 0 and the deviation 1.",
    ),
}
