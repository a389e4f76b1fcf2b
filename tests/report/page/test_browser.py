"""The report in a real headless Chromium, which `make test` installs where it can."""

import os
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from bayesdial.report.mixtures.chapter import mixture_chapter
from bayesdial.report.page.blocks import ReportInputs
from bayesdial.report.page.render import write_page
from bayesdial.report.sequences.chapter import sequence_chapter

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("BAYESDIAL_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, filter(None, names))), None)
    if program is None:
        reason = "Chromium is not installed: run scripts/install_chromium.sh, or set BAYESDIAL_CHROMIUM"
        (pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture(scope="module")
def address(browser, awkward, weather, tmp_path_factory):
    path = tmp_path_factory.mktemp("browser") / "report.html"
    chapters = [
        sequence_chapter(awkward.model, ReportInputs(awkward.X, awkward.y)),
        mixture_chapter(weather.model, ReportInputs(weather.table)),
    ]
    write_page(path, awkward.names[0], chapters)
    return path.as_uri()


@pytest.fixture
def opened(browser, address):
    """The page. Whatever a test does on it must cause no message, no dialog and no request."""
    page, events = browser.new_page(viewport={"width": 1200, "height": 800}), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, events.append)
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    page.goto(address)
    graph = page.locator(".explorer").first
    yield SimpleNamespace(
        page=page,
        node=lambda name: graph.locator(".graph").get_by_role("button", name=name, exact=True),
        panel=graph.locator(".panel:visible"),
    )
    page.close()
    assert events == [address]


def test_a_node_is_chosen_with_the_mouse(opened, awkward):
    first, second, _, label, _ = awkward.names
    expect(opened.panel).to_have_count(0)
    opened.node(first).click()
    expect(opened.panel.locator("h3")).to_have_text(first)
    expect(opened.node(first)).to_have_attribute("aria-pressed", "true")
    parents = opened.panel.locator(".parent button")
    assert {text.rpartition(" ")[0] for text in parents.all_inner_texts()} == {second, label}
    cells = opened.panel.locator("table").first.locator("td").all_inner_texts()
    rates = [float(cell.strip("()")) for cell in cells]  # a rate with no jump behind it is in brackets
    assert rates == pytest.approx(awkward.model.rates(first)["rate"].to_list(), rel=0.05)

    parents.filter(has_text=label).click()
    expect(opened.panel.locator("h3")).to_have_text(label)
    opened.panel.get_by_label("Close").click()
    expect(opened.panel).to_have_count(0)

    mixture = opened.page.locator(".explorer").last
    mixture.locator(".graph").get_by_role("button", name="wind").click()
    expect(mixture.locator(".panel:visible")).to_contain_text("concentration")


def test_a_node_is_chosen_with_the_keyboard(opened):
    names, keyboard = opened.page.locator(".node").all_text_contents(), opened.page.keyboard
    for key, shown in [
        ("Tab", None),
        ("Enter", 0),
        ("Tab", 0),
        ("Space", 1),
        ("ArrowDown", 2),
        ("Escape", None),
    ]:
        keyboard.press(key)
        expect(opened.panel.locator("h3")).to_have_text([] if shown is None else [names[shown]])
    expect(opened.node(names[2])).to_be_focused()


def test_awkward_names_stay_text(opened, awkward):
    page = opened.page
    assert page.title() == awkward.names[0]
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    in_pictures = "\n".join(page.locator("figure text").all_text_contents())
    in_tables = "\n".join(page.locator("th, h3").all_text_contents())
    for name in awkward.names + awkward.states:
        assert name in in_pictures and name in in_tables


@pytest.mark.parametrize("width", [375, 1200])
def test_the_page_fits_and_no_text_in_a_picture_is_cut_off_or_covered(opened, awkward, width):
    page = opened.page
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    faults = page.evaluate("""() => [...document.querySelectorAll("svg")].flatMap((svg) => {
        const frame = svg.getBoundingClientRect();
        const texts = [...svg.querySelectorAll("text")];
        const boxes = new Map(texts.map((text) => [text, text.getBoundingClientRect()]));
        const upright = texts.filter((text) => Math.abs(text.getCTM().b * text.getCTM().a) < 1e-6);
        const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
        const covers = (a, b) => shared(a, b, "left", "right") > 3 && shared(a, b, "top", "bottom") > 3;
        const outside = (box) => box.left < frame.left - 2 || box.right > frame.right + 2;
        return [
            ...texts.filter((text) => outside(boxes.get(text))),
            ...upright.filter((a) => upright.some((b) => a !== b && covers(boxes.get(a), boxes.get(b)))),
        ].map((text) => text.textContent);
    })""")
    assert faults == []
    opened.node(awkward.names[0]).click()
    expect(opened.panel.locator("h3")).to_be_in_viewport()
    expect(opened.node(awkward.names[0])).to_be_in_viewport()
