"""A kill at any write, or a full disk, leaves the home as it was before a change or as it is after."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import finish, limited, needs_linux
from faces import COLLINS, HOPPER
from stored import add_visit, enrol, is_left, stored_bytes

import livefaces
from livefaces import Gallery
from livefaces.storage.history import History

pytestmark = needs_linux
FORMATS = Path(__file__).parents[1] / "formats"

KILLED_AT_EACH_STEP = """
import itertools, os, shutil, signal, sqlite3, sys
import livefaces.api, livefaces.cli.presenter, joblib
from livefaces import Gallery
from livefaces.cli.main import exit_status
from livefaces.storage.history import History

home, connect, replace = Gallery().home, sqlite3.connect, os.replace
shutil.copytree(home, "before")

def state():
    Gallery().check_health(), (history := History(home)).check_health(), history.tidy()
    people = [f"{person.name}x{person.captures}" for person in Gallery().people()]
    visits = [f"{visit.name}:{len(history.pictures(visit.visit))}" for visit in history.visits()]
    has_pictures_of_nobody = sum(len(history.pictures(visit.visit)) for visit in history.visits()) != pictures()
    return " ".join([*people, "|", *visits, *["orphans"] * has_pictures_of_nobody])

def pictures():
    if not History(home).path.exists():
        return 0
    return connect(History(home).path).execute("SELECT count(*) FROM pictures").fetchone()[0]

print(state(), flush=True)
for limit in itertools.count():
    shutil.rmtree(home)
    shutil.copytree("before", home)
    if not (child := os.fork()):
        steps = itertools.count()
        def step():
            if next(steps) == limit:
                os.kill(os.getpid(), signal.SIGKILL)
        def watched(*arguments, **options):
            db = connect(*arguments, **options)
            db.execute("PRAGMA cache_size = 1")  # so that a half-done change has already reached the file
            writes = ("INSERT", "DELETE", "UPDATE", "VACUUM", "ALTER", "DROP")
            def trace(sql):
                if sql.strip().startswith(writes) and "temp." not in sql or sql == "COMMIT" and db.total_changes:
                    step()
            db.set_trace_callback(trace)
            return db
        sqlite3.connect, os.replace = watched, lambda *paths: step() or replace(*paths)
        os._exit(exit_status(sys.argv[1:]))
    status = os.waitpid(child, 0)[1]
    print(status, state(), flush=True)
    if status != signal.SIGKILL:
        break
"""


def killed_at_each_step(start, *arguments):
    """Checks that no kill leaves a third state, and returns the states before and after."""
    outcome = finish(start("-c", KILLED_AT_EACH_STEP, *arguments, program=[sys.executable]))
    before, *killed, finished = outcome.out.splitlines()
    assert finished.startswith("0 ") and killed, outcome
    assert set(killed) <= {f"9 {before}", f"9 {finished[2:]}"}
    return before, finished[2:]


@pytest.fixture
def stored(home):
    """Eileen Collins with a visit that the camera named, and Grace Hopper with one named by hand."""
    shutil.copytree(FORMATS / "3/home", home)
    livefaces.Recognizer()  # builds any missing template
    return [visit.visit for visit in History(home).visits()]


@pytest.mark.parametrize(
    ("command", "after"),
    [
        (["gallery", "rename", "Grace Hopper", "G"], "Eileen Collinsx1 Gx1 | G:1 Eileen Collins:1"),
        (
            ["gallery", "merge", "Grace Hopper", "Eileen Collins", "--force"],
            "Eileen Collinsx2 | Eileen Collins:1 Eileen Collins:1",
        ),
        (["gallery", "remove", "Grace Hopper", "--yes"], "Eileen Collinsx1 | Eileen Collins:1"),
        (["visits", "name", 0, "G"], "Eileen Collinsx1 Gx1 | G:1 Eileen Collins:1"),
        (["visits", "unname", 0], "Eileen Collinsx1 | None:1 Eileen Collins:1"),
        (["visits", "remove", 1, "--yes"], "Eileen Collinsx1 Grace Hopperx1 | Grace Hopper:1"),
        (
            ["enroll", "Grace Hopper", "--from", HOPPER],
            "Eileen Collinsx1 Grace Hopperx2 | Grace Hopper:1 Eileen Collins:1",
        ),
        (
            ["gallery", "import", FORMATS / "1/export.zip"],
            "Eileen Collinsx2 Grace Hopperx1 | Grace Hopper:1 Eileen Collins:1",
        ),
        (["identify", COLLINS, "--model", "pixels", "--jsonl", "/dev/null"], None),
    ],
    ids=["rename", "merge", "remove", "name", "unname", "remove a visit", "enroll", "import", "rebuild"],
)
def test_a_kill_at_any_write(stored, start, command, after):
    before, finished = killed_at_each_step(start, *(stored[one] if isinstance(one, int) else one for one in command))
    assert finished == (after or before)


@pytest.mark.parametrize("version", "12")
def test_a_kill_at_any_step_of_a_migration(home, start, version):
    shutil.copytree(FORMATS / version / "home", home)
    before, after = killed_at_each_step(start, "backup", "copy.zip", "--overwrite")
    assert (
        before == after and before.startswith("Eileen Collinsx1") and before.count(":") == (2 if version == "2" else 0)
    )


def test_a_kill_at_any_step_of_a_restore(home, start):
    home.mkdir()
    assert killed_at_each_step(start, "restore", FORMATS / "3/backup.zip") == (
        "|",
        "Eileen Collinsx1 Grace Hopperx1 | Grace Hopper:1 Eileen Collins:1",
    )


@pytest.mark.parametrize("room", [1 << 12, 1 << 16, 1 << 18])
def test_a_migration_without_room_loses_nothing(cli, home, start, room):
    shutil.copytree(FORMATS / "2/home", home)
    outcome = finish(start("visits", "list", **limited("RLIMIT_FSIZE", room)))
    assert outcome.status == 0 or outcome.refused("disk has room")
    assert [len(History(home).pictures(visit.visit)) > 0 for visit in History(home).visits()] == [True, True]
    assert Gallery().people()[0].captures == 1


@pytest.fixture
def small_disk(home):
    """A home on a file system of 8 MB, and a function that fills that but for some kilobytes."""
    home.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", home], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    yield lambda free_kb: (home / "filler").write_bytes(bytes(shutil.disk_usage(home).free - 1024 * free_kb))
    subprocess.run(["umount", "-l", home], check=True)


@pytest.mark.parametrize("command", [("visits", "remove", "--all", "--yes"), ("gallery", "remove", "Ada", "--yes")])
def test_deleting_works_on_a_nearly_full_disk_and_frees_it(cli, home, small_disk, command):
    enrol(home, "Ada", 0)
    ids = [add_visit(home, number, "Ada", size=40_000) for number in range(100)]
    small_disk(free_kb=160)
    assert len(cli("visits", "list").out.splitlines()) == 101 and cli(*command).status == 0
    stored = stored_bytes(home)
    assert shutil.disk_usage(home).free > 4_000_000 and not any(is_left(id_, stored) for id_ in ids[::10])
