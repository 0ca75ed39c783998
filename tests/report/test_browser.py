import io
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import pytest
from PIL import Image


def plot(page, title):
    return page.get_by_role("img", name=title, exact=True).first


def shown(plot):
    """The labels of the series that are drawn, which the page holds from last to first."""
    return plot.locator(".series").evaluate_all(
        "all => all.filter(one => one.getClientRects().length).map(one => one.dataset.label).reverse()"
    )


def hover(plot, system, point):
    """The tooltip's lines, with the pointer just beside a point."""
    plot.evaluate("async plot => { plot.scrollIntoView(false); await new Promise(requestAnimationFrame) }")
    place = plot.locator(f"[data-system='{system}'] polyline").evaluate(
        "(line, point) => (({x, y}) => [x + 1, y])(line.points[point].matrixTransform(line.getScreenCTM()))",
        point,
    )
    plot.page.mouse.move(*place)
    return plot.page.get_by_role("tooltip").inner_text().splitlines()


def test_a_toggle_hides_its_system_in_every_plot(open_report, full_run):
    page = open_report(full_run)
    titles = ["ROC", "DET", "CMC", "FNMR by light", "Rank-1 under blur", "Rank-1 against template bytes"]
    before = [shown(plot(page, title)) for title in titles]
    assert all("fair" in labels for labels in before)
    page.get_by_role("checkbox", name="fair").uncheck()
    after = [shown(plot(page, title)) for title in titles]
    assert after == [[label for label in labels if label != "fair"] for labels in before]
    assert hover(plot(page, "Rank-1 against template bytes"), "weak", 0)[0] == "weak"
    assert page.locator(".scores figure:visible h3").all_inner_texts()[:2] == ["weak", "strong"]
    page.get_by_role("checkbox", name="fair").check()
    assert [shown(plot(page, title)) for title in titles] == before
    assert page.locator(".scores figure:visible").count() == 5


def test_a_system_named_like_a_histogram_hides_only_itself(open_report, make_run):
    page = open_report(make_run(["genuine", "other"]))
    page.get_by_role("checkbox", name="genuine").uncheck()
    assert shown(plot(page, "other")) == ["impostor", "genuine"]


@pytest.mark.parametrize("width", [1280, 390])
def test_hover_reads_the_nearest_point(open_report, make_run, width):
    run = make_run()
    page = open_report(run)
    page.set_viewport_size({"width": width, "height": 800})
    for title in ("ROC", "DET"):
        name, *lines = hover(plot(page, title), "fair", 20)
        assert name == "fair"
        assert [line.partition(":")[0] for line in lines] == ["FMR (%)", "FNMR (%)", "Threshold"]
        box = page.get_by_role("tooltip").bounding_box()
        assert 0 <= box["x"] <= width - box["width"]
    rank1 = run.document["systems"][0]["metrics"]["rank1"]["value"]
    assert hover(plot(page, "CMC"), "weak", 0) == ["weak", "Rank: 1", f"Identified (%): {100 * rank1:.4g}"]
    page.mouse.move(1, 1)
    assert not page.get_by_role("tooltip").is_visible()


@pytest.mark.parametrize("groups", [3, 12, 45])
def test_long_labels_stay_within_their_plots_on_a_phone(open_report, make_run, groups):
    page = open_report(make_run(groups=[f"a camera with a long name, number {n}" for n in range(groups)]))
    page.set_viewport_size({"width": 390, "height": 800})
    outside = """texts => texts.filter(text => {
        const [a, b] = [text, text.closest("svg")].map(one => one.getBoundingClientRect());
        return Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom) > 1;
    }).map(text => text.textContent)"""
    assert page.locator(".plot text").evaluate_all(outside) == []
    overprinted = """plots => plots.flatMap(plot => {
        const texts = [...plot.querySelectorAll("text:not([transform])")];
        const boxes = texts.map(text => text.getBoundingClientRect());
        const meet = (a, b) =>
            Math.min(a.right - b.left, b.right - a.left, a.bottom - b.top, b.bottom - a.top) > 2;
        return texts.filter((_, at) => boxes.slice(at + 1).some(box => meet(box, boxes[at])))
            .map(it => it.textContent);
    })"""
    assert page.locator(".plot").evaluate_all(overprinted) == []
    assert "a camera with…name, number 2" in plot(page, "FMR by light").locator("text").all_text_contents()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_names_stay_text(open_report, make_run, awkward_names):
    names = [*awkward_names, '"><img src=x>', "<!--<script>"]
    page = open_report(make_run(names, groups=names, subjects=sorted(names), protocols=names[:2]))
    first = page.locator("article").first
    assert first.locator(".toggles label span").all_inner_texts() == names
    first.get_by_role("checkbox", name=names[-2]).uncheck()
    assert shown(plot(page, "ROC")) == [*names[:-2], names[-1]]
    assert hover(plot(page, "CMC"), names[0], 0)[0] == names[0]
    assert page.locator("img").count() == 0


def test_pictures_of_the_errors_are_drawn(open_report, make_run):
    run = make_run()
    Image.new("RGB", (8, 10), "red").save(png := io.BytesIO(), "PNG")
    probe = run.document["systems"][0]["misses"][0]["probe"]
    page = open_report(replace(run, pictures={"faces": {probe: png.getvalue()}}))
    face = Image.open(io.BytesIO(page.locator(".face").first.screenshot())).convert("RGB")
    assert face.getpixel((face.width // 2, face.height // 2)) == (255, 0, 0)
    page.locator(".face").first.click()
    enlarged = Image.open(io.BytesIO(page.locator("dialog svg").screenshot())).convert("RGB")
    assert enlarged.height > 4 * face.height
    assert enlarged.getpixel((enlarged.width // 2, enlarged.height // 2)) == (255, 0, 0)
    page.keyboard.press("Escape")
    assert not page.locator("dialog").is_visible()
    assert page.get_by_text("This report holds pictures of people.").is_visible()


def test_only_this_all_and_none(open_report, make_run):
    page = open_report(make_run())
    page.get_by_role("button", name="Show only fair").click()
    assert shown(plot(page, "ROC")) == ["fair"]
    page.get_by_role("button", name="none", exact=True).click()
    assert shown(plot(page, "ROC")) == []
    page.get_by_role("button", name="all", exact=True).click()
    assert shown(plot(page, "ROC")) == ["weak", "fair", "strong"]


def test_the_keyboard_reads_a_curve(open_report, make_run):
    run = make_run()
    page = open_report(run)
    plot(page, "CMC").focus()

    def read(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.get_by_role("tooltip").inner_text().splitlines()

    rank1 = run.document["systems"][0]["metrics"]["rank1"]["value"]
    assert read("ArrowRight") == ["weak", "Rank: 1", f"Identified (%): {100 * rank1:.4g}"]
    assert read("ArrowRight", "ArrowRight", "ArrowDown")[:2] == ["fair", "Rank: 3"]
    assert read("End")[1] == "Rank: 40"
    page.keyboard.press("Escape")
    assert not page.get_by_role("tooltip").is_visible()


def test_a_plot_is_saved_as_it_is_shown_with_its_legend(open_report, make_run):
    page = open_report(make_run())
    page.get_by_role("checkbox", name="fair").uncheck()
    saved = {}
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Save ROC as {kind}").click()
        assert download.value.suggested_filename == f"roc.{kind.lower()}"
        saved[kind] = download.value.path()
    drawing = ElementTree.parse(saved["SVG"]).getroot()
    assert {"ROC: faces", "weak", "strong"} <= {text.text for text in drawing.findall(".//{*}text")}
    assert "fair" not in saved["SVG"].read_text()
    image = Image.open(saved["PNG"]).convert("RGB")
    legend = image.crop((0, image.height - 3 * 45, image.width, image.height))
    assert (0x00, 0x9E, 0x73) in {colour for _, colour in legend.getcolors(10**6)}  # that of strong


def test_the_dark_theme_follows_the_system_and_a_button_but_is_not_printed(open_report, make_run):
    page = open_report(make_run(["alone"]))
    paper = partial(page.evaluate, "getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert paper() == "rgb(22, 24, 28)"
    page.get_by_role("button", name="Light or dark").click()
    assert paper() == "rgb(255, 255, 255)"
    page.get_by_role("button", name="Light or dark").click()
    page.emulate_media(media="print")
    assert paper() == "rgb(255, 255, 255)"


def test_the_answer_is_on_the_first_screen_and_the_contents_lead_on(open_report, make_run):
    page = open_report(make_run([f"system_{number}" for number in range(22)]))
    page.set_viewport_size({"width": 1280, "height": 800})
    expect_in_view = "it => (box => box.top >= 0 && box.bottom <= innerHeight)(it.getBoundingClientRect())"
    assert page.locator(".headline").evaluate(expect_in_view)
    assert page.locator(".answer .plot").evaluate(expect_in_view)
    assert page.locator(".answer .series").count() == 21
    assert page.evaluate("document.documentElement.scrollHeight") < 8000
    page.get_by_role("link", name="Cost").click()
    below = page.locator(".toggles").bounding_box()
    assert below["y"] + below["height"] <= page.locator(".cost h2").bounding_box()["y"] < 400
