import gzip

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from biofw import InputError, measure
from tests.scorefiles import synthetic
from tests.scorefiles.synthetic import values, write

TABLE = synthetic.columns()
PROBE, REAL, MODEL, CLAIMED, _, SCORE = TABLE.values()
GENUINE = synthetic.genuine(TABLE)
LABEL = GENUINE.astype(int).tolist()
AUC = roc_auc_score(GENUINE, SCORE)
RANK1 = np.mean(np.reshape(SCORE, (36, 12)).argmax(axis=1) == np.arange(36) // 3)


def spelt(genuine, impostor):
    return np.where(GENUINE, genuine, impostor).tolist()


@pytest.mark.parametrize(
    ("columns", "ranks"),
    [
        ([spelt(1, -1), SCORE], False),
        ([SCORE, LABEL], False),
        ([CLAIMED, REAL, PROBE, SCORE], True),
        ([CLAIMED, REAL, ["1"] * len(SCORE), SCORE], False),
        ([CLAIMED, MODEL, REAL, PROBE, SCORE], True),
        ([MODEL, PROBE, SCORE, spelt("target", "nontarget")], True),
        ([MODEL, PROBE, SCORE, LABEL], True),
        ([LABEL, MODEL, PROBE, SCORE], True),
        ([SCORE, MODEL, PROBE, LABEL], True),
        ([MODEL, PROBE, LABEL, SCORE], True),
    ],
)
@pytest.mark.parametrize("delimiter", [" ", "   ", "\t", ","])
def test_files_without_a_header(tmp_path, columns, ranks, delimiter):
    figures = values(measure(write(tmp_path / "a.txt", dict(enumerate(columns)), delimiter, header=False))[0])
    assert figures["auc"] == pytest.approx(AUC)
    assert figures.get("rank1") == (pytest.approx(RANK1) if ranks else None)


@pytest.mark.parametrize(
    ("table", "subjects"),
    [
        (TABLE, 12),
        ({"Label": spelt("Genuine", "Impostor"), "Score": SCORE}, None),
        ({"y_true": spelt("1.0", "0.0"), "y_score": SCORE}, None),
        ({"Cosine Similarity": SCORE, "isSame": GENUINE.tolist(), "det_score": LABEL}, None),
        ({"img1": PROBE, "img2": MODEL, "type": spelt("mated", "non-mated"), "score": SCORE}, 12),
        ({"subject_a": REAL, "subject_b": CLAIMED, "type": ["face"] * len(SCORE), "score": SCORE}, 12),
        ({"subject": REAL, "match": spelt("yes", "no"), "score": SCORE}, 12),
        ({"label": LABEL, "distance": [-score for score in SCORE]}, None),
    ],
)
def test_headers_and_labels_as_people_spell_them(tmp_path, table, subjects):
    system = measure(write(tmp_path / "a.csv", table))[0]
    assert values(system)["auc"] == pytest.approx(AUC)
    assert system.counts["subjects"] == subjects


FORMS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "german excel": lambda text: (
        "Werte für 2024;\r\n" + text.translate({44: ";", 46: ",", 10: "\r\n"})
    ).encode("cp1252"),
    "unicode text": lambda text: text.replace(",", "\t").replace("-", "\N{MINUS SIGN}").encode("utf-16"),
    "padded": lambda text: text.replace(",", ", ").replace("\n", " \n\n,\n").encode(),
    "quoted": lambda text: ('"' + text.replace(",", '","').replace("\n", '"\n"')[:-1]).encode(),
    "numpy": lambda text: ("# " + text.replace(",", " ") + "# end\n").encode(),
    "title and no header": lambda text: text.replace("label,score", "Face scores of 2024-05-01").encode(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_clean_figures(tmp_path, form):
    path = write(tmp_path / "a.csv", {"label": LABEL, "score": SCORE})
    clean = measure(path)[0].metrics
    path.write_bytes(form(path.read_text()))
    assert measure(path)[0].metrics == clean


@pytest.mark.parametrize(
    "form",
    [
        lambda scores: [f"{score}" for score in scores],
        lambda scores: [f"  {score:.6e}" for score in scores],
        lambda scores: [f"{score}".replace(".", ",") for score in scores],
        lambda scores: [f"a.png b.png {score}" for score in scores],
        lambda scores: ["Similarity", *map(str, scores)],
        lambda scores: ["score,probe", *(f"{score},a" for score in scores)],
        lambda scores: [",0", *(f"{row},{score}" for row, score in enumerate(scores))],
    ],
)
def test_genuine_and_impostor_files(tmp_path, form):
    paths = {"genuine": tmp_path / "exp_true.txt", "impostor": tmp_path / "exp_false.txt"}
    for path, rows in zip(paths.values(), (GENUINE, ~GENUINE), strict=True):
        path.write_text("\n".join(form(np.array(SCORE)[rows].tolist())))
    system = measure(**paths)["exp"]
    assert values(system)["auc"] == pytest.approx(AUC)
    assert (system.counts["genuine"], system.counts["impostor"]) == (36, 396)


@pytest.mark.parametrize("header", [True, False])
def test_true_pairs(tmp_path, header):
    scores = write(tmp_path / "a.txt", {0: PROBE, 1: MODEL, 2: SCORE}, " ", header=False)
    pairs = {"probe": np.array(PROBE)[GENUINE], "template": np.array(MODEL)[GENUINE]}
    system = measure(scores, true_pairs=write(tmp_path / "tp.txt", pairs, " ", header))[0]
    assert values(system) == values(measure(TABLE)[0])
    with pytest.raises(InputError, match="no score for the true pair 's0/0 t99'"):
        measure(scores, true_pairs={"s0/0": "t99"})


@pytest.mark.parametrize("failure", ["nan", "NaN", "NA", "", "#N/A", "None"])
def test_a_missing_score_is_a_failure(tmp_path, failure):
    counts = measure(write(tmp_path / "a.csv", {"label": LABEL, "score": [failure, *SCORE[1:]]}))[0].counts
    assert (counts["genuine"], counts["failed_genuine"]) == (35, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no scores"),
        ("label,score\n", "holds no scores"),
        ("label,score\n1,0.5\n\n0,high\n", "line 4: the score 'high' is not a number"),
        ("label,score\n1,0.5\n2,0.1\n", "line 3: '2' is not a label"),
        ("label,score\n1,0.5\n0,0.1\n-1,0.2\n", "line 4: the labels hold both -1 and 0"),
        ("label,score\n1,0.5\n,0.1\n", "line 3: the 'label' cell is empty"),
        ("label,score\n1,0.5\n0,0,1\n", "line 3: 3 cells where 2"),
        ('label,score\n1,"1,234"\n0,950\n', "line 2: the comma in '1,234' may mark decimals or thousands"),
        ("label;score\n1;1.234\n0;0,5\n", "line 3: the comma in '0,5'"),
        ("a a p 0.5\na b q 0.1\na b\n", "line 3: 'a b' has fewer than 4"),
        ("subject1,subject2,label,score\na,a,1,1\na,b,1,0\n", "line 3: the subjects are different"),
        ("label,score_a,score_b\n1,1,1\n", "score_a=score\n.*score_b=score"),
        ("u,v,w,x\na,a,p,0.5\n", "--columns x=score,u=gallery_subject,v=probe_subject,w=probe"),
        (
            "a/1 b/1 x 0.5\na/1 a/2 x 0.7\n",
            "no genuine .* gallery_subject, probe_subject, probe, score, and 'probe_subject' never",
        ),
        ("label,score\n0,0.5\n0,0.7\n", "no genuine .* 'label' marks every trial"),
        ("p u 0.5\n", "--true-pairs"),
        ("0.5\n0.25\n", "--genuine and --impostor"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        measure(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.1 0.2 0.3\n0.4 0.5 0.6\n", "--format pyeer\n.*--format score_grid"),
        ("0,25\n1,31\n2,28\n", "line 2: '1,31' may be one score"),
        ("Experiment 3\n0.5\n0.6\n", "line 1"),
        ("0.5x\n0.6\n", "line 1: the score '0.5x'"),
    ],
)
def test_a_list_of_scores_is_never_guessed_at(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        measure(genuine=tmp_path / "a.txt", impostor=tmp_path / "a.txt")


WHOLE = [round(10 * score) + 50 for score in SCORE]
MODEL_NUMBER, PROBE_NUMBER = np.arange(len(SCORE)) % 12, np.arange(len(SCORE)) // 12
FOLD = PROBE_NUMBER % 4


@pytest.mark.parametrize(
    ("layout", "columns"),
    [
        ("gallery probe score label", [CLAIMED, REAL, WHOLE, LABEL]),
        ("score gallery probe label", [WHOLE, MODEL, PROBE, LABEL]),
        ("label gallery probe score", [LABEL, MODEL_NUMBER + 1, PROBE_NUMBER + 100, WHOLE]),
        ("gallery probe label score", [MODEL_NUMBER, PROBE_NUMBER, LABEL, WHOLE]),
        ("gallery probe label score fold", [MODEL_NUMBER, PROBE_NUMBER, LABEL, WHOLE, FOLD]),
    ],
)
def test_a_label_is_told_from_a_name_and_from_a_score(tmp_path, layout, columns):
    system = measure(write(tmp_path / "a.txt", dict(enumerate(columns)), " ", header=False))[0]
    assert values(system)["auc"] == pytest.approx(roc_auc_score(GENUINE, WHOLE))
    assert f"By their places, the columns were read as: {layout}." in system.document["notes"]


@pytest.mark.parametrize(
    ("text", "auc"),
    [
        ("a a p 1|a b q 0", 1),
        ("a a p 0|b a p 1|a b p 1", 0),
        ("a a 1 1|a b 1 1", 0.5),
        ("a a 0 0.9|a b 1 0.1", 1),
        ("a a 0 9|b a 0 1|a a 1 8|b a 1 2|a b 0 3|b b 0 7", 1),
        ("0 0 p 9|0 1 q 1|1 1 r 8|1 0 s 2", 1),
        ("a 0 a p 9|a 1 a p 8|a 0 b p 1", 1),
        ("1 t p 1|0 u p 0", 1),
        ("t p 1 1|u p 0 0", 1),
        ("t p 3 1|u p 3 0", 0.5),
        ("t p nan 1|u p nan 0", None),
    ],
)
def test_tiny_files_that_resemble_another_layout(tmp_path, text, auc):
    (tmp_path / "a.txt").write_text(text.replace("|", "\n"))
    assert values(measure(tmp_path / "a.txt")[0])["auc"] == auc


@pytest.mark.parametrize(
    "text", ["61 0 100 1|40 2 101 0", "1 1 100 0.9|1 2 101 0.8|0 2 102 0.1", "a a 2 1|a b 7 0"]
)
def test_two_readings_call_for_a_choice(tmp_path, text):
    (tmp_path / "a.txt").write_text(text.replace("|", "\n"))
    with pytest.raises(InputError, match=r"--columns \S+\n.*--columns"):
        measure(tmp_path / "a.txt")


@pytest.mark.parametrize("row", ["{n},{score}", "{score},{n}", "{score} {n}", "{score}\t{n}"])
@pytest.mark.parametrize("first", [0, 1])
def test_row_numbers_are_no_part_of_a_score(tmp_path, row, first):
    path = tmp_path / "a.txt"
    path.write_text("\n".join(row.format(n=n, score=score) for n, score in enumerate(WHOLE, first)))
    with pytest.raises(InputError, match="row number"):
        measure(genuine=path, impostor=path)


@pytest.mark.parametrize(
    "text", ["1,5|2,5|3,5", "0,1|0,2|0,3|0,4", "1|2|3|4", "a 1|b 2|c 3|d 4", "1 87|2 85|3 9|4 5"]
)
def test_short_lists_that_merely_rise(tmp_path, text):
    (tmp_path / "a.txt").write_text(text.replace("|", "\n"))
    (tmp_path / "b.txt").write_text("0")
    assert values(measure(genuine=tmp_path / "a.txt", impostor=tmp_path / "b.txt")[0])["auc"] == 1
