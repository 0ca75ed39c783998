"""The bundled list formats."""

from biofw import Reference

_FORMATS = {
    "folder": (
        "folder:Folder",
        "A folder of samples: a subfolder for each subject, or file names that a pattern reads.",
    ),
    "stack": ("stacks:Stack", "Many samples in one NumPy, MATLAB or table file, with their labels."),
    "parquet": ("binary_tables:Parquet", "Any list in a Parquet file."),
    "workbook": ("binary_tables:Workbook", "Any list in a spreadsheet's workbook."),
    "lfw": ("lfw:Lfw", "Pair lists in the layout of Labeled Faces in the Wild."),
    "calfw": ("calfw:Calfw", "Pair lists with two lines to a pair, as CALFW and CPLFW have them."),
    "ijb": ("ijb:Ijb", "The folder `meta` of IJB-B or IJB-C, as InsightFace distributes it."),
    "insightface": (
        "insightface:Insightface",
        "InsightFace's verification sets, such as `lfw.bin` and `cfp_fp.bin`.",
    ),
    "landmarks": ("landmarks:Landmarks", "A picture on each line, with its two eyes or its five landmarks."),
    "bob": ("bob:Bob", "The protocol folders and the score files of bob.bio."),
    "kaldi": ("speech:Kaldi", "Kaldi's trials and scores, in which the model comes first."),
    "voxceleb": (
        "speech:VoxCeleb",
        "VoxCeleb's trials and scores, in which the label or the score comes first.",
    ),
    "asvspoof": ("speech:AsvSpoof", "The keys of the ASVspoof challenges, and their organisers' scores."),
    "pyeer": (
        "bare_scores:Pyeer",
        "pyeer's score files: the last word of each line, or a probe, a template and a score.",
    ),
    "pyeer_histogram": (
        "bare_scores:PyeerHistogram",
        "pyeer's histogram of impostors, whose line k counts those that scored k.",
    ),
    "score_grid": (
        "bare_scores:ScoreGrid",
        "The scores of one class of trials, any number of them on a line.",
    ),
    "bare_scores": (
        "bare_scores:BareScores",
        "The scores of one class of trials, as `--genuine` and `--impostor` take them.",
    ),
    "class_columns": (
        "bare_scores:ClassColumns",
        "A column of genuine scores beside a column of impostors' scores.",
    ),
    "headerless": ("headerless:Headerless", "Scores without a header, in the layouts that have one reading."),
    "matrix": ("matrix:Matrix", "A score for each probe against each template, with a row for each probe."),
    "score_arrays": ("matrix:ScoreArrays", "Scores in a NumPy or MATLAB file."),
}
FORMATS = {name: Reference(f"{__name__}.{where}", "format", text) for name, (where, text) in _FORMATS.items()}
