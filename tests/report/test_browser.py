import io
import shutil
from dataclasses import replace

import pytest
from PIL import Image

from biofw.report.export import write_report

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a run's report, and fails the test on any request, console message, error or dialog."""
    page, address, events = browser.new_page(), (tmp_path / "report.html").as_uri(), []
    page.on("request", lambda request: request.url == address or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))

    def open_it(run):
        write_report(run, tmp_path)
        page.goto(address)
        return page

    yield open_it
    page.close()
    assert events == []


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
    assert page.locator(".scores figure:visible figcaption").all_inner_texts()[:2] == ["weak", "strong"]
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
    assert "a camera with…name, number 2" in plot(page, "FMR by light").locator("text").all_text_contents()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_names_stay_text(open_report, make_run, awkward_names):
    names = [*awkward_names, '"><img src=x>', "<!--<script>"]
    page = open_report(make_run(names, groups=names, subjects=sorted(names), protocols=names[:2]))
    first = page.locator("article").first
    assert first.locator(".toggles span").all_inner_texts() == names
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
    assert page.get_by_text("This report holds pictures of people.").is_visible()
