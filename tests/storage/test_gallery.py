"""The gallery loses nothing and leaks nothing."""

import json
import sqlite3
import subprocess
import sys
import unicodedata
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import cv2
import pytest
from conftest import finish, is_private, limited, names_in, needs_linux
from faces import COLLINS, HOPPER, orl, scene
from hypothesis import given
from hypothesis import strategies as st

import livefaces
from livefaces import Gallery, LivefacesError, Settings
from livefaces.cli.terminal import printable
from livefaces.storage.archive import MAX_CAPTURES
from livefaces.storage.gallery import Capture, TemplateKind
from livefaces.storage.names import clean_name, is_control

CLOSE_UP = scene((COLLINS, 320, 240, 120))
KIND = TemplateKind("test", "1")


def enrolled(gallery=None):
    return [person.name for person in (gallery or Gallery()).people()]


@pytest.mark.parametrize(
    "name", ["Robert'); DROP TABLE captures;--", '../../"x"\\', "[bold]<b>$HOME{0}%s", "李小龙", "نور"]
)
def test_names_stay_text(cli, home, tmp_path, name):
    assert name in cli("enroll", name, "--from", COLLINS).err
    assert name in cli("gallery", "list").out
    assert json.loads(cli("gallery", "list", "--json").out)[0]["name"] == name
    assert names_in(cli("identify", COLLINS, "--jsonl", "-").lines[0]) == [name]
    assert list(tmp_path.rglob("*")) == [home, home / "gallery.sqlite"]


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "\x1b[2J", "a\u202eb", "\udcff", "x" * 101, "\u200b"])
def test_unsafe_names_are_refused(name):
    with pytest.raises(LivefacesError, match="name"):
        clean_name(name)


@given(st.text(st.characters(exclude_categories=()), max_size=30))
def test_any_text_is_safe_to_print_and_has_one_stored_spelling(text):
    assert not any(map(is_control, printable(text)))
    try:
        name = clean_name(text)
    except LivefacesError:
        return
    assert clean_name(name) == clean_name(unicodedata.normalize("NFD", text)) == name


def test_rename_and_remove(cli, collins, monkeypatch):
    livefaces.enroll("Zoe\u0308", HOPPER)
    assert cli("gallery", "rename", "Collins", "Zo\u00eb").refused("already in the gallery")
    assert cli("gallery", "rename", "Collins", "Eileen").status == 0
    assert names_in(cli("identify", COLLINS, "--jsonl", "-").lines[0]) == ["Eileen"]
    assert cli("gallery", "remove", "Collins", "--yes").refused("Nobody called")
    monkeypatch.setattr(sys.stdin, "readline", lambda: "", raising=False)
    assert cli("gallery", "remove", "Eileen").refused("--yes")
    assert cli("gallery", "remove", "Zo\u00eb", "--yes").status == 0
    assert enrolled() == ["Eileen"]


def test_no_byte_of_a_removed_person_is_left(cli, home, tmp_path):
    livefaces.enroll("Former Name", COLLINS)
    livefaces.enroll("Hopper", HOPPER)
    gallery = Gallery()
    gallery.rename("Former Name", "Secret Person")
    livefaces.load_pipeline(Settings("pixels"))
    assert cli("calibrate").status == 0
    gallery.add([(Capture(f"Someone {i}", bytes(900), b""), b"t") for i in range(300)], KIND)
    with closing(sqlite3.connect(gallery.path)) as db:
        blobs = [*db.execute("SELECT png, landmarks FROM capture_views WHERE capture = 1").fetchone()]
        blobs += [row[0] for row in db.execute("SELECT data FROM templates WHERE capture = 1")]
    pieces = {blob[i : i + 24] for blob in blobs for i in range(100, len(blob) - 100, 509)}
    pieces = {piece for piece in pieces if len(set(piece)) > 16} | {b"Secret Person"}

    def left():
        data = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
        return [piece for piece in (*pieces, b"Former Name") if piece in data]

    assert len(left()) > 200
    gallery.remove("Secret Person")
    assert left() == []
    assert all(map(is_private, [home, *home.rglob("*")]))


def test_a_wrong_capture_is_found_by_its_number_and_removed(cli, collins):
    livefaces.enroll("Collins", HOPPER, force=True)
    assert [line.split(":")[0] for line in cli("gallery", "show", "Collins").out.splitlines()] == [
        "Capture 1",
        "Capture 2",
    ]
    for number in (0, 3):
        assert cli("gallery", "remove", "Collins", "--capture", number, "--yes").refused(f"no capture {number}")
    assert "capture 2 of Collins" in cli("gallery", "remove", "Collins", "--capture", 2, "--yes").err
    assert [names_in(line) for line in cli("identify", COLLINS, HOPPER, "--jsonl", "-").lines] == [["Collins"], [None]]


def test_a_repeated_removal_hits_no_other_capture_and_the_person_outlasts_their_last(cli, collins):
    livefaces.enroll("Collins", HOPPER, force=True)
    for _ in range(2):
        assert cli("gallery", "remove", "Collins", "--capture", 1, "--yes").status == 0
        assert [capture.number for capture in Gallery().captures("Collins")] == [2]
    assert "no capture left" in cli("gallery", "remove", "Collins", "--capture", 2, "--yes").err
    assert [(person.name, person.captures) for person in Gallery().people()] == [("Collins", 0)]
    assert "no capture" in cli("gallery", "show", "Collins").err
    livefaces.enroll("Collins", COLLINS)
    assert [capture.number for capture in Gallery().captures("Collins")] == [3]


def test_one_person_has_one_name_however_it_is_typed(cli):
    for name, cause in (("unknown", "stranger"), (" Unknown", "stranger"), ("\u3164", "empty")):
        assert cli("enroll", name, "--from", COLLINS).refused(cause)
    assert livefaces.enroll("Ann  Lee", COLLINS).name == livefaces.enroll("ann\u200b lee", CLOSE_UP).name == "Ann Lee"
    livefaces.enroll("Bob", HOPPER)
    assert cli("gallery", "rename", "bob", "ANN LEE").refused("already")
    assert cli("gallery", "rename", "bob", "BOB").status == 0
    assert [(person.name, person.captures) for person in Gallery().people()] == [("Ann Lee", 2), ("BOB", 1)]


def test_two_people_who_do_not_look_alike_are_merged_only_by_force(cli, collins):
    livefaces.enroll("Hopper", HOPPER)
    assert cli("gallery", "merge", "Hopper", "Collins").refused("--force") and enrolled() == ["Collins", "Hopper"]
    with pytest.raises(livefaces.Conflict, match="do not look alike"):
        Gallery().merge("Hopper", "Collins")
    assert cli("gallery", "merge", "Hopper", "Collins", "--force").status == 0
    assert [capture.number for capture in Gallery().captures("Collins")] == [1, 2] and enrolled() == ["Collins"]


def test_two_names_of_one_person_are_merged(cli, collins):
    livefaces.enroll("Mistyped", scene((COLLINS, 320, 240, 120)), force=True)
    assert cli("gallery", "merge", "Mistyped", "Nobody").refused("Nobody called")
    assert cli("gallery", "merge", "Collins", "Collins").refused("into itself")
    assert "2 captures" in cli("gallery", "merge", "Mistyped", "Collins").err
    assert enrolled() == ["Collins"] and b"Mistyped" not in Gallery().path.read_bytes()


def test_an_export_with_a_huge_directory_is_refused_before_it_is_read(cli):
    with zipfile.ZipFile("huge.zip", "w") as archive:
        for number in range(600):
            archive.writestr(f"{number:060000}", b"")
    assert cli("gallery", "import", "huge.zip").refused("too large")


def test_show_draws_a_sheet(cli, collins, tmp_path):
    assert "livefaces-person.png" in cli("gallery", "show", "Collins").err and is_private("livefaces-person.png")
    assert cli("gallery", "show", "Collins", "--save", "sheet.png").status == 0
    assert cv2.imread("sheet.png").std() > 30 and is_private("sheet.png")
    assert cli("gallery", "show", "Collins", "--save", "sheet.png").refused("--overwrite")


@pytest.fixture
def exported(cli, collins, tmp_path, monkeypatch):
    """An export of Collins and Hopper. The test then has an empty gallery."""
    livefaces.enroll("Hopper", HOPPER)
    assert cli("gallery", "export", "people.zip").status == 0
    monkeypatch.setenv("LIVEFACES_HOME", str(tmp_path / "other"))
    return tmp_path / "people.zip"


def test_an_export_moves_everyone_and_importing_twice_adds_nothing(cli, exported, home):
    assert is_private(exported)
    assert cli("gallery", "export", exported).refused("--overwrite")
    assert "2 new" in cli("gallery", "import", exported).err
    assert "0 new" in cli("gallery", "import", exported).err
    assert list(livefaces.identify(COLLINS)) == list(livefaces.identify(COLLINS, Settings(home=home)))


@pytest.mark.parametrize(
    ("name", "picture", "cause"), [("Grace", HOPPER, 'matches "Grace"'), ("Hopper", orl(5), "someone else")]
)
def test_an_import_that_would_give_a_wrong_name_adds_nobody(cli, exported, name, picture, cause):
    livefaces.enroll(name, picture)
    assert cli("gallery", "import", exported).refused(cause)
    assert enrolled() == [name]
    assert cli("gallery", "import", exported, "--force").status == 0


def manifest(**fields):
    return json.dumps({"version": 1, "names": ["A", "B"]} | fields)


@pytest.mark.parametrize(
    ("entry", "data", "cause"),
    [
        ("manifest.json", manifest(version=9), "version 9"),
        ("manifest.json", manifest(names=["A", "\x1b[2J"]), "control character"),
        ("manifest.json", manifest(names=["A", 7]), "Cannot read"),
        ("manifest.json", manifest(names=["A"] * (MAX_CAPTURES + 1)), "too large"),
        ("manifest.json", "[" * 100_000, "Cannot read"),
        ("1.png", bytes(5 << 20), "too large"),
        ("1.png", cv2.imencode(".png", scene(size_wh=(2000, 2000)))[1].tobytes(), "larger than"),
        ("1.png", cv2.imencode(".png", scene())[1].tobytes(), "shows no face"),
        ("1.landmarks", b"\xff" * 468 * 12, "landmarks"),
    ],
    ids=range(9),
)
def test_an_import_trusts_nothing(cli, exported, tmp_path, entry, data, cause):
    with zipfile.ZipFile(exported) as good, zipfile.ZipFile("bad.zip", "w", zipfile.ZIP_DEFLATED) as bad:
        for name in good.namelist():
            bad.writestr(name, data if name == entry else good.read(name))
        bad.writestr("../escaped", "x")
    assert cli("gallery", "import", "bad.zip").refused(cause)
    assert enrolled() == [] and not (tmp_path.parent / "escaped").exists()


def test_eight_writers_at_once_lose_nothing(start):
    script = """
import sys
from livefaces import Gallery
from livefaces.storage.gallery import *
gallery, me = Gallery(), sys.argv[1]
for i in range(6):
    gallery.add([(Capture(f"{me} {i}", bytes(50_000), b""), b"t")], TemplateKind("test", "1"))
gallery.rename(f"{me} 0", me)
gallery.remove(f"{me} 1")
"""
    processes = [start("-c", script, f"w{n}", program=[sys.executable]) for n in range(8)]
    assert [finish(process).err for process in processes] == [""] * 8
    Gallery().check_health()
    assert len(enrolled()) == 8 * 5


def test_eight_enrolments_at_once_all_arrive():
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: livefaces.enroll(f"s{n}", orl(n), force=True), range(1, 9)))
    assert len(Gallery().people()) == 8


@needs_linux
def test_a_full_disk_is_an_error_that_loses_nothing(collins, start):
    size = Gallery().path.stat().st_size
    no_room = limited("RLIMIT_FSIZE", size)
    assert finish(start("enroll", "Hopper", "--from", HOPPER, **no_room)).refused("disk has room")
    Gallery().check_health()
    assert enrolled() == ["Collins"]


@needs_linux
@pytest.mark.parametrize("room", [1 << 12, 1 << 16, 1 << 20])
@pytest.mark.parametrize("change", [("remove", "Collins", "--yes"), ("rename", "Collins", "Eileen")])
def test_on_a_nearly_full_disk_the_message_is_true(collins, start, change, room):
    outcome = finish(start("gallery", *change, **limited("RLIMIT_FSIZE", room)))
    assert (outcome.status == 0) == ("Collins" not in enrolled())


@needs_linux
def test_the_next_command_removes_what_a_killed_export_left(cli, collins, start, tmp_path):
    script = "import os, livefaces.cli.main as m; os.fsync = lambda _: os.kill(os.getpid(), 9); m.main()"
    assert finish(start("-c", script, "gallery", "export", "all.zip", program=[sys.executable])).status == -9
    assert len(list(tmp_path.glob(".*.partial"))) == 1
    assert cli("gallery", "list").status == 0 and [path.name for path in tmp_path.iterdir()] == ["home"]


def test_a_running_run_follows_enrolment_and_removal(long_clip):
    results = livefaces.run(long_clip)

    def until_named(expected):
        return any({face.name for face in result.faces} == expected for result in results)

    assert until_named({None})
    livefaces.enroll("Collins", COLLINS)
    assert until_named({"Collins", None})
    Gallery().remove("Collins")
    assert until_named({None})
    assert not any(face.name for result, _ in zip(results, range(30), strict=False) for face in result.faces)
    results.close()


def test_listing_imports_no_heavy_library(collins):
    script = "import sys; from livefaces.cli.main import *; exit_status(['gallery', 'list']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "Collins" in loaded and not {"numpy", "cv2", "sklearn", "mediapipe"} & set(loaded)
