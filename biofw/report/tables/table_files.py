"""A table as LaTeX, Markdown and CSV. In each, text stays text."""

import csv
import io
import re
from collections.abc import Iterable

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


def files(table: ReportTable, caption: str) -> dict[str, bytes]:
    """Return a table in each format, by the extension of its file."""
    texts = {"tex": latex(table, caption), "md": markdown(table, caption), "csv": spreadsheet(table)}
    return {extension: text.encode() for extension, text in texts.items()}


def latex(table: ReportTable, caption: str) -> str:
    """Return a float that needs the booktabs package. With graphicx too, it shrinks to fit the line."""
    layouts, titles, *rows = zip(*map(_latex_column, table.columns), strict=True)
    lines = [
        r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table shrinks to fit.",
        r"\begin{table*}",
        r"\centering",
        f"\\caption{{{' '.join([caption, *table.notes]).translate(_LATEX)}}}",
        r"\smallskip",
        r"\providecommand{\resizebox}[3]{#3}%",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        f"\\begin{{tabular}}{{{''.join(layouts)}}}",
        r"\toprule",
        " & ".join(titles) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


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

    def row(texts: Iterable[str]) -> str:
        return f"| {' | '.join(map(_markdown_text, texts))} |"

    lines = [row(column.title for column in table.columns)]
    lines.append(row("--:" if column.numeric else ":--" for column in table.columns))
    for cells in table.rows:
        lines.append(row(f"{cell.text} ({cell.interval})" if cell.interval else cell.text for cell in cells))
    return "\n".join([*lines, "", _markdown_text(" ".join([caption, *table.notes])), ""])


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
