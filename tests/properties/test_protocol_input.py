"""Whatever a protocol's files hold, the outcome is a consistent protocol or an InputError."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from biofw.data.patterns import Pattern
from biofw.errors import InputError
from biofw.protocols.load import load_protocol
from biofw.protocols.role_counts import count_table
from tests.protocol_files import pictures, write

MANY = settings(max_examples=150)
ODD = st.sampled_from(
    ["", " ", "nan", "-1", "1e999", "..", "/", "\\", "C:\\", "é", "\0", "٣", "x" * 300, '"']
)
SAMPLE = st.sampled_from(["a/1", "a/2", "b/1", "b/2.png", "c/1", "p", "q"])
CELLS = {
    "subject": st.sampled_from("abc"),
    "role": st.sampled_from(["gallery", "probe", "train"]),
    "set": st.sampled_from(["dev", "eval", "eval", "train"]),
    **dict.fromkeys(("fold", "template", "same", "angle"), st.sampled_from("01")),
    **dict.fromkeys(("subject_a", "subject_b"), st.sampled_from("ab")),
    **dict.fromkeys(("image", "range", "image_a", "image_b"), SAMPLE),
}
LINES = [
    'samples.manifest = "samples.csv"', 'samples.folder = "."', 'samples.pattern = "{subject}/{angle:d}.*"',
    'samples.bob = "."', 'trials.pairs = "pairs.csv"', 'trials.development_pairs = "pairs.csv"',
    "trials.all_pairs = true", "roles.gallery = { angle = 0 }", "roles.probe = { angle = { above = 0 } }",
    "roles.train = { subject = 'c' }", "roles.probe = {}", "roles.gallery = []", "folds.column = 'angle'",
    "splits = { test_subjects = 2, repeats = 2 }", "sets.development = { position = [1, 3] }",
    "templates.gallery = 'sample'", "templates.probe = 'angle'", "columns.fold.x = { angle = 1 }",
    "expect.probes_per_subject = 1", "channels.range.hole = nan", "channels.x.stack = 'samples.csv'",
    "channels.subject = {}", "allow = ['enrolled_probes']",
]  # fmt: skip
VALUES = st.recursive(
    ODD.map(json.dumps) | st.sampled_from(["1", "-1", "true", "inf", "1979-05-27", "9" * 30]),
    lambda inner: inner.map("[{}]".format) | inner.map("{{ not = {} }}".format),
    max_leaves=3,
)


@st.composite
def tables(draw, required, optional):
    names = [*required, *draw(st.lists(st.sampled_from(optional), unique=True))]
    rows = draw(st.lists(st.tuples(*(CELLS[name] for name in names)).map(list), min_size=4, max_size=12))
    if draw(st.booleans()):
        draw(st.sampled_from(rows))[draw(st.integers(0, len(names) - 1))] = draw(ODD)
    return "\n".join(map(",".join, [names, *rows]))


MANIFESTS = tables(["subject", "image"], ["role", "angle", "fold", "set", "template", "range"])
PAIRS = tables(["image_a", "image_b"], ["same", "fold", "set", "subject_a", "subject_b", "angle"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return pictures(tmp_path_factory.mktemp("protocol"), "a/0.png", "a/1.png", "b/0.png", "b/1.png")


def try_loading(source):
    try:
        protocol = load_protocol(source)
    except InputError:
        return
    count_table(protocol)
    assert not any(name.startswith(("/", "../", "C:/")) or not name for name in protocol.samples.names)
    subject = protocol.samples.subject_numbers
    for fold in [*protocol.folds, *protocol.development]:
        assert fold.pairs or (np.diff(subject[fold.gallery.first_rows]) >= 0).all()
        for side in (fold.gallery, fold.probes):
            assert len(side) > 0
            assert (subject[side.rows] == np.repeat(subject[side.first_rows], side.sizes)).all()


@MANY
@given(tables(["subject", "image", "role"], ["fold", "set", "template", "range"]) | PAIRS)
def test_bare_lists(folder, text):
    try_loading(write(folder / "samples.csv", text))


@MANY
@given(st.lists(st.lists(st.sampled_from(["A", "B", "1", "2", "0"]) | ODD, max_size=5).map("\t".join)))
def test_lfw_lists(folder, lines):
    try_loading(write(folder / "pairs.txt", "\n".join([*lines[:2], "A\t1\t2", *lines[2:]])))


@MANY
@given(
    st.sampled_from(LINES[:5]),
    st.lists(st.sampled_from(LINES[2:]), unique=True, max_size=4),
    MANIFESTS,
    PAIRS,
)
def test_settings_in_any_combination(folder, source, lines, samples, pairs):
    write(folder / "samples.csv", samples)
    write(folder / "pairs.csv", pairs)
    try_loading(write(folder / "mine.toml", "\n".join(["format = 1", source, *lines])))


@MANY
@given(st.sampled_from(["format = 1", *LINES]), VALUES, st.booleans())
def test_any_value_for_any_key(folder, line, value, with_source):
    write(folder / "samples.csv", "subject,image,angle\na,1,0\na,2,1\n")
    lines = (
        ["format = 1"] * (line != "format = 1") + LINES[:with_source] + [f"{line.split(' =')[0]} = {value}"]
    )
    try_loading(write(folder / "mine.toml", "\n".join(lines)))


@MANY
@given(
    st.lists(
        st.sampled_from(
            ["{subject}", "{n:d}", "{n}", "{x:2}", "{x:path}", "{", "}", "*", "/", "]", "+", "(", "_"]
        )
        | ODD
    )
)
def test_patterns(parts):
    with suppress(InputError):
        pattern = Pattern.parse("".join(parts))
        fields = pattern.read("a/b_1]+(_2")
        assert fields is None or len(fields) == len(pattern.fields)


@MANY
@given(
    st.dictionaries(
        st.sampled_from(["image", "role", "fold", "name", "embedding", "", 3]),
        st.lists(
            ODD | st.sampled_from([None, 1, 2.5, [1, 2], [[1], []], b"\xff", {}]), min_size=2, max_size=2
        )
        | st.sampled_from([np.ones((2, 3)), np.ones((2, 0)), np.array([["a"], ["b"]]), np.float32(1), None]),
    )
)
def test_columns_in_memory(columns):
    try_loading({"subject": ["a", "a"], **columns})
