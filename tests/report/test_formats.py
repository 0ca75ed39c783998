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
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles(table, packages, tmp_path):
    body = table_files.latex(table, "Caption.")
    source = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
