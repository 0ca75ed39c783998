"""Lists as people write them give the same protocol as a clean one, or a message that names the cause."""

import os
import subprocess
import sys

import numpy as np
import pytest

from biofw.errors import InputError
from biofw.protocols.load import load_protocol
from tests.protocol_files import loaded, pictures, protocol_file, spelt, spelt_pairs, write


@pytest.mark.parametrize(
    ("enrolled", "probed"),
    [("01", "1"), ("1", "1.0"), ("O'Neil", "O\u2019Neil"), ("Ann Lee", "ann\u00a0 lee")],
)
def test_a_probe_of_a_subject_spelt_otherwise_is_no_stranger(enrolled, probed):
    columns = {
        "subject": ["z", "z", enrolled, probed],
        "role": ["gallery", "probe"] * 2,
        "embedding": np.eye(4),
    }
    with pytest.raises(InputError, match=r"is spelt almost.*rename one"):
        load_protocol(columns)
    columns["role"][3] = "gallery"
    assert len(load_protocol(columns).samples.subject_names) == 3


@pytest.mark.parametrize("header", ["Subject ID,File Name,Role", "person,img,role", "identity,image,role"])
@pytest.mark.parametrize(
    ("gallery", "probe"), [("enroll", "query"), ("Enrol", "test"), ("reference", "probe")]
)
def test_the_usual_names_of_columns_and_roles(tmp_path, header, gallery, probe):
    path = write(tmp_path / "m.csv", f"{header}\na,a1,{gallery}\na,a2,{probe}\n")
    assert spelt(load_protocol(path)) == ["- | a1 | a2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Subject Code,File Name,Role\na,1.png,gallery", "--columns subject_code=subject"),
        ("person,user_id,image,role\na,b,1.png,gallery", "--columns user_id=subject"),
        ("file_x,file_y,Decision\na/1.png,a/2.png,Yes", "--columns decision=label"),
    ],
)
def test_a_header_that_is_not_understood_gets_the_fix_for_its_kind(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_protocol(write(tmp_path / "list.csv", text))


def two_sets(folder, one, other):
    return loaded(folder, "role,set", f"a1,gallery,{one} a2,probe,{one} b1,gallery,{other} b2,probe,{other}")


def test_sets_are_used_or_are_plainly_metadata(tmp_path):
    protocol = two_sets(tmp_path, "devel", "Testing")
    assert (spelt(protocol), spelt(protocol, protocol.development)) == (["- | b1 | b2"], ["- | a1 | a2"])
    assert spelt(two_sets(tmp_path, "device1", "device2")) == ["- | a1 b1 | a2 b2"]


@pytest.mark.parametrize("names", [("dev_set", "eval_set"), ("tuning", "holdout"), ("test1", "test2")])
def test_sets_that_would_be_ignored_are_refused(tmp_path, names):
    with pytest.raises(InputError, match="the set must be one of"):
        two_sets(tmp_path, *names)


def test_roles_in_the_set_column_are_refused_unless_a_filter_uses_them(tmp_path):
    rows = "a1,probe a2,gallery t1,train"
    with pytest.raises(InputError, match="Call it `role`"):
        loaded(tmp_path, "set", rows, "")
    assert spelt(loaded(tmp_path, "set", rows, '[roles]\ngallery = { set = "gallery" }')) == ["t1 | a2 | a1"]


def test_faulty_rows_of_several_kinds_are_refused_at_once(tmp_path):
    path = write(tmp_path / "m.csv", "subject,image,role,set\n,1,gallery,dev\na,2,prob,dev\na,3,probe,evl\n")
    with pytest.raises(InputError, match=r"(?s)subject is empty.*row 2.*role must.*row 3.*set must.*row 4"):
        load_protocol(path)


def test_a_whole_number_may_be_written_in_any_way(tmp_path):
    protocol = loaded(tmp_path, "role,fold", "a1,gallery,0 a2,probe,0.0 b1,gallery,1.0 b2,probe,1E+00")
    assert [fold.name for fold in protocol.folds] == ["0", "1"]
    pairs = write(tmp_path / "pairs.csv", "image_a,image_b,same\na/1,a/2,1E+00\na/1,b/1,0.00\n")
    assert spelt_pairs(load_protocol(pairs)) == ["a/1=a/2 a/1~b/1"]


def test_a_missing_number_leaves_decimal_commas_readable(tmp_path):
    path = write(tmp_path / "m.csv", "subject;image;role;nose_x\na;1;gallery;#N/A\na;2;probe;27,5\n")
    assert [*load_protocol(path).samples.metadata["nose_x"]] == ["#N/A", "27.5"]


def test_an_accented_name_is_found_in_an_ascii_locale(tmp_path):
    pictures(tmp_path, "Jos\u00e9/1.png")
    write(tmp_path / "m.csv", "subject,image,role\na,Jos\u00e9/1.png,gallery\na,2.png,probe\n")
    code = "from biofw.protocols.load import *; load_protocol('m.csv').samples.channels['image'].fetch(0)"
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | ascii_only, check=False)
    assert run.returncode == 0


def test_vectors_that_were_guessed_to_be_images_are_embeddings_too(tmp_path):
    vectors = np.random.default_rng(0).random((4, 64))
    np.savez(tmp_path / "relu.npz", X=vectors, y=[1, 1, 2, 2])
    protocol = load_protocol(tmp_path / "relu.npz")
    shapes = {name: source.arrays.shape for name, source in protocol.samples.channels.items()}
    assert shapes == {"image": (4, 8, 8), "embedding": (4, 64)}
    assert protocol.split_by_biofw


@pytest.mark.parametrize(("column", "one_source"), [("age", True), ("range", False), ("nir", False)])
def test_copies_are_left_out_only_where_all_systems_read_the_same(tmp_path, column, one_source):
    cell = "30" if one_source else "other.png"
    write(tmp_path / "samples.csv", f"subject,image,{column}\na,1.png,{cell}\na,2.png,{cell}\n")
    assert load_protocol(protocol_file(tmp_path)).split_by_biofw == one_source
