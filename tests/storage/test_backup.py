"""A backup carries the whole home, and a bad one changes nothing."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from conftest import is_private, wait_for
from faces import COLLINS

import livefaces
from livefaces import Settings

FORMATS = Path(__file__).parents[1] / "formats"
BACKUP = FORMATS / "3/backup.zip"


def test_a_backup_of_a_running_server_restores_to_the_same_home(cli, serve, home, long_clip, monkeypatch, tmp_path):
    shutil.copytree(FORMATS / "1/home", home)
    server = serve("--source", long_clip, "--keep-days", 90)
    wait_for(lambda: len(server.json("/api/visits")) == 2)
    assert cli("backup", "all.zip").status == 0 and is_private("all.zip")
    assert cli("backup", "all.zip").refused("--overwrite") and cli("backup", home / "visits.sqlite").refused("own data")
    assert cli("restore", "all.zip").refused("not empty")
    livefaces.restore("all.zip", elsewhere := Settings(home=tmp_path / "elsewhere"))
    assert list(livefaces.identify(COLLINS, elsewhere)) == list(livefaces.identify(COLLINS))
    restored = livefaces.Recognizer(elsewhere)
    assert {visit["visit"] for visit in restored.visits()} == {visit["visit"] for visit in server.json("/api/visits")}
    assert restored.history.retention().days == 90 and not (elsewhere.home / "token").exists()
    assert all(map(is_private, [elsewhere.home, *elsewhere.home.rglob("*")])) and not list(tmp_path.glob(".*"))


def newer_gallery():
    Path("newer.sqlite").write_bytes(zipfile.ZipFile(BACKUP).read("gallery.sqlite"))
    with closing(sqlite3.connect("newer.sqlite")) as db:
        db.execute("PRAGMA user_version = 9")
    return Path("newer.sqlite").read_bytes()


@pytest.mark.parametrize(
    ("entry", "make", "cause"),
    [
        ("backup.json", lambda: json.dumps({"version": 9, "files": []}), "backup format version 9"),
        ("backup.json", lambda: json.dumps({"version": 1, "files": ["../escaped"]}), "no home holds"),
        ("backup.json", lambda: json.dumps({"version": 1, "files": ["attributes/lost.npz"]}), "Cannot read"),
        ("gallery.sqlite", newer_gallery, "gallery format version 9"),
        ("visits.sqlite", lambda: b"not a database" * 100, "damaged"),
    ],
    ids=range(5),
)
def test_a_damaged_or_newer_backup_is_refused_with_nothing_changed(cli, home, entry, make, cause):
    with zipfile.ZipFile(BACKUP) as good, zipfile.ZipFile("bad.zip", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, make() if name == entry else good.read(name))
    assert cli("restore", "bad.zip").refused(cause) and not home.exists()


def test_so_is_a_file_that_is_cut_short_has_a_changed_byte_or_is_an_export(cli, home):
    whole = BACKUP.read_bytes()
    for data in (whole[:-500], whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]):
        Path("bad.zip").write_bytes(data)
        assert cli("restore", "bad.zip").refused("Cannot read")
    assert cli("restore", FORMATS / "2/export.zip").refused("gallery import") and not home.exists()
    assert cli("backup", "all.zip").refused("nothing to back up")
