"""Preprocessors that spoil probes, for robustness curves."""

from biofw import Reference

COMPONENTS = {
    "gamma": Reference(f"{__name__}.tone:Gamma", "preprocessor", "Degradation: bend the grey scale."),
    "side_light": Reference(
        f"{__name__}.tone:SideLight", "preprocessor", "Degradation: darken the image towards one side."
    ),
    "noise": Reference(f"{__name__}.quality:Noise", "preprocessor", "Degradation: add Gaussian noise."),
    "blur": Reference(f"{__name__}.quality:Blur", "preprocessor", "Degradation: Gaussian blur."),
    "low_resolution": Reference(
        f"{__name__}.quality:LowResolution",
        "preprocessor",
        "Degradation: shrink the image and enlarge it again.",
    ),
    "jpeg": Reference(f"{__name__}.quality:Jpeg", "preprocessor", "Degradation: JPEG compression."),
    "shift": Reference(
        f"{__name__}.geometry:Shift", "preprocessor", "Degradation: move the image in a random direction."
    ),
    "rotation": Reference(
        f"{__name__}.geometry:Rotation", "preprocessor", "Degradation: turn the image about its centre."
    ),
    "occlusion": Reference(
        f"{__name__}.geometry:Occlusion", "preprocessor", "Degradation: hide a square at a random place."
    ),
    "hiss": Reference(f"{__name__}.signals:Hiss", "preprocessor", "Degradation: add white noise to a sound."),
    "cut_short": Reference(
        f"{__name__}.signals:CutShort", "preprocessor", "Degradation: lose the end of a sound or a series."
    ),
    "drop_points": Reference(
        f"{__name__}.signals:DropPoints",
        "preprocessor",
        "Degradation: lose minutiae, or points of a series, at random.",
    ),
    "jitter": Reference(
        f"{__name__}.signals:Jitter",
        "preprocessor",
        "Degradation: scale each timing, or other value, by a random factor.",
    ),
}
