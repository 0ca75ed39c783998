import numpy as np
import pytest

from biofw import InputError, evaluate, measure
from tests.scorefiles import synthetic
from tests.scorefiles.synthetic import write

TABLE = synthetic.columns()
*_, SCORE = TABLE.values()
REAL, CLAIMED = (list(TABLE.values())[at] for at in (1, 3))
PROBE = [f"{real}/video/{row // 12}.wav" for row, real in enumerate(REAL)]
MODEL = [f"{claimed}/first/0.wav" for claimed in CLAIMED]
LABEL = synthetic.genuine(TABLE).astype(int).tolist()
PEOPLE = sorted(set(CLAIMED))


def figures(result):
    """The estimates, with the intervals that show who the subjects are."""
    return {name: result[0].metrics[name] for name in ("eer", "auc", "rank1")}


@pytest.fixture(scope="module")
def truth():
    sides = {"gallery": MODEL, "probe": PROBE, "gallery_subject": CLAIMED, "probe_subject": REAL}
    return figures(measure({**sides, "score": SCORE}))


def bare(path, *columns):
    return write(path, dict(enumerate(columns)), " ", header=False)


@pytest.mark.parametrize(
    "columns", ["probe,_,score,label,gallery", ["probe", "_", "score", "label", "gallery"]]
)
def test_columns_by_their_places(tmp_path, truth, columns):
    result = measure(bare(tmp_path / "a", PROBE, SCORE[::-1], SCORE, LABEL, MODEL), columns=columns)
    assert figures(result) == truth
    assert "probe" in str(result)


@pytest.mark.parametrize(
    "columns",
    [
        "Left=gallery,RIGHT=probe,net=score,ok=label",
        {"left": "gallery", "right": "probe", "net": "score", "ok": "label"},
    ],
)
def test_renamed_columns_win_over_known_names(tmp_path, truth, columns):
    table = {
        "left": MODEL,
        "right": PROBE,
        "cosine": SCORE[::-1],
        "net": SCORE,
        "match": LABEL[::-1],
        "ok": LABEL,
    }
    assert figures(measure(write(tmp_path / "a.csv", table), columns=columns)) == truth


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("gallery,probe", "2"),
        ("gallery,b=probe,score", "either names every column"),
        ("probe,probe,score", "two columns 'probe'"),
        ("a=gallery,bb=probe", "bb"),
    ],
)
def test_wrong_declarations_name_the_cause(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        measure(write(tmp_path / "a.csv", {"a": MODEL, "b": PROBE, "c": SCORE}), columns=columns)


def test_a_pattern_gives_the_subjects_or_names_the_row_that_does_not_fit(truth):
    table = {"gallery": MODEL, "probe": PROBE, "score": SCORE}
    assert figures(measure(table, pattern="{subject}/**")) == truth
    with pytest.raises(InputError, match=r"does not fit the pattern(.|\n)*stray"):
        measure(table | {"probe": ["stray", *PROBE[1:]]}, pattern="{subject}/**")


@pytest.mark.parametrize("layout", ["kaldi", "voxceleb"])
def test_a_key_in_another_order_gives_the_labels(tmp_path, truth, layout):
    order = np.random.default_rng(0).permutation(len(SCORE))
    model, probe, label = (np.array(column)[order].tolist() for column in (MODEL, PROBE, LABEL))
    if layout == "kaldi":
        scores, key = (MODEL, PROBE, SCORE), (model, probe, ["target" if it else "nontarget" for it in label])
    else:
        scores, key = (SCORE, MODEL, PROBE), (label, model, probe)
    assert figures(measure(bare(tmp_path / "scores", *scores), join=bare(tmp_path / "key", *key))) == truth


@pytest.mark.parametrize("short", ["scores", "key"])
def test_a_trial_that_one_table_lacks_stops_the_join(short):
    tables = {"scores": {"score": SCORE}, "key": {"label": LABEL}}
    tables = {name: {"gallery": MODEL, "probe": PROBE, **table} for name, table in tables.items()}
    tables[short] = {name: cells[1:] for name, cells in tables[short].items()}
    with pytest.raises(InputError, match="lacks 1 of its 432 trials"):
        measure(tables["scores"], join=tables["key"])


def test_tables_of_samples_and_subjects_join_to_both_sides(tmp_path, cli, truth):
    owners = dict(zip(MODEL + PROBE, CLAIMED + REAL, strict=True))
    bare(tmp_path / "utt2spk", [name.removesuffix(".wav") for name in owners], [*owners.values()])
    write(tmp_path / "people.csv", {"Who": PEOPLE, "sex": ["F", "M"] * 6})
    write(tmp_path / "a.csv", {"gallery": MODEL, "probe": PROBE, "score": SCORE})
    joins = {"join": [tmp_path / "utt2spk", tmp_path / "people.csv"]}
    result = measure(tmp_path / "a.csv", **joins, join_columns=["sample,subject", "who=subject"], by="sex")
    assert figures(result) == truth
    words = (
        "--join utt2spk --join-columns sample,subject --join people.csv --join-columns who=subject --by sex"
    )
    assert "M " in cli("metrics", "a.csv", *words.split()).stdout


def test_a_table_that_does_not_join_gets_the_option_that_would(tmp_path):
    people = write(tmp_path / "people.csv", {"Who": PEOPLE, "sex": ["F", "M"] * 6})
    with pytest.raises(InputError, match="--join-columns who=subject"):
        measure({"gallery_subject": CLAIMED, "probe_subject": REAL, "score": SCORE}, join=people)


def test_subjects_to_join_by_may_need_a_pattern():
    with pytest.raises(InputError, match=r"--pattern '\{subject}/\*\*'"):
        measure({"gallery": MODEL, "probe": PROBE, "label": LABEL, "score": SCORE}, join={"subject": PEOPLE})


def test_impostors_whom_nothing_links_are_counted_in_a_note():
    probes = [f"utterance{row}" for row in range(len(SCORE))]
    result = measure({"gallery": CLAIMED, "probe": probes, "label": LABEL, "score": SCORE})
    assert "396 of them have no genuine trial" in " ".join(result[0].document["notes"])


def test_a_wrong_label_is_found_in_its_key(tmp_path):
    key = write(tmp_path / "key.csv", {"gallery": MODEL, "probe": PROBE, "label": [*LABEL[:-1], "maybe"]})
    with pytest.raises(InputError, match=r"key\.csv(.|\n)*433: 'maybe'"):
        measure({"gallery": MODEL, "probe": PROBE, "score": SCORE}, join=key)


def test_a_misspelt_subject_is_not_enrolled_by_itself(tmp_path):
    table = {"subject": ["Ann", "ann", "Ann", "Bo", "Bo"], "f0": [1, 2, 3, 4, 5], "f1": [1] * 5}
    with pytest.raises(InputError, match="'ann' is spelt almost as 'Ann'"):
        evaluate(write(tmp_path / "a.csv", table), "embedding")


def test_rows_that_repeat_a_key_must_agree():
    people = {"subject": [*PEOPLE, PEOPLE[0]], "sex": ["F"] * 12 + ["M"]}
    with pytest.raises(InputError, match="an earlier row has this subject, but another sex"):
        measure({"gallery_subject": CLAIMED, "probe_subject": REAL, "score": SCORE}, join=people)


def test_a_column_of_sets_is_the_same_as_a_development_file():
    table = {"gallery_subject": CLAIMED, "probe_subject": REAL, "score": SCORE}
    dev, test = ({name: cells[at] for name, cells in table.items()} for at in (slice(216), slice(216, None)))
    one = measure(table | {"set": ["dev"] * 216 + ["eval"] * 216})
    assert one[0].metrics == measure(test, development=dev)[0].metrics
    pooled = measure(table | {"set": ["dev"] * 216 + ["eval"] * 216}, columns="set=_")
    assert pooled[0].metrics == measure(table)[0].metrics


def test_a_protocol_file_declares_the_same(tmp_path):
    names = [f"{person}/{take}.wav" for person in PEOPLE for take in range(3)]
    embeddings = np.random.default_rng(0).normal(size=(36, 4)) + np.eye(12, 4).repeat(3, axis=0)
    np.savez(tmp_path / "e.npz", names=names, embeddings=embeddings)
    first, second = np.triu_indices(36, 1)
    bare(tmp_path / "t", [names[at] for at in second], [names[at] for at in first])
    write(tmp_path / "people.csv", {"name": PEOPLE, "sex": ["F", "M"] * 6})
    (tmp_path / "p.toml").write_text(
        'format = 1\n[trials]\npairs = "t"\ncolumns = ["probe", "gallery"]\npattern = "{subject}/**"\n'
        'join = [{ file = "people.csv", columns = { name = "subject" } }]\n'
    )
    system = f"precomputed({str(tmp_path / 'e.npz')!r}) | normalized_correlation"
    declared = evaluate(tmp_path / "p.toml", system, by="sex")[0]
    samples = {"subject": np.repeat(PEOPLE, 3), "embedding": embeddings}
    in_memory = evaluate(samples, "embedding", pairs={"gallery": first, "probe": second})[0]
    assert declared.metrics["eer"] == pytest.approx(in_memory.metrics["eer"])
