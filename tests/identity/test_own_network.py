"""A network that the user brings."""

import shutil

import pytest
from conftest import names_in, needs_shared
from faces import COLLINS, HOPPER, SHARED, orl, save

from livefaces.vision.download import SFACE
from livefaces.vision.networks import shipped_file


@pytest.fixture
def people(tmp_path):
    for person in range(1, 9):
        for photo in (1, 2):
            save(tmp_path / f"people/s{person}/{photo}.png", orl(person, photo))
    return tmp_path / "people"


@needs_shared
def test_it_names_nobody_until_it_is_calibrated(cli, collins, people):
    shutil.copyfile(SHARED / "models/test-copies" / SFACE.file_name, "mine.onnx")
    identify = "identify", COLLINS, HOPPER, "--model", "mine.onnx", "--jsonl", "-"
    before = cli(*identify)
    assert "names nobody until" in before.err and [names_in(line) for line in before.lines] == [[None], [None]]
    assert "8 people" in cli("calibrate", people, "--model", "mine.onnx").out
    assert [names_in(line) for line in cli(*identify).lines] == [["Collins"], [None]]


def test_a_file_that_is_no_such_network_is_refused(cli, tmp_path):
    (tmp_path / "text.onnx").write_text("not a network")
    assert cli("identify", COLLINS, "--model", "text.onnx").refused("3x112x112")
    assert cli("identify", COLLINS, "--model", shipped_file("attributes.onnx")).refused("3x112x112")
    assert cli("identify", COLLINS, "--model", "missing.onnx").refused("no model file")
