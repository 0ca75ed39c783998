"""The same scores, or embeddings, give the same figures whatever holds them."""

import bz2
import gzip
import lzma
import tarfile
import zipfile

import numpy as np
import polars as pl
import pytest
import scipy.io
from sklearn.metrics import roc_auc_score

from biofw import InputError, evaluate, measure
from biofw.data import bulk
from tests.scorefiles import synthetic

TABLE = synthetic.columns()
FRAME = pl.DataFrame(TABLE)
GENUINE, SCORE = synthetic.genuine(TABLE), FRAME.to_series(-1).to_numpy()

SUBJECT = np.arange(12).repeat(3)
EMBEDDINGS = np.random.default_rng(0).normal(size=(36, 6)) + 2 * np.eye(12, 6)[SUBJECT]
NAMES = [f"s{subject}/{row}.png" for row, subject in enumerate(SUBJECT)]
FIRST, SECOND = np.triu_indices(36, 1)
UNIT = EMBEDDINGS / np.linalg.norm(EMBEDDINGS, axis=1, keepdims=True)
PAIRS_AUC = roc_auc_score(SUBJECT[FIRST] == SUBJECT[SECOND], (UNIT @ UNIT.T)[FIRST, SECOND])


def auc(result):
    return pytest.approx(result[0].metrics["auc"]["value"])


def zipped(path, *names):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ("in/scores.csv", "__MACOSX/in/._scores.csv"):
            archive.writestr(name, FRAME.write_csv())


def tarred(path):
    FRAME.write_csv(inner := path.with_name("scores-dev.csv"))
    with tarfile.open(path, "w:gz") as archive:
        archive.add(inner, inner.name)


WRITERS = {
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_csv().encode())),
    "a.xz": lambda path: path.write_bytes(lzma.compress(FRAME.write_csv().encode())),
    "a.bz2": lambda path: path.write_bytes(bz2.compress(FRAME.write_csv().encode())),
    "a.zip": zipped,
    "a.tar.gz": tarred,
    "a.parquet": FRAME.write_parquet,
    "a.xlsx": FRAME.write_excel,
    "titled.XLSX": lambda path: FRAME.write_excel(path, position="B3"),
    "a.npz": lambda path: np.savez(path, **TABLE),
    "a.mat": lambda path: scipy.io.savemat(
        path, {name: np.array(it, object if isinstance(it[0], str) else float) for name, it in TABLE.items()}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_of_scores(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert measure(tmp_path / name)[0].metrics == measure(TABLE)[0].metrics


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_is_named(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=name):
        measure(path)


def test_an_archive_of_several_files_names_them(tmp_path):
    zipped(tmp_path / "a.zip", "dev.csv", "eval.csv")
    with pytest.raises(InputError, match=r"dev\.csv.*eval\.csv"):
        measure(tmp_path / "a.zip")


def test_a_long_file_is_parsed_in_blocks_that_may_differ_in_spelling(tmp_path, monkeypatch):
    monkeypatch.setattr(bulk, "BLOCK_BYTES", 2000)
    scores = [*map(str, SCORE[:-1]), "N/A"]
    FRAME.with_columns(pl.Series(FRAME.columns[-1], scores)).write_csv(tmp_path / "a.csv")
    expected = measure(TABLE | {FRAME.columns[-1]: [*SCORE[:-1], np.nan]})
    assert measure(tmp_path / "a.csv")[0].metrics == expected[0].metrics


def test_arrays_of_scores(tmp_path):
    classes, expected = (
        {"genuine": SCORE[GENUINE], "impostor": SCORE[~GENUINE]},
        roc_auc_score(GENUINE, SCORE),
    )
    scipy.io.savemat(tmp_path / "classes.mat", classes)
    np.save(tmp_path / "columns.npy", np.column_stack([SCORE, GENUINE]))
    assert auc(measure(tmp_path / "classes.mat")) == expected
    assert auc(measure(tmp_path / "columns.npy", columns="score,label")) == expected
    assert auc(measure(SCORE[:, None], labels=GENUINE[:, None])) == expected
    assert auc(measure(**{name: scores[:, None] for name, scores in classes.items()})) == expected


def test_tensors_of_scores():
    torch = pytest.importorskip("torch")
    scores = torch.tensor(SCORE[:, None], requires_grad=True)
    assert auc(measure(scores, labels=torch.tensor(GENUINE))) == roc_auc_score(GENUINE, SCORE)


WIDE = pl.DataFrame({"name": NAMES}).hstack(pl.DataFrame(EMBEDDINGS))
STORES = {
    "e.csv": WIDE.write_csv,
    "e.parquet": WIDE.write_parquet,
    "lists.parquet": pl.DataFrame({"name": NAMES, "embedding": EMBEDDINGS.tolist()}).write_parquet,
    "e.xlsx": WIDE.write_excel,
    "e.npz": lambda path: np.savez(path, names=NAMES, embeddings=EMBEDDINGS),
    "e.mat": lambda path: scipy.io.savemat(
        path, {"names": np.array(NAMES, object), "embeddings": EMBEDDINGS}
    ),
}
PAIRS = {
    "gallery": np.take(NAMES, FIRST),
    "probe": np.take(NAMES, SECOND),
    "same": SUBJECT[FIRST] == SUBJECT[SECOND],
}


@pytest.mark.parametrize("name", STORES)
def test_embeddings_are_looked_up_without_any_sample_file(tmp_path, name):
    STORES[name](tmp_path / name)
    assert (
        auc(evaluate(PAIRS, f"precomputed({str(tmp_path / name)!r}) | normalized_correlation")) == PAIRS_AUC
    )


@pytest.mark.parametrize("name", STORES)
def test_embeddings_are_a_protocol_with_pairs(tmp_path, name):
    STORES[name](tmp_path / name)
    assert auc(evaluate(tmp_path / name, "embedding", pairs=PAIRS)) == PAIRS_AUC


@pytest.mark.parametrize("files", [{}, {"path": NAMES}])
def test_a_manifests_numbered_columns_are_its_embeddings(tmp_path, files):
    table = pl.DataFrame({"subject": SUBJECT, "age": 100 * np.arange(36), **files}).hstack(
        pl.DataFrame(EMBEDDINGS)
    )
    table.write_csv(tmp_path / "samples.csv")
    expected = evaluate({"subject": SUBJECT, "embedding": EMBEDDINGS}, "embedding")[0].metrics
    assert evaluate(tmp_path / "samples.csv", "embedding")[0].metrics == expected


def test_pairs_in_memory_hold_their_arrays_or_give_rows():
    arrays = {"embedding_a": EMBEDDINGS[FIRST], "embedding_b": EMBEDDINGS[SECOND], "same": PAIRS["same"]}
    held = evaluate(arrays, "embedding")
    rows = evaluate(
        {"subject": SUBJECT, "embedding": EMBEDDINGS}, "embedding", pairs={"gallery": FIRST, "probe": SECOND}
    )
    assert auc(held) == auc(rows).expected == pytest.approx(PAIRS_AUC)
    assert held[0].counts["subjects"] == rows[0].counts["subjects"] == 12


def test_pairs_of_more_samples_than_a_block_holds(monkeypatch):
    monkeypatch.setattr("biofw.engine.features._BLOCK_BYTES", 5 * EMBEDDINGS[0].nbytes)
    samples = {"subject": SUBJECT, "embedding": EMBEDDINGS}
    assert auc(evaluate(samples, "embedding", pairs={"gallery": FIRST, "probe": SECOND})) == PAIRS_AUC
