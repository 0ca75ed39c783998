"""Whatever a table or a saved run holds, the outcome is a result or an InputError."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import biofw
from biofw.data import bulk
from biofw.data.sheets import HEAD_LINES, Sheet
from biofw.data.tables import Table
from biofw.data.text import Names
from biofw.errors import InputError
from biofw.trials.participants import linked_subjects

HEADERS = [
    [],
    ["label", "score"],
    ["subject", "label", "score", "fold"],
    ["probe", "template", "label", "distance"],
    ["probe", "probe_subject", "reference_subject", "score"],
]
CELLS = ["0", "1", "1", "0", "-1", "0.5", "0,25", "a", "b", "nan", "inf", "-inf", "1e999", "1e308", "-1e308"]
ODD = [
    "",
    " ",
    '"',
    '"a"',
    '""',
    '"a\nb"',
    "#",
    "#1",
    "\r",
    "\n",
    "\t",
    ",",
    ";",
    "é",
    "\xa0",
]
DELIMITERS = st.sampled_from(",;\t ")


@st.composite
def tables(draw):
    header, delimiter = draw(st.sampled_from(HEADERS)), draw(DELIMITERS)
    width = len(header) or draw(st.integers(1, 5))
    row = st.tuples(*(st.sampled_from("01" if name == "label" else CELLS) for name in header or [""] * width))
    text = "\n".join(map(delimiter.join, [header, *draw(st.lists(row, max_size=8))]))
    for odd in draw(st.lists(st.sampled_from(ODD), max_size=2)):
        place = draw(st.integers(0, len(text)))
        text = text[:place] + odd + text[place:]
    return text.encode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("malformed")


@settings(max_examples=100)
@given(content=tables() | tables() | st.binary(max_size=40), by=st.sampled_from([None, "score"]))
def test_any_table_gives_a_result_or_an_input_error(folder, content, by):
    path = folder / "table.csv"
    path.write_bytes(content)
    for read in (
        lambda: Table.read(path, ["subject"]),
        lambda: biofw.load(biofw.measure(path, by=by, out=folder / "run").folder),
        lambda: biofw.measure(path, true_pairs=path),
        lambda: biofw.measure(genuine=path, impostor=path).to_json(),
    ):
        with suppress(biofw.InputError):
            read()


@settings(max_examples=200)
@given(
    rows=st.lists(
        st.lists(st.lists(st.sampled_from(["a", "1"] * 12 + ODD), max_size=2), max_size=3), max_size=4
    ),
    delimiter=DELIMITERS,
    width=st.integers(1, 3),
    skip=st.integers(0, 1),
)
def test_the_fast_parser_agrees_with_the_general_one_or_declines(rows, delimiter, width, skip):
    text = "\n".join(delimiter.join(map("".join, row)) for row in rows)
    sheet = Sheet("table", text.encode(), delimiter, ["x"] * width, skip)
    try:
        fast = bulk.parse(sheet)
    except InputError:
        with pytest.raises(InputError):
            sheet.cells(width)
    else:
        assert fast is None or list(map(bulk.text, fast)) == sheet.cells(width)[0]


@settings(max_examples=200)
@given(
    rows=st.lists(st.lists(st.sampled_from([*"0179", "10", "100", "2147483647"]), min_size=2, max_size=2)),
    odd=st.sampled_from(["7", "07", "00", "+7", "-7", "-0", " 7", "7.0", "1e3", "2147483648", "\u0667", ""]),
    ending=st.sampled_from(["\n", "\r\n"]),
    header=st.booleans(),
    last=st.booleans(),
)
def test_whole_numbers_keep_their_spelling(rows, odd, ending, header, last):
    rows = [["a", "b"]] * header + [["7", "0"]] * HEAD_LINES + rows + [["1", odd]]
    text = ending.join(map(",".join, rows)) + ending * last
    table = Table.from_sheet(Sheet("table", text.encode(), ",", ["a", "b"], header))
    assert (table.columns["b"].dtype == pl.Int32) == (odd == "7")
    for at, name in enumerate("ab"):
        cells = [row[at].strip() for row in rows[header:]]
        assert (table.names(name).values, [*table.names(name)]) == (sorted(set(cells)), cells)


@given(edges=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1))
def test_subjects_are_the_connected_samples(edges):
    from scipy.sparse import coo_array, csgraph

    first, second = np.array(edges).T
    names = list("0123456789")
    _, subject, other = linked_subjects(Names(names, first), Names(names, second), np.ones(len(edges), bool))
    component = csgraph.connected_components(coo_array((np.ones(len(edges)), (first, second)), (10, 10)))[1][
        first
    ]
    assert (subject == other).all()
    assert ((subject[:, None] == subject) == (component[:, None] == component)).all()


@settings(max_examples=60)
@given(data=st.data(), name=st.sampled_from(["results.json", "data/index.json"]))
def test_any_edit_of_a_saved_run_gives_a_result_or_an_input_error(folder, data, name):
    run = shutil.copytree(Path(__file__).parents[1] / "runs/format-1", folder / "edited", dirs_exist_ok=True)
    holder = document = json.loads((run / name).read_text())
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 4))):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, -1, 0.5, 1e308, "", "x", [], {}, [0], True]))
    (run / name).write_text(json.dumps(document))
    with suppress(biofw.InputError):
        repr(biofw.compare(biofw.load(run)))
