"""Roles by filter, sets, folds, splits and templates."""

import re

import pytest

from biofw.errors import InputError
from tests.protocol_files import loaded, spelt

ANGLES = "a1,0,M a2,15,M a3,40,M b1,0.0,F b2,-30,F c1,0,F c2,60,F"


@pytest.mark.parametrize(
    ("roles", "expected"),
    [
        ("gallery = { angle = 0 }", "- | a1 b1 c1 | a2 a3 b2 c2"),
        ('gallery = { angle = "0" }', "- | a1 c1 | a2 a3 b1 b2 c2"),
        ("gallery = { position = { at_most = 2 } }", "- | a1+a2 b1+b2 c1+c2 | a3"),
        ("probe = { angle = { not = 0 } }", "- | a1 b1 c1 | a2 a3 b2 c2"),
        ('train = { subject = "c" }', "c1 c2 | a1 b1 | a2 a3 b2"),
        ("gallery = { angle = 0 }\nprobe = { angle = { above = 15, below = 60 } }", "- | a1 b1 c1 | a3"),
        (
            'gallery = { angle = 0 }\nprobe = [{ angle = [15, 60] }, { Sex = "f", angle = -30 }]',
            "- | a1 b1 c1 | a2 b2 c2",
        ),
    ],
)
def test_filters_choose_the_roles(tmp_path, roles, expected):
    assert spelt(loaded(tmp_path, "angle,sex", ANGLES, f"[roles]\n{roles}")) == [expected]


@pytest.mark.parametrize(
    ("roles", "expected"),
    [
        ("probe = { role = 'probe', pose = 0 }", "t1 | a1 b1 | a2 b2"),
        ("train = { subject = 'b' }", "b1 b2 | a1 | a2 a3"),
        ("gallery = { role = 'probe' }\nprobe = { role = 'gallery' }", "t1 | a2+a3 b2 | a1 b1"),
    ],
)
def test_a_role_with_no_filter_comes_from_the_column(tmp_path, roles, expected):
    rows = "a1,gallery,0 a2,Probe,0 a3,probe,9 b1,gallery,0 b2,probe,0 t1,train,0"
    assert spelt(loaded(tmp_path, "role,pose", rows, f"[roles]\n{roles}")) == [expected]


def test_rows_with_no_role_are_counted(tmp_path):
    protocol = loaded(
        tmp_path, "angle,sex", ANGLES, "[roles]\ngallery = { angle = 0 }\nprobe = { angle = 15 }"
    )
    assert protocol.notes[1:] == ["The protocol uses 4 of the 7 samples listed."]


def test_a_derived_column_takes_the_first_value_that_fits(tmp_path):
    settings = "[columns.Light]\nfront = { angle = 0 }\nright = { angle = { at_least = 0 } }"
    light = loaded(tmp_path, "angle,sex", ANGLES, settings).samples.metadata["light"]
    assert light == ["front", "right", "right", "front", "", "front", "right"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[roles]\ngallery = { angel = 0 }", "Unknown column 'angel'. Did you mean 'angle'"),
        ("[roles]\ngallery = { angle = 5 }", r"passes the filter of \[roles\] gallery"),
        ("[roles]\ngallery = { sex = { above = 1 } }", r"sex must be a number.*\n  - row 2: 'M'"),
        ("[columns.sex]\nx = {}", "would replace"),
        ("[splits]\ntest_subjects = 4", "4 test subjects, but only 3"),
        ("[channels.nir]", "Unknown column 'nir'"),
        ("[sets]\ndevelopment = { sex = 'F' }\nevaluation = { subject = 'c' }", r"both sets:\n  - row 7"),
        ("[sets]\ndevelopment = { sex = 'X' }", "no gallery samples in the development set"),
        ("[expect]\nsubjects = 4\nprobes = 4", r"expects:\n  - subjects: 3, where 4 are expected$"),
        ("[expect]\nprobes_per_subject = 1\ncolumns = ['x']", r"no column 'x'\n.*but a has 2$"),
    ],
)
def test_settings_that_do_not_suit_the_data_are_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, "angle,sex", ANGLES, settings)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        pytest.param(
            "a1,gallery,10 a2,probe,10 b1,gallery,2 b2,probe,2",
            ["a1 a2 | b1 | b2", "b1 b2 | a1 | a2"],
            id="folds of subjects train on one another",
        ),
        pytest.param(
            "a1,gallery,1 a2,probe,1 b1,gallery,2 b2,probe,2 t1,train, t2,train,0",
            ["t1 t2 | a1 | a2", "t1 t2 | b1 | b2"],
            id="training rows of no fold serve all",
        ),
        pytest.param(
            "a1,gallery,1 a2,probe,1 a3,train,1 b1,gallery,2 b2,probe,2 b3,train,2",
            ["b3 | a1 | a2", "a3 | b1 | b2"],
            id="a tested subject's training rows serve the other folds",
        ),
        pytest.param(
            "a1,gallery,1 a2,probe,1 b1,train,1 b1,gallery,2 b2,probe,2 a1,train,2",
            ["b1 | a1 | a2", "a1 | b1 | b2"],
            id="each fold lists its own training rows",
        ),
        pytest.param(
            "a1,gallery,1 a2,probe,1 a2,gallery,2 a1,probe,2",
            ["- | a1 | a2", "- | a2 | a1"],
            id="the same subjects in every fold",
        ),
        pytest.param(
            "a1,gallery, b1,gallery, a2,probe,1 b2,probe,2 c1,probe,2",
            ["- | a1 b1 | a2", "- | a1 b1 | b2 c1"],
            id="one gallery for all folds",
        ),
        pytest.param(
            "a1,gallery,1 a2,probe,1 b1,gallery,2 b2,probe,2 c1,gallery,2 a3,gallery,2",
            ["b1 b2 c1 a3 | a1 | a2", "a1 a2 | a3 b1 c1 | b2"],
            id="a subject who strays into another fold stays a leak",
        ),
        pytest.param(
            "a1,gallery,1 a2,probe,1 b2,probe,1 b1,gallery,2 a2,probe,2 b2,probe,2",
            ["- | a1 | a2 b2", "- | b1 | a2 b2"],
            id="each fold leaves someone else unenrolled",
        ),
        pytest.param("a1,gallery, a2,probe,", ["- | a1 | a2"], id="an empty column is no column"),
    ],
)
def test_a_fold_column(tmp_path, rows, expected):
    assert spelt(loaded(tmp_path, "role,fold", rows)) == expected


def test_without_roles_folds_of_samples_probe_one_another(tmp_path):
    protocol = loaded(tmp_path, "part", "a1,x a2,y a3,y b1,x b2,y", "[folds]\ncolumn = 'part'")
    assert spelt(protocol) == ["- | a2+a3 b2 | a1 b1", "- | a1 b1 | a2 a3 b2"]
    assert "against the other folds" in protocol.notes[1]


def test_other_folds_train_on_rows_that_are_never_tested(tmp_path):
    settings = "[roles]\ngallery = { position = 1 }\nprobe = { position = 3 }"
    protocol = loaded(tmp_path, "fold", "a1,1 a2,1 a3,1 b1,2 b2,2 b3,2", settings)
    assert spelt(protocol) == ["b1 b2 b3 | a1 | a3", "a1 a2 a3 | b1 | b3"]


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("role,fold", "a1,gallery,1 a2,probe,1 a3,probe,", r"a probe has no fold:\n  - row 4"),
        ("role,fold", "a1,gallery,1 a2,probe,1 b1,probe,2", "no gallery samples in fold 2"),
        ("role,fold", "a1,gallery,1 a2,probe,1 b1,gallery,2 a3,probe,2", r"another fold.*\n  - row 5: 'a'"),
        ("role,set", "a1,gallery,dev a2,probe,dev a3,probe,evl", r"row 4: 'evl'"),
        ("role,set", "a1,gallery,dev a2,probe,dev a3,probe,", r"development or evaluation:\n  - row 4"),
    ],
)
def test_no_probe_drops_out_of_the_folds_and_sets(tmp_path, header, rows, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, header, rows)


@pytest.mark.parametrize(
    ("header", "settings"), [("role,set", None), ("role,half", "[sets]\ndevelopment = { half = 'Dev' }")]
)
def test_development_and_evaluation_share_their_training(tmp_path, header, settings):
    rows = "a1,gallery,Dev a2,probe,Dev b1,gallery,test b2,probe,EVAL t1,train,Dev t2,train,"
    protocol = loaded(tmp_path, header, rows, settings)
    assert spelt(protocol) == ["t1 t2 | b1 | b2"]
    assert spelt(protocol, protocol.development) == ["t1 t2 | a1 | a2"]


@pytest.mark.parametrize("values", [("dev", "dev"), ("A", "B")])
def test_a_set_column_that_does_not_divide_gives_one_set(tmp_path, values):
    protocol = loaded(tmp_path, "role,set", "a1,gallery,{} a2,probe,{}".format(*values))
    assert (spelt(protocol), list(protocol.development)) == (["- | a1 | a2"], [])


def test_splits_are_seeded_disjoint_and_blind_to_the_order_of_subjects(tmp_path):
    def subjects(letters, seed):
        rows = " ".join(f"{letter}1 {letter}2" for letter in letters)
        settings = "[splits]\nrepeats = 6\ntest_subjects = 4\nunenrolled_subjects = 1"
        protocol = loaded(tmp_path, "", rows, settings, seed=seed)
        return [
            [
                {protocol.samples.subjects[row] for row in rows}
                for rows in (f.train, f.gallery.rows, f.probes.rows)
            ]
            for f in protocol.folds
        ]

    splits = subjects("abcdefghij", 0)
    assert splits == subjects("jihgfedcba", 0) != subjects("abcdefghij", 1)
    assert len({frozenset(probes) for _, _, probes in splits}) > 3
    for train, gallery, probes in splits:
        assert (len(train), len(gallery), len(probes), len(train | probes)) == (6, 3, 4, 10)
        assert gallery < probes


@pytest.mark.parametrize(
    ("settings", "expected", "unit"),
    [
        ("", "a1+a2 a3 b1 | a4+a5 b2 b3", "a probe template against a gallery template, .* best score"),
        (
            "gallery = 'subject'\nprobe = 'sample'",
            "a1+a2+a3 b1 | a4 a5 b2 b3",
            "a subject's best gallery sample",
        ),
        (
            "gallery = 'sample'\nprobe = 'sample'",
            "a1 a2 a3 b1 | a4 a5 b2 b3",
            "a probe against a gallery sample$",
        ),
        ("probe = 'subject'\nrule = 'mean_feature'", "a1+a2 a3 b1 | a4+a5 b2+b3", "mean feature"),
    ],
)
def test_templates(tmp_path, settings, expected, unit):
    rows = "a1,gallery,1 a2,gallery,1 a3,gallery,2 b1,gallery,1 a4,probe,1 a5,probe,1 b2,probe, b3,probe,"
    protocol = loaded(tmp_path, "role,template", rows, f"[templates]\n{settings}")
    assert spelt(protocol) == [f"- | {expected}"]
    assert re.search(unit, protocol.unit)


def test_all_pairs_is_one_list_without_the_training_rows(tmp_path):
    protocol = loaded(
        tmp_path, "", "b1 a1 a2 t1", "[trials]\nall_pairs = true\n[roles]\ntrain = { subject = 't' }"
    )
    assert (protocol.kind, spelt(protocol)) == ("all_pairs", ["t1 | a1 a2 b1 | a1 a2 b1"])
