"""The manual's examples run, and its links lead somewhere."""

import csv
import re
import shlex
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest
from faces import COLLINS, orl, save, scene

import livefaces
from livefaces.server.config import load_config
from livefaces.sources.photos import read_photo

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "models/README.md", ROOT / "calibration/README.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def examples_files(clip):
    save(Path("ada.jpg"), read_photo(COLLINS))
    shutil.copy(clip, "clip.mp4")


@pytest.mark.parametrize("page", ["README.md", "docs/python-api.md"])
def test_python_examples(examples_files, page, capsys):
    exec("\n".join(blocks(page, "python")), {})
    assert "Ada happy" in capsys.readouterr().out


def test_the_pytest_example(examples_files):
    list(livefaces.run("clip.mp4", record="doorway"))
    exec(blocks("docs/recordings.md", "python")[0], example := {})
    example["test_the_doorway"]()
    livefaces.enroll("Ada", "ada.jpg")
    with pytest.raises(AssertionError, match="differs"):
        example["test_the_doorway"]()


def test_the_readmes_commands(cli, examples_files):
    """Those that need no camera."""
    lines = [shlex.split(line, comments=True) for block in blocks("README.md", "sh") for line in block.splitlines()]
    commands = [
        line[1:] for line in lines if line[:1] == ["livefaces"] and not {"--camera", "--labels", "serve"} & set(line)
    ]
    assert len(commands) >= 4 and [cli(*command).status for command in commands] == [0] * len(commands)


@pytest.mark.parametrize("page", ["docs/serve.md", "docs/door-camera.md"])
def test_the_configuration_files(page, monkeypatch):
    for variable in ("DOOR_PASSWORD", "MQTT_PASSWORD"):
        monkeypatch.setenv(variable, "secret")
    Path("livefaces.toml").write_text(blocks(page, "toml")[0])
    assert "door" in load_config(Path("livefaces.toml"), {}, [], []).cameras


def test_the_attendance_guide_ends_with_the_sheet(cli, door):
    for group, name, photo in (("7A", "Ada", read_photo(COLLINS)), ("7A", "Bo", scene()), ("8B", "Cy", orl(1))):
        Path(group).mkdir(exist_ok=True)
        save(Path(group, f"{name}.jpg"), photo)
    shutil.copy(door, "lesson.mp4")
    lines = (line for block in blocks("docs/attendance.md", "sh") for line in block.splitlines())
    for command in (shlex.split(line.partition(">")[0], comments=True)[1:] for line in lines if "--camera" not in line):
        if "ID" in command:
            command[command.index("ID")] = livefaces.Recognizer().visits(unknown=True)[0]["visit"]
        if command:
            outcome = cli(*command)
            assert outcome.status == 0, outcome.err
    yesterday = str(date.today() - timedelta(1))
    sheet = {row["name"]: row[yesterday] for row in csv.DictReader(outcome.out.lstrip("\ufeff").splitlines())}
    assert sheet == {"Ada": "late", "Bo": "excused (by hand)", "Zoë": "late (by hand)"}


def test_ci_runs_the_readmes_test_command():
    (command,) = (line for block in blocks("README.md", "sh") for line in block.splitlines() if "pytest" in line)
    assert command in (ROOT / ".ci/run").read_text()


def test_links_lead_somewhere():
    def leads_somewhere(target, anchor):
        if not anchor or not target.exists():
            return target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text())]
    broken = [
        (page.name, path, anchor)
        for page, path, anchor in links
        if not leads_somewhere(page.parent / (path or page.name), anchor)
    ]
    assert len(links) > 20 and broken == []
