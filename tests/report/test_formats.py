import csv
import html
import io
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from biofw.report.tables import table_files
from biofw.report.tables.cells import ReportTable, estimate_column, text_column
from tests.report.pdfs import pdf_text

ESTIMATE = {"value": 0.25, "low": 0.125, "high": 0.5, "count": 1, "total": 4}


@pytest.fixture
def names(awkward_names):
    return [*awkward_names, "*a* `b` [c](d) __e__", "&amp; ~~f~~ #1 ^", "\\input{x}", "-2+3", "@SUM(A1)"]


@pytest.fixture
def table(names):
    columns = [text_column("=name", names), estimate_column("EER", [ESTIMATE] * len(names))]
    return ReportTable("results", "Results", columns, ["A note on 100% & <b>."])


def test_markdown_renders_names_as_they_are(table, names):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(table_files.markdown(table, "Caption."))
    cells = re.findall(r"<td[^>]*>([^<]*)</td>", page)
    assert [html.unescape(cell) for cell in cells[::2]] == names
    assert set(cells[1::2]) == {"25.0 (12.5\N{EN DASH}50.0)"}
    assert "<b>" not in page


def test_csv_holds_plain_numbers_and_no_formula(table, names):
    header, *rows = csv.reader(io.StringIO(table_files.spreadsheet(table)))
    assert header == ["'=name", "EER (%)", "EER low (%)", "EER high (%)", "EER count", "EER total"]
    assert [row[0].removeprefix("'") for row in rows] == names
    assert not any(row[0].startswith(("=", "+", "-", "@")) for row in rows)
    assert [float(cell) for cell in rows[0][1:]] == [25, 12.5, 50, 1, 4]


def test_latex_escapes_names(table):
    source = table_files.latex(table, "Caption.")
    for expected in (
        r"\toprule",
        r"a\_b \& c\% & 25.0",
        r"\textbackslash{}input\{x\}",
        "{[}bold]",
        r"100\% \&",
    ):
        assert expected in source


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
@pytest.mark.parametrize(
    ("packages", "layout"), [("booktabs", "onecolumn"), ("booktabs,graphicx", "twocolumn")]
)
def test_latex_compiles_and_a_long_table_keeps_every_row_on_its_pages(table, packages, layout, tmp_path):
    names = [f"row{number:03}" for number in range(500)]
    wordy = [f"{name} {'with | many | steps ' * 4}" for name in names[:60]]
    figures = [estimate_column("EER", [ESTIMATE] * len(rows)) for rows in (names, wordy)]
    tables = [table, ReportTable("long", "Long", [text_column("System", names), figures[0]], ["A note."])]
    tables.append(ReportTable("wordy", "Wordy", [text_column("System", wordy), figures[1]]))
    body = "".join(table_files.latex(one, "Caption.") for one in tables)
    preamble = rf"\documentclass[{layout}]{{article}}\usepackage{{{packages}}}"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert log.returncode == 0, log.stdout
    assert "too large" not in log.stdout
    text = pdf_text(tmp_path / "paper.pdf")
    assert re.findall(r"row\d+", text) == names + names[:60]
    assert text.count("Table 2, continued") == 13


def test_pasted_text_holds_no_formula_and_no_open_quotation(names):
    table = ReportTable("results", "Results", [text_column("=name", [*names, '"open', "next"])])
    rows = [*csv.reader(io.StringIO(str(table_files.copies(table, "")["Text"])), "excel-tab")]
    assert [row[0].removeprefix("'") for row in rows] == ["=name", *names, '"open', "next"]
    assert not any(row[0].startswith(("=", "+", "-", "@")) for row in rows)
