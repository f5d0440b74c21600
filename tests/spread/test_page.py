import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from simulated import points, small_fire

import scarline


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def show(browser, tmp_path):
    errors = []

    def open_page(rows, width=1200, online=False, **options):
        scarline.forecast(rows, **options).save(tmp_path)
        page = browser.new_context(viewport={"width": width, "height": 800}, offline=not online).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.asked = []
        page.route(re.compile("^http"), lambda route: (page.asked.append(route.request.url), route.abort()))
        page.goto((tmp_path / "index.html").as_uri())
        page.wait_for_selector("body[data-ready]", timeout=40_000)
        return page

    yield open_page
    assert not errors


def forecast_pixels(page):
    """How many of the map's pixels have the yellow of the lowest band on new ground."""
    return pixels(page, [253, 221, 137])


def pixels(page, colour):
    page.wait_for_timeout(500)
    image = np.array(Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("RGB"), int)
    return (abs(image - colour).max(axis=-1) < 8).sum()


@pytest.mark.parametrize("place", [(60, 20), (-17, 179.99)])
def test_the_map_draws_offline_with_a_true_scale_and_can_be_moved(show, place):
    page = show(small_fire(*place))
    assert forecast_pixels(page) > 2000
    assert not page.asked
    for words in ("Issued 2024-02-", "within 375 m", "not burned area", "life-safety", "has expired"):
        assert words in page.inner_text("body")

    start, end, width = page.evaluate("[map.x.start, map.x.end, map.view.frame.bbox.width]")
    drawn_km = (
        page.locator("#scale").bounding_box()["width"]
        * (end - start)
        / width
        * np.cos(np.radians(place[0]))
        / 1e3
    )
    assert page.inner_text("#scale") == f"{round(drawn_km)} km"

    page.click("#zoom-in")
    assert page.evaluate("map.x.end - map.x.start") == pytest.approx((end - start) / 2, rel=0.01)
    before = page.evaluate("map.x.start")
    box = page.locator("#map").bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 100, box["y"] + 200, steps=5)
    page.mouse.up()
    assert page.evaluate("map.x.start") > before


def test_base_tiles_are_asked_for_when_online(show):
    page = show(small_fire(), online=True)  # every request fails, as behind a firewall
    assert forecast_pixels(page) > 2000
    assert page.asked
    assert all(url.startswith("https://tile.opentopomap.org/") for url in page.asked)


def test_two_thousand_fires_work_on_a_phone(show):
    east, north = np.mgrid[:45, :45].reshape(2, -1) * 20_000
    page = show([small_fire(), points(east, north, "2024-02-19T17:22Z", -30, 124)], width=375)
    rows = page.locator("#fires tbody tr")
    expect(rows).to_have_count(2026)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert forecast_pixels(page) < 500
    rows.first.click()
    assert forecast_pixels(page) > 1000


def test_the_previous_forecast_can_be_laid_over_what_followed(show, tmp_path):
    rows = [small_fire(days=3), points(0, 9000, "2024-02-19T17:22Z", -31, 122)]
    scarline.forecast(rows, as_of="2024-02-18T17:22Z").save(tmp_path)
    page = show(rows, previous=tmp_path, assets=points(0, 0, "2024", -31.02, 122.05, name="Farm"))
    expect(page.locator("#previous")).to_contain_text("persistence")
    expect(page.locator(".card:visible")).to_contain_text("Farm")
    missed = [0, 87, 255]
    assert pixels(page, missed) == 0
    page.click("#show-previous")
    assert pixels(page, missed) > 0
    assert forecast_pixels(page) > 1000
    page.locator("#fires tbody tr").last.click()
    expect(page.locator(".card:visible")).to_contain_text("New since")


def test_a_sheet_prints_on_one_page(browser, tmp_path):
    towns = points(np.arange(30) * 300, 0, "2024", -31, 122, name=[f"Town {n}" for n in range(30)])
    outlook = scarline.forecast(small_fire(), as_of="2024-02-20T16:00Z", assets=towns)
    outlook.save(tmp_path)
    page = browser.new_page()
    page.goto((tmp_path / outlook.fires[0].sheet).as_uri())
    for words in ("Heading", "Town", "AWST", "life-safety", "does not mean safe"):
        assert words in page.inner_text("body")
    for paper in ("A4", "Letter"):
        assert re.findall(rb"/Count (\d+)", page.pdf(format=paper)) == [b"1"]


def test_a_page_without_fire_says_so(show):
    expect(show(small_fire(), as_of="2024-06-01").locator("#ranking")).to_contain_text("No active fire")
