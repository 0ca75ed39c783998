"""Pair lists, and bob.bio's protocol folders."""

import pickle
from pathlib import Path

import pytest

import biofw
from biofw.errors import InputError
from biofw.protocols.load import load_protocol
from tests.protocol_files import manifest, pictures, protocol_file, spelt, spelt_pairs, write

LFW = "A\t1\t2\nA\t1\t3\nA\t2\tB\t1\nB\t1\tA\t3\nC\t1\t2\nD\t1\t2\nC\t1\tD\t2\nC\t2\tD\t1\n"


def listed(tmp_path, text):
    return load_protocol(write(tmp_path / "pairs.csv", text))


@pytest.mark.parametrize("text", [LFW, f"2\t2\n{LFW}", f"Pairs of View 2\n\n2 2\n{LFW}".replace("\t", " ")])
def test_lfw_folds_with_or_without_the_count_line(tmp_path, text):
    pictures(tmp_path, "A/A_0001.jpg", "A/A_0002.jpg", "B/B_0001.png")
    protocol = listed(tmp_path, text)
    first = "A/A_0001.jpg=A/A_0002.jpg A/A_0001.jpg=A/A_0003.jpg "
    first += "A/A_0002.jpg~B/B_0001.png B/B_0001.png~A/A_0003.jpg"
    assert (protocol.kind, len(protocol.folds), spelt_pairs(protocol)[0]) == ("pairs", 2, first)
    trained = [{protocol.samples.subjects[row] for row in fold.train} for fold in protocol.folds]
    assert trained == [{"C", "D"}, {"A", "B"}]


@pytest.mark.parametrize("text", [f"4\n{LFW}", "A 1 2\nA 1 B 1\nC 1 2\nC 1 D 1\n", f"{LFW}E\t1\t2\n"])
def test_an_lfw_list_in_another_order_is_one_fold(tmp_path, text):
    assert len(listed(tmp_path, text).folds) == 1


@pytest.mark.parametrize(
    "text",
    [
        "image_a,image_b,same\na/1,a/2,1\na/1,b/1,0\n",
        "Img1;Img2;Label\na\\1;./a/2;TRUE\na/1;b\\1;false\n",
        "image_a,image_b,label\na/1,a/2,target\na/1,b/1,nontarget\n",
        "image_a,image_b,match,Ground Truth\na/1,a/2,1,mated\na/1,b/1,-1,non-mated\n",
        "image_a,image_b,type,class\na/1,a/2,genuine,1\na/1,b/1,imposter,2\n",
        "gallery,probe,subject_a,subject_b\na/1,a/2,a,a\na/1,b/1,a,b\n",
    ],
)
def test_a_csv_of_pairs(tmp_path, text):
    protocol = listed(tmp_path, text)
    assert (spelt_pairs(protocol), protocol.samples.subject_names) == (["a/1=a/2 a/1~b/1"], ["a", "b"])


def test_subjects_spelt_almost_alike_are_two_where_the_list_shows_it(tmp_path):
    header = "image_a,image_b,subject_a,subject_b"
    assert spelt_pairs(listed(tmp_path, f"{header}\np,q,007,007\nr,s,7,7\np,s,007,7\n")) == ["p=q r=s p~s"]
    assert spelt_pairs(listed(tmp_path, f"{header},same\np,q,007,007,1\np,s,007,7,0\n")) == ["p=q p~s"]


def test_without_subjects_genuine_pairs_link_the_samples(tmp_path):
    protocol = listed(tmp_path, "image_a,image_b,same\np,q,1\nr,q,1\nr,s,0\n")
    assert spelt_pairs(protocol) == ["p=q r=q r~s"]
    assert [*protocol.samples.subjects] == ["group 1", "group 1", "group 1", "group 2"]
    assert "names no subjects" in " ".join(protocol.notes)


def test_a_fold_never_trains_on_a_subject_that_it_tests_and_says_so(tmp_path):
    protocol = listed(tmp_path, "image_a,image_b,same,fold\na/1,b/1,0,1\na/2,c/1,0,2\n")
    assert spelt(protocol) == ["c/1 | a/1 | b/1", "b/1 | a/2 | c/1"]
    assert "folds share subjects" in protocol.notes[1]


def test_the_columns_of_pairs_and_sides_describe_the_samples(tmp_path):
    text = "id,image_a,image_b,same,race,age_a,age_b\n1,a/1,a/2,1,x,20,30\n2,a/1,b/1,0,x,20,40\n"
    assert listed(tmp_path, text).samples.metadata == {"age": ["20", "30", "40"], "race": ["x", "x", "x"]}


def test_development_pairs_come_from_a_column_or_a_second_list(tmp_path):
    header = "image_a,image_b,same"
    by_column = listed(tmp_path, f"{header},set\na/1,a/2,1,dev\nb/1,c/1,0,test\n")
    write(tmp_path / "dev.csv", f"{header}\na/1,a/2,1\n")
    write(tmp_path / "test.csv", f"{header}\nb/1,c/1,0\n")
    settings = '[trials]\npairs = "test.csv"\ndevelopment_pairs = "dev.csv"'
    for protocol in (by_column, load_protocol(protocol_file(tmp_path, settings, source=""))):
        assert (spelt_pairs(protocol), spelt_pairs(protocol, protocol.development)) == (
            ["b/1~c/1"],
            ["a/1=a/2"],
        )


@pytest.mark.parametrize(
    ("header", "rows", "pairs", "expected"),
    [
        ("", "a1.png a2.png b1.png", "a1.png,a2\nb1,a2.png", "a1.png=a2.png b1.png~a2.png"),
        ("template", "a1,x a2,x a3,y b1,z", "x,y\nz,x", "a1+a2=a3 b1~a1+a2"),
    ],
)
def test_pairs_name_a_manifests_samples_or_templates(tmp_path, header, rows, pairs, expected):
    manifest(tmp_path, header, rows)
    path = protocol_file(tmp_path, '[trials]\npairs = "pairs.csv"')
    write(tmp_path / "pairs.csv", f"gallery,probe\n{pairs}")
    assert spelt_pairs(load_protocol(path)) == [expected]
    with pytest.raises(InputError, match="cannot be combined"):
        load_protocol(write(tmp_path / "both.toml", f"{path.read_text()}\n[folds]\ncolumn = 'x'"))
    write(tmp_path / "pairs.csv", f"gallery,probe\n{pairs}\nq,q")
    with pytest.raises(InputError, match=r"no gallery \w+ of samples.csv has this name:\n  - row 4: 'q'"):
        load_protocol(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"2\t3\n{LFW}", "promise 12 pairs, but it holds 8"),
        (f"{LFW}E\t1\n", r"name number number.*\n  - row 9: 'E 1'"),
        (f"E\tl\t2\n{LFW}", r"row 1: 'E l 2'"),
        (f"{LFW}E\t1\tE\t2\n", "line 9: the subjects are the same"),
        ("image_a,image_b\np,q\n", "needs a column `same`"),
        ("image_a,image_b,same\n", "lists no pairs"),
        ("image_a,image_b,same\np,,1\n", r"lacks a side:\n  - row 2"),
        ("image_a,image_b,same\np,q,maybe\n", "line 2: 'maybe'"),
        ("image_a,image_b,same\np,q,1\np,r,0\np,s,-1\n", "both -1 and 0"),
        ("image_a,image_b,match,ground_truth\np,q,1,1\nr,s,1,0\n", "line 3: .*'ground_truth'.* disagree"),
        ("image_a,image_b,subject_a,subject_b\np,q,1,01\np,r,1,02\n", "line 2: .*'01'.*'1'"),
        ("image_a,image_b,subject_a,subject_b\np,q,a,a\nr,q,A,a\n", "line 3: .*'a'.*'A'"),
        ("image_a,image_b,same\np,q,1\nq,r,1\np,r,0\n", "line 4: the subjects are the same"),
        ("image_a,image_b,subject_a,subject_b\np,q,a,a\np,r,b,c\n", r"another subject elsewhere:\n  - row 3"),
        ("image_a,image_b,same,fold\np,q,1,1\nq,r,0,\n", r"no fold:\n  - row 3"),
    ],
)
def test_a_faulty_pair_list_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, text)


@pytest.fixture
def bob(tmp_path):
    header = "PATH,subject_id,template_id"
    write(tmp_path / "bob/train/for_background_model.csv", "path,subject_id\nt/1,t\n")
    write(tmp_path / "bob/dev/for_enrolling.csv", f"{header}\na/1,a,1\na/2,a,1\nb/1,b,2\n")
    write(tmp_path / "bob/dev/for_probing.csv", f"{header}\na/3,a,2\nb/2,b,1\nb/3,b,1\n")
    return tmp_path / "bob"


def add_eval(bob):
    write(bob / "eval/for_enrolling.csv", "key,subject_id,template_id,fold\nc/1,c,1,x\n")
    write(bob / "eval/for_probing.csv", "key,subject_id,template_id,fold\nc/2,c,1,y\n")


def test_bobs_dev_is_the_evaluation_set_until_there_is_an_eval(bob):
    dev = ["t/1 | a/1+a/2 b/1 | a/3 b/2+b/3"]
    assert spelt(load_protocol(bob)) == dev
    add_eval(bob)
    protocol = load_protocol(bob)
    assert (spelt(protocol), spelt(protocol, protocol.development)) == (["t/1 | c/1 | c/2"], dev)


def test_bobs_sparse_scoring_keeps_the_names_of_each_side_and_set_apart(bob):
    add_eval(bob)
    write(bob / "dev/for_matching.csv", "enroll_template_id,probe_template_id\n1,1\n1,2\n")
    write(bob / "eval/for_matching.csv", "enroll_template_id,probe_template_id\n1,1\n")
    protocol = load_protocol(bob)
    assert spelt_pairs(protocol) == ["c/1=c/2"]
    assert spelt_pairs(protocol, protocol.development) == ["a/1+a/2~b/2+b/3 a/1+a/2=a/3"]


def test_messages_name_bobs_list_and_the_missing_data_option(bob):
    samples = load_protocol(bob).samples
    assert samples.describe(3).endswith("row 2 of dev/for_probing.csv)")
    assert (
        f"{pickle.loads(pickle.dumps(samples.lines))[3]}" == "2 of dev/for_probing.csv"
    )  # as a worker gets it
    with pytest.raises(InputError, match="--data DIR"):
        biofw.evaluate(bob, "l1")


def test_bobs_paths_get_their_extensions_from_the_data_folder(bob, tmp_path):
    data = pictures(tmp_path / "data", "a/1.pgm", "a/2.png")
    write(data / "a/1.pos", "reye 3 4")
    paths = load_protocol(bob, data=data).samples.channels["image"].paths
    assert [Path(path) for path in paths[:2]] == [data / "a/1.pgm", data / "a/2.png"]
    pictures(data, "a/1.jpg")
    with pytest.raises(InputError, match=r"could be \.jpg or \.pgm"):
        load_protocol(bob, data=data)


def test_a_protocol_file_adds_settings_to_bobs_lists(bob, tmp_path):
    path = protocol_file(tmp_path, '[templates]\nrule = "mean_feature"', source='bob = "bob"')
    assert load_protocol(path).spec.templates.rule == "mean_feature"


def test_bobs_eye_columns_get_the_names_that_align_reads(bob):
    write(bob / "dev/for_probing.csv", "path,subject_id,template_id,LEYE_X,REYE_Y\na/3,a,1,40,21\n")
    metadata = load_protocol(bob).samples.metadata
    assert (metadata["left_eye_x"][3], metadata["right_eye_y"][3]) == ("40", "21")


def test_a_bob_template_of_two_subjects_is_refused(bob):
    write(bob / "dev/for_probing.csv", "path,subject_id,template_id\na/3,a,1\nb/2,b,1\n")
    with pytest.raises(InputError, match=r"dev/for_probing.csv: .* two subjects:\n  - row 3"):
        load_protocol(bob)
