"""The page's jobs, in Chromium, on a phone and on a desktop."""

import shutil

import pytest
from conftest import needs_program, wait_for
from faces import COLLINS, HOPPER, save, scene, two_people, write_clip
from playwright.sync_api import expect, sync_playwright
from served import TOKEN

from livefaces import Gallery

pytestmark = needs_program("chromium")
MARKUP = "<img src=x>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture(params=[(390, 844, "dark"), (1280, 800, "light")], ids=["phone", "desktop"])
def page(browser, request):
    width, height, scheme = request.param
    with browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme) as page:
        errors, hosts = [], set()
        page.set_default_timeout(60_000)
        page.on("pageerror", errors.append)
        page.on("request", lambda one: hosts.add(one.url.removeprefix("blob:").split("/")[2].partition(":")[0]))
        yield page
        assert errors == [] and hosts == {"127.0.0.1"}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def upload(page, button, path):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(path)


def enrolled():
    return [(person.name, person.captures) for person in Gallery().people()]


def test_signing_in_by_keyboard_empty_states_and_a_server_that_has_gone(serve, page):
    server = serve()
    page.goto(server.address)
    for token in ("wrong", TOKEN):
        page.get_by_label("Token").press_sequentially(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text("That is not the token" if token == "wrong" else "No cameras")).to_be_visible()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("No visits")).to_be_visible()
    go(page, "People")
    expect(page.get_by_text("Nobody is enrolled")).to_be_visible()
    server.stop()
    go(page, "Visits")
    expect(page.get_by_text("The server does not answer")).to_be_visible()
    expect(page.get_by_role("button", name="Try again")).to_be_visible()


def test_watching_naming_a_stranger_attendance_and_deleting(serve, page, collins, door):
    server = serve("--source", f"door={door}", "--leave-after", 0.6)
    page.goto(server.link)
    expect(page.get_by_alt_text("The picture from door")).to_be_visible()
    expect(page.get_by_role("button", name="Stranger").nth(1)).to_be_visible()

    go(page, "Visits")
    go(page, "Strangers")
    press(page, "Name")
    press(page, "It is Collins")
    expect(page.get_by_role("alert")).to_contain_text("does not look like")
    page.get_by_label("Their name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"Enrolled {MARKUP}, and named")).to_be_visible()

    go(page, "Attendance")
    expect(page.get_by_text("2 of 2 were seen")).to_be_visible()
    with page.expect_download() as download:
        go(page, "Download CSV")
    assert MARKUP in download.value.path().read_text("utf-8-sig")

    go(page, "Timeline")
    page.get_by_label("Who").fill(MARKUP)
    page.get_by_label("Who").press("Tab")
    expect(page.get_by_role("button", name="Collins")).to_have_count(0)
    oldest = server.json(f"/api/visits?name={MARKUP}")[-1]["visit"]
    page.get_by_role("button", name=MARKUP).last.click()
    expect(page.get_by_role("button", name=f"Not {MARKUP}")).to_be_visible()
    press(page, "Delete this visit")
    press(page, "Delete for good")
    wait_for(lambda: server.get(f"/api/visits/{oldest}").status_code == 404)


def test_enrolling_in_three_ways_and_managing_people(serve, page, tmp_path):
    desk = write_clip(tmp_path / "desk.avi", [scene((HOPPER, 320, 240, 130))] * 5, fps=5)
    page.goto(serve("--source", desk).link)
    expect(page.get_by_text("Live ·")).to_be_visible()
    go(page, "People")

    def add(name):
        press(page, "Add a person")
        page.get_by_role("textbox", name="Name").fill(name)

    def open_person(name):
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.get_by_role("button", name=name).click()

    add("Ada")
    upload(page, "Upload a photo", save(tmp_path / "wall.jpg", scene()))
    expect(page.get_by_role("alert")).to_contain_text("No face was found")
    upload(page, "Upload a photo", save(tmp_path / "two.jpg", two_people(1)[0]))
    press(page, "Face 1 from the left")
    expect(page.get_by_text("Enrolled Ada")).to_be_visible()
    add("Twin")
    upload(page, "Take a photo", COLLINS)
    press(page, "Enrol anyway")
    expect(page.get_by_text("Enrolled Twin")).to_be_visible()
    add("Grace")
    press(page, "Look into desk")
    expect(page.get_by_text("Enrolled Grace")).to_be_visible()

    open_person("Twin")
    press(page, "Merge")
    page.get_by_label("The name to keep").fill("Ada")
    page.keyboard.press("Enter")
    open_person("Grace")
    press(page, "Rename")
    page.get_by_label("New name").fill("..")
    page.keyboard.press("Enter")
    wait_for(lambda: enrolled() == [("..", 1), ("Ada", 2)])
    open_person("Ada")
    press(page, "Remove 2")
    press(page, "Delete for good")
    open_person("..")
    press(page, "Delete")
    press(page, "Delete for good")
    wait_for(lambda: enrolled() == [("Ada", 1)])
