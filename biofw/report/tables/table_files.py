"""A table as LaTeX, Markdown, CSV and text to paste. In each, text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from biofw.report.tables.cells import Column, ReportTable

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "[": "{[}",  # at the start of a row, these two would be read as arguments of the line break
        "*": "{*}",
        "\N{EN DASH}": "--",
        "\ufffd": "?",
    }
)
_MARKDOWN = re.compile(r"[\\`*\[\]|$~&]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore inside a word is plain text already."""
_FORMULA = re.compile(r"\s*(?![+-][0-9.]+$)[=+@-]")
"""What a spreadsheet would evaluate. A signed number is no formula."""
WRAPPED_TEXT = 36
"""A LaTeX column with longer text than this wraps."""
LINES_ON_A_PAGE = 36
_WRAPPED_CHARACTERS = 26
"""At least so many fit in each line of wrapped text."""


class Source(NamedTuple):
    """A table as text, in pieces, so that the page can copy the rows as it has sorted and filtered them."""

    head: str
    rows: list[str]
    foot: str
    page_break: str = ""
    rows_on_a_page: int = 0

    def __str__(self) -> str:
        size = self.rows_on_a_page or len(self.rows)
        pages = ("".join(self.rows[first : first + size]) for first in range(0, len(self.rows), size))
        return self.head + self.page_break.join(pages) + self.foot


def files(table: ReportTable, caption: str) -> dict[str, bytes]:
    """Return a table in each format, by the extension of its file."""
    texts = {"tex": latex(table, caption), "md": markdown(table, caption), "csv": spreadsheet(table)}
    return {extension: text.encode() for extension, text in texts.items()}


def copies(table: ReportTable, caption: str) -> dict[str, Source]:
    """Return a table in each format that the page can copy, by the format's name."""
    return {"Text": _plain(table), "Markdown": _markdown(table, caption), "LaTeX": _latex(table, caption)}


def _plain(table: ReportTable) -> Source:
    """Return a table with tabs between its cells. Intervals stand apart, so that figures paste as numbers."""
    columns = []
    for column in table.columns:
        columns.append([f"{column.title} ({column.unit})" if column.unit else column.title])
        columns[-1] += [cell.text for cell in column.cells]
        if column.interval_width:
            columns.append(["95% interval", *(it.interval and f"({it.interval})" for it in column.cells)])
    # A spreadsheet reads a cell that starts with a quotation mark up to the next one, across tabs and rows.
    cells = ([f"'{text}" if text[:1] == '"' else _inert(text) for text in column] for column in columns)
    head, *rows = ("\t".join(row) + "\n" for row in zip(*cells, strict=True))
    return Source(head, rows, "")


def latex(table: ReportTable, caption: str) -> str:
    """Return a float that needs the booktabs package. With graphicx too, it shrinks to fit the line.

    A long table is a float for each page, under one number: longtable could neither shrink nor span columns.
    """
    return str(_latex(table, caption))


def _latex(table: ReportTable, caption: str) -> Source:
    layouts, titles, *rows = zip(*map(_latex_column, table.columns), strict=True)

    def opening(words: str) -> str:
        lines = [
            r"\begin{table*}",
            r"\centering",
            words,
            r"\smallskip",
            r"\providecommand{\resizebox}[3]{#3}%",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            f"\\begin{{tabular}}{{{''.join(layouts)}}}",
            r"\toprule",
            " & ".join(titles) + r" \\",
            r"\midrule",
        ]
        return "".join(f"{line}\n" for line in lines)

    needs = "% Needs \\usepackage{booktabs}. With \\usepackage{graphicx}, a wide table shrinks to fit.\n"
    end, notes = "\\bottomrule\n\\end{tabular}}\n", " ".join(table.notes).translate(_LATEX)
    notes = notes and f"\\par\\smallskip{{\\footnotesize {notes}\\par}}\n"
    longest = max(len(cell.text) for column in table.columns for cell in column.cells)
    lines_in_a_row = -(-longest // _WRAPPED_CHARACTERS) if longest > WRAPPED_TEXT else 1
    return Source(
        needs + opening(f"\\caption{{{caption.translate(_LATEX)}}}"),
        [" & ".join(row) + " \\\\\n" for row in rows],
        f"{end}{notes}\\end{{table*}}\n",
        # LaTeX holds only a few floats back, so each is put out before the next.
        f"{end}\\end{{table*}}\n\\clearpage\n" + opening(r"\tablename~\thetable, continued\par"),
        max(LINES_ON_A_PAGE // lines_in_a_row, 1),
    )


def _latex_column(column: Column) -> list[str]:
    """Its layout, its title and its cells. Intervals have a column of their own, so that figures line up."""
    title, *texts = (text.translate(_LATEX) for text in (column.title, *(cell.text for cell in column.cells)))
    if column.interval_width:
        intervals = [it.interval and f"\\scriptsize({it.interval.translate(_LATEX)})" for it in column.cells]
        cells = [f"{text} & {interval}" for text, interval in zip(texts, intervals, strict=True)]
        return [r"r@{\ }l", f"\\multicolumn{{2}}{{c}}{{{title}}}", *cells]
    if max(len(cell.text) for cell in column.cells) > WRAPPED_TEXT:
        return ["l", title, *(f"\\parbox[t]{{15em}}{{\\raggedright {text}\\strut}}" for text in texts)]
    return ["r" if column.numeric else "l", title, *texts]


def markdown(table: ReportTable, caption: str) -> str:
    """Return a table in Markdown, with its caption and notes below it."""
    return str(_markdown(table, caption))


def _markdown(table: ReportTable, caption: str) -> Source:
    def row(texts: Iterable[str]) -> str:
        return f"| {' | '.join(map(_markdown_text, texts))} |\n"

    head = row(it.title for it in table.columns) + row("--:" if it.numeric else ":--" for it in table.columns)
    rows = [
        row(f"{it.text} ({it.interval})" if it.interval else it.text for it in cells) for cells in table.rows
    ]
    return Source(head, rows, f"\n{_markdown_text(' '.join([caption, *table.notes]))}\n")


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text).replace("<", "&lt;").replace(">", "&gt;")


def spreadsheet(table: ReportTable) -> str:
    """Return CSV of unrounded numbers, with intervals and counts in columns of their own."""
    columns: list[list[str | float | None]] = []
    for column in table.columns:
        if not column.numeric:
            columns.append([_inert(column.title), *(_inert(cell.text) for cell in column.cells)])
        for part in dict.fromkeys(part for cell in column.cells for part in cell.numbers):
            unit = f"({column.unit})" if column.unit and part in ("", "low", "high") else ""
            title = " ".join(filter(None, [column.title, part, unit]))
            columns.append([_inert(title), *(cell.numbers.get(part) for cell in column.cells)])
    csv.writer(stream := io.StringIO()).writerows(zip(*columns, strict=True))
    return stream.getvalue()


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
