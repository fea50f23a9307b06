"""The catalogue as a journalist uses it, in headless Chromium."""

import csv
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from canovix_assets.api.signing import sign_in_link

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser, stocked_project, stocked):
    with browser.new_context(base_url=stocked.url) as context:
        page, faults = context.new_page(), []
        page.on(
            "console",
            lambda message: message.type == "error" and "401" not in message.text and faults.append(message.text),
        )
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(stocked.url) or faults.append(request.url))
        page.goto(sign_in_link(stocked_project.home, stocked.url))
        yield page
    assert faults == []


def test_find_filter_trace_and_download(page):
    assert "token" not in page.url
    page.get_by_role("searchbox").fill("vehicule")
    page.keyboard.press("Enter")
    expect(page.locator(".listing li")).to_have_count(1)
    page.get_by_role("link", name="Vehicles by county").click()
    page.locator(".facets").get_by_role("link", name="Alba").click()
    expect(page.locator("#total")).to_have_text("9 rows")
    page.get_by_label("Column", exact=True).select_option("vehicles")
    page.get_by_label("Condition").select_option("is at least")
    page.get_by_label("Value").fill("20000")
    page.get_by_role("button", name="Add filter").click()
    expect(page.locator(".chip")).to_have_count(2)
    shown = page.locator("tbody td:nth-child(7)").all_inner_texts()

    page.get_by_role("link", name=shown[0], exact=True).click()
    expect(page.locator("dialog .published dd")).to_have_text(f"{int(shown[0]):,}".replace(",", "."))
    expect(page.get_by_role("dialog")).to_contain_text("parc-auto.csv")
    page.get_by_role("button", name="Close").click()

    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert [row["vehicles"] for row in csv.DictReader(download.value.path().read_text().splitlines())] == shown


def test_a_cell_is_traced_by_keyboard(page):
    page.goto("/datasets/towns")
    page.locator("thead a").last.focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("dialog .versus")).to_have_text("As stored<script>alert(1)</script>")
    page.keyboard.press("Escape")
    expect(page.locator("tbody a:focus")).to_have_text("<script>alert(1)</script>")


def test_no_page_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    parts = ("", "/totals", "/quality", "/quarantine", "/changes", "/about", "/trace?row=3")
    for path in (
        "/",
        "/docs",
        "/queue",
        "/entities",
        "/entities/9900006552",
        *(f"/datasets/sample_companies{part}" for part in parts),
    ):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_signing_out_and_in_with_a_key(page, stocked):
    page.goto("/datasets/sample_unemployment/quarantine")
    expect(page.locator(".withheld li").first).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Your key")).to_be_visible()
    page.go_back()
    expect(page.locator(".withheld")).to_have_count(0)
    page.goto("/")
    page.get_by_label("Your key").fill(stocked.key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Vehicles by county")).to_be_visible()
