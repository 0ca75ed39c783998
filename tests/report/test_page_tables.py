"""The page's tables in a browser: sorted, filtered, copied, on a phone and on paper."""

import csv
import io
import re
from collections import Counter

from biofw.report.outline import outline
from biofw.report.tables import table_files
from tests.report.pdfs import pdf_text

FIVE = ["mine", "lbp_hist", "dct", "resize(64, 64) | lbp(radius=2) | block_dct | l1", "local_contrast_pixels"]


def names(page):
    return page.get_by_role("table", name="Results").locator("td:first-child").all_inner_texts()


def copied(page, title, kind):
    page.get_by_role("button", name=f"Copy {title} as {kind}").click()
    return page.evaluate("navigator.clipboard.readText()")


def test_a_column_sorts_best_first_then_worst_first_then_as_it_was(open_report, make_run):
    run = make_run(ranks_only=["fair"])
    page = open_report(run)
    table = page.get_by_role("table", name="Results")
    assert table.locator("tr:has(.best) td:first-child").all_inner_texts() == ["strong"]
    for title, orders in {
        "Rank-1": ["strong fair weak", "weak fair strong"],
        "EER": ["strong weak fair", "weak strong fair", "weak fair strong"],
    }.items():
        for order in orders:
            table.get_by_role("button", name=re.compile(f"^{title}")).click()
            assert names(page) == order.split()


def test_neither_an_unchosen_candidate_nor_a_figure_without_its_failures_is_best(open_report, make_run):
    def marked(run, title):
        return (
            open_report(run)
            .get_by_role("table", name=title)
            .locator("tr:has(.best) .system")
            .all_inner_texts()
        )

    candidates = [{"name": "strong", "values": {"radius": "1"}}]
    sweep = {"protocol": "faces", "name": "s", "candidates": candidates, "metric": "eer", "verdict": "None."}
    assert marked(make_run(sweeps=[sweep | {"chosen": None}]), "Results") == ["fair"]
    assert marked(failing := make_run(failing=9), "Results") == []
    assert "strong" in marked(failing, "generalised")


def test_a_copied_table_pastes_as_rows_and_columns_in_the_order_shown(open_report, make_run):
    run = make_run(["a <b> & c", "=1+1", "strong"])
    page = open_report(run)
    (chapter,) = outline(run.document).chapters
    table = chapter.tables["results"][0]
    assert copied(page, "Results", "LaTeX") == table_files.latex(table, chapter.caption(table))
    assert copied(page, "Results", "Markdown") == table_files.markdown(table, chapter.caption(table))
    page.get_by_role("table", name="Results").get_by_role("button", name=re.compile("^EER")).click()
    header, *rows = csv.reader(io.StringIO(copied(page, "Results", "Text")), "excel-tab")
    assert header[:4] == ["System", "Rank-1 (%)", "95% interval", "EER (%)"]
    assert [row[0] for row in rows] == ["strong", "'=1+1", "a <b> & c"]
    assert [row[3] for row in rows] == [cell.text for cell in reversed(table.columns[2].cells)]
    page.evaluate("document.body.innerHTML = '<div contenteditable></div>'")
    page.locator("div").press("Control+V")
    pasted = page.locator("tr").evaluate_all(
        "rows => rows.map(it => [...it.cells].map(it => it.textContent))"
    )
    assert pasted == [header, *rows]


def test_the_filter_narrows_the_comparisons_and_their_copy(open_report, make_run):
    run = make_run(["dct", "lbp_dct", *"abcdef"])
    page = open_report(run)
    page.locator(".comparisons summary").click()
    (chapter,) = outline(run.document).chapters
    (table,) = chapter.tables["comparisons"]
    assert copied(page, table.title, "LaTeX") == table_files.latex(table, chapter.caption(table))  # 3 pages
    page.locator("select[name=system]").select_option("dct")
    page.locator("select[name=metric]").select_option("EER")
    page.get_by_label("Only clear differences").check()
    pairs = run.document["comparisons"]
    wanted = [it["b"] for it in pairs if (it["a"], it["metric"]) == ("dct", "eer") and it["winner"]]
    assert 0 < len(wanted) < 7
    assert page.locator(".comparisons tr:visible td:nth-child(2)").all_inner_texts() == wanted
    assert [line.split("\t")[1] for line in copied(page, table.title, "Text").splitlines()[1:]] == wanted


def test_on_a_phone_titles_and_names_stay_in_view(open_report, make_run):
    page = open_report(make_run([*FIVE, *map(str, range(10))]))
    page.set_viewport_size({"width": 390, "height": 600})
    box = page.locator(".results .scroll").first
    box.evaluate("box => { box.scrollIntoView(false); box.scrollTo(9999, 9999) }")
    frame = box.bounding_box()
    assert box.evaluate("box => box.scrollLeft > 0 && box.scrollTop > 0")
    title, name = box.locator("th").last.bounding_box(), box.locator("td:first-child").last.bounding_box()
    assert abs(title["y"] - frame["y"]) < 2
    assert abs(name["x"] - frame["x"]) < 2
    assert name["x"] + name["width"] <= title["x"] <= 391 - title["width"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_print_on_a4_holds_every_figure_and_a_legend_for_each_plot(open_report, make_run, tmp_path):
    run = make_run(FIVE, groups=[f"camera {number}" for number in range(8)], failing=5)
    page = open_report(run)
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    text = pdf_text(tmp_path / "report.pdf")
    tables = [table for some in outline(run.document).chapters[0].tables.values() for table in some]
    cells = [cell for table in tables for column in table.columns if column.numeric for cell in column.cells]
    errors = [f"{it['score']:.6g}" for system in run.document["systems"] for it in system["false_matches"]]

    def numbers(texts):
        return Counter(re.findall(r"\d[\d.,]*\d", " ".join(texts)))

    assert not numbers([*errors, *(f"{cell.text} {cell.interval}" for cell in cells)]) - numbers([text])
    for sheet in text.split("\f"):  # a table that runs on repeats its titles
        assert "Probe" in sheet or sheet.count(".png") < 4 or "Suspect" in sheet
    assert page.locator("details[open] .mistakes").count() == 0  # folded again

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})  # A4, within its margins
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".paper").count() > 1
    assert page.evaluate("document.documentElement.scrollWidth") == 703
    for figure in page.locator(".plotted figure:not([data-system])").all():
        assert figure.locator(".legend li:visible").all_inner_texts() == FIVE
