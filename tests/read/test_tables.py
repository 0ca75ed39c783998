import gzip
import subprocess
import sys

import pytest

from biofw import InputError
from biofw.data import unpacking
from biofw.data.sheets import read_sheet
from biofw.data.tables import Table
from biofw.data.text import normalise

CLEAN = "subject,image,light_angle\nJosé,a b.png,12.5\n007,b.png,-3\n7,c.png,\nNA,d.png,0.25\n"
COLUMNS = {
    "subject": ["José", "007", "7", "NA"],
    "image": ["a b.png", "b.png", "c.png", "d.png"],
    "light_angle": ["12.5", "-3", "", "0.25"],
}
GERMAN = CLEAN.replace(",", ";").replace("2.5", "2,5").replace("0.25", "0,25")


def read_rows(path):
    return list(read_sheet(path).without_header().rows())


def cells(path):
    table = Table.read(path, ["subject"])
    return {name: list(table.text(name)) for name in table.columns}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "list.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.replace("12.5", '"12,5"').replace("0.25", '"0,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace("a b.png", '"a b.png"').replace(",\n", ',""\n').replace(",", "  "),
    "padding": CLEAN.replace(",", " , "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "joined files": CLEAN.replace("\n007", "\n\ufeff007"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "short row": CLEAN.replace(",\n", "\n"),
    "title that names a column": "Subject list for 2024, by the lab\nSubject;;\n\n" + GERMAN,
    "excel's hint": "sep=;\n" + GERMAN,
    "comment": CLEAN + "# checked\n",
    "header spelling": CLEAN.replace("subject,image,light_angle", " SUBJECT ,Image,Light Angle"),
    "index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_clean_table(saved, content):
    assert cells(saved(content)) == COLUMNS


def test_lines_count_titles_empty_rows_and_breaks_in_cells(saved):
    table = Table.read(saved('Title\nsubject,note\n\na,"two\nlines"\n#1,x\n'), ["subject"])
    assert table.lines == [4, 6]
    assert table.columns["subject"] == ["a", "#1"]


def test_valid_utf8_is_never_taken_for_another_encoding(saved):
    assert cells(saved("subject\n×÷\nÃ©\n"))["subject"] == ["×÷", "Ã©"]  # noqa: RUF001


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('subject,x\na,"1,234"\n', "1,234"),
        ("subject;x\na;1,234\n", "1.234"),
        ("subject;x\na;1,2,3\n", "1,2,3"),
    ],
)
def test_a_comma_becomes_a_point_only_where_it_is_decimal(saved, content, expected):
    assert cells(saved(content))["x"] == [expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        ("name,image\na,b\n", "with subject. It begins with:\n.*'name,image'"),
        ("subject,angle\na,1\nb,12,5\n", "line 3: 3 cells where 2 are expected; the last is '5'"),
        ("subject image role\na probe\n", "line 2: 'a probe' has fewer than 3"),
        ('subject,image\na,"b\nc,d\n', "line 2: a quotation mark is unclosed"),
        ("subject,image,Image\n", "two columns are called 'image'"),
        (b"PK\x03\x04\x14\x00\x00\x00", "damaged archive"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged archive"),
    ],
)
def test_a_fault_is_named(saved, content, message):
    with pytest.raises(InputError, match=message):
        Table.read(saved(content), ["subject"])


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "none.csv", tmp_path):
        with pytest.raises(InputError, match=f"Cannot read {path}"):
            read_rows(path)


@pytest.mark.parametrize("delimiter", ["\t", ";", ",", ", ", " ", "   "])
def test_rows_without_a_header_may_differ_in_length(saved, delimiter):
    rows = [["10", "300"], ["Abel", "1", "4"], ["Abel", "1", "Zico", "2"]]
    path = saved("".join(delimiter.join(row) + delimiter + "\r\n\r\n" for row in rows))
    assert read_rows(path) == list(zip([1, 3, 5], rows, strict=True))


def test_decimal_commas_between_spaces_do_not_split(saved):
    assert [row.cells for row in read_rows(saved("1 0,5\n-1 -0,25\n"))] == [["1", "0,5"], ["-1", "-0,25"]]


def test_normalise():
    assert {normalise(name) for name in ("Light Angle", "light-angle ", "LIGHT__ANGLE*")} == {"light_angle"}


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(unpacking.MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="2048 MiB"):
        read_rows(path)


def test_a_gzip_past_the_limit_is_refused_under_a_cap_on_memory(saved):
    path = saved(gzip.compress(b"0" * (1 << 20)) * 300)
    script = (
        "import resource; from biofw.data import sheets, unpacking; unpacking.MAX_TABLE_BYTES = 256 << 20;"
        f"resource.setrlimit(resource.RLIMIT_AS, (200 << 20,) * 2); sheets.read_sheet({str(path)!r})"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert "InputError" in done.stderr
    assert "256 MiB" in done.stderr
