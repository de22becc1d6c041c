"""The page's jobs, in Chromium, on a phone and on a desktop."""

from browsing import browser, go, page, press, upload  # noqa: F401
from conftest import needs_program, wait_for
from faces import COLLINS, HOPPER, save, scene, two_people, write_clip
from playwright.sync_api import expect
from served import TOKEN

import livefaces
from livefaces import Gallery

# ruff: noqa: F811
pytestmark = needs_program("chromium")
MARKUP = "<img src=x>"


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
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_text("That did not load")).to_be_visible()


def test_watching_naming_a_stranger_attendance_and_deleting(serve, page, collins, door):
    server = serve("--source", f"door={door}", "--leave-after", 0.6)
    page.goto(server.link)
    expect(page.get_by_alt_text("The picture from door")).to_be_visible()
    expect(page.get_by_role("button", name="Stranger").nth(1)).to_be_visible()

    go(page, "Visits")
    go(page, "Strangers")
    press(page, "Name")
    page.get_by_label("Their name").fill("Collins")
    for _ in range(2):
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("does not look like")
    assert enrolled() == [("Collins", 1)]
    page.get_by_label("Their name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"Enrolled {MARKUP}, and named")).to_be_visible()

    go(page, "Attendance")
    expect(page.get_by_text("2 of 2 were present")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert MARKUP in download.value.path().read_text("utf-8-sig")

    page.get_by_role("row", name="Collins").get_by_role("button").click()
    press(page, "Mark as excused")
    expect(page.get_by_role("button", name="Excused by hand")).to_be_visible()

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
        page.get_by_role("textbox", name="Name", exact=True).fill(name)

    def open_person(name):
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.get_by_role("button", name=name).click()

    add("Ada")
    upload(page, "Upload a photo", save(tmp_path / "wall.jpg", scene()))
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("No face was found")
    upload(page, "Upload a photo", save(tmp_path / "two.jpg", two_people(1)[0]))
    press(page, "Face 1")
    expect(page.get_by_text("Enrolled Ada")).to_be_visible()
    add("Twin")
    upload(page, "Take a photo", COLLINS)
    expect(page.get_by_role("button", name="Add to Ada")).to_be_visible()
    press(page, "Enrol anyway")
    expect(page.get_by_text("Enrolled Twin")).to_be_visible()
    add("Grace")
    press(page, "Look into desk")
    expect(page.get_by_alt_text("The capture")).to_be_visible()
    assert len(enrolled()) == 2
    press(page, "Enrol as Grace")
    expect(page.get_by_text("Enrolled Grace")).to_be_visible()

    open_person("Twin")
    press(page, "Merge")
    page.get_by_label("The name to keep").fill("ada")
    page.keyboard.press("Enter")
    press(page, "Merge for good")
    open_person("Grace")
    press(page, "Rename")
    page.get_by_label("New name").fill("..")
    page.keyboard.press("Enter")
    wait_for(lambda: enrolled() == [("..", 1), ("Ada", 2)])
    expect(page.get_by_role("dialog")).to_have_count(1)
    press(page, "Close")
    open_person("Ada")
    press(page, "Remove 2")
    press(page, "Delete for good")
    expect(page.get_by_role("dialog")).to_have_count(1)
    press(page, "Close")
    open_person("..")
    press(page, "Delete")
    press(page, "Delete for good")
    wait_for(lambda: enrolled() == [("Ada", 1)])


def test_drawing_an_area_and_playing_a_clip(serve, page, collins, door):
    list(livefaces.run(door, keep_visits=True, clips=True))
    server = serve("--source", f"door={door}")
    page.goto(server.link)
    expect(page.get_by_text("Live ·")).to_be_visible()
    press(page, "Areas")
    expect(page.get_by_role("dialog").get_by_alt_text("The picture from door")).to_be_visible()
    box = (layer := page.get_by_label("The areas to ignore")).bounding_box()
    corners = [{"x": box["width"] * x, "y": box["height"] * y} for x, y in ((0.5, 0.1), (0.9, 0.9))]
    layer.drag_to(layer, source_position=corners[0], target_position=corners[1])
    (area,) = wait_for(lambda: server.json("/api/cameras")[0]["drawn"]["ignore"])
    assert [round(share, 1) for share in area] == [0.5, 0.1, 0.4, 0.8]
    press(page, "Remove area 1")
    wait_for(lambda: not server.json("/api/cameras")[0]["drawn"]["ignore"])
    press(page, "Close")

    page.get_by_role("button", name="at 00:00:00").filter(has_text="Collins").click()
    expect(page.get_by_alt_text("The scene around the arrival")).to_have_js_property("naturalWidth", 480)
    press(page, "Not Collins")
    expect(page.get_by_role("heading", name="Who is this?")).to_be_visible()
