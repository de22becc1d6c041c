"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from faces import COLLINS, save

import livefaces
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
    commands = [line[1:] for line in lines if line[:1] == ["livefaces"] and not {"--camera", "--labels"} & set(line)]
    assert len(commands) >= 4 and [cli(*command).status for command in commands] == [0] * len(commands)


def test_ci_runs_the_readmes_test_command():
    (command,) = (line for block in blocks("README.md", "sh") for line in block.splitlines() if "pytest" in line)
    assert command in (ROOT / ".ci/run").read_text()


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 20 and [link for page, link in links if not (page.parent / link).exists()] == []
