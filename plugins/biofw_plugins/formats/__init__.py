"""The bundled list formats."""

from biofw import Reference

FORMATS = {
    "folder": Reference(
        f"{__name__}.folder:Folder",
        "format",
        "A folder of samples: a subfolder for each subject, or file names that a pattern reads.",
    ),
    "stack": Reference(
        f"{__name__}.stacks:Stack", "format", "Many samples in one NumPy or MATLAB file, with their labels."
    ),
    "lfw": Reference(
        f"{__name__}.lfw:Lfw", "format", "Pair lists in the layout of Labeled Faces in the Wild."
    ),
    "bob": Reference(f"{__name__}.bob:Bob", "format", "The protocol folders of bob.bio's CSVDatabase."),
    "headerless": Reference(
        f"{__name__}.headerless:Headerless",
        "format",
        "Scores without a header: bob's four or five columns, a label and a score, or pyeer's three columns.",
    ),
    "bare_scores": Reference(
        f"{__name__}.headerless:BareScores",
        "format",
        "The scores of one class of trials, as `--genuine` and `--impostor` take them.",
    ),
}
