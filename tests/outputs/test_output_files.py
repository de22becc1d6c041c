"""Outputs never destroy anything, and never fail in silence."""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import finish, limited, needs_linux, needs_program
from faces import COLLINS, write_clip

import livefaces
from livefaces.outputs.video import VideoOutput
from livefaces.sources.video import VideoFile


def test_overwrite_spares_the_input_under_any_name_and_the_stored_data(cli, collins, clip, home):
    shutil.copy(clip, "in.avi")
    os.link("in.avi", "link.avi")
    list(livefaces.run("in.avi", record="rec"))
    precious = [Path("in.avi"), Path("rec/frames.mjpeg"), gallery := home / "gallery.sqlite"]
    before = [path.read_bytes() for path in precious]
    run = "run", "--no-window", "--source"
    for command in (
        (*run, "in.avi", "--save-video", "link.avi"),
        (*run, "in.avi", "--events", "link.avi"),
        (*run, "rec/frames.mjpeg", "--record", "rec"),
        (*run, "in.avi", "--jsonl", gallery),
        (*run, "in.avi", "--events", home / "visits.sqlite"),
        ("replay", "rec", "--jsonl", "rec/frames.mjpeg"),
        ("identify", COLLINS, "--jsonl", gallery),
        ("gallery", "export", gallery),
        ("gallery", "show", "Collins", "--save", gallery),
    ):
        assert cli(*command, "--overwrite").status == 2, command
    assert [path.read_bytes() for path in precious] == before


def test_other_outputs_may_lie_in_the_recording(cli, clip):
    assert cli("run", "--source", clip, "--record", "rec", "--jsonl", "rec/out.jsonl", "--no-window").status == 0
    assert Path("rec/out.jsonl").read_text() == Path("rec/results.jsonl").read_text()


@needs_linux
@pytest.mark.parametrize("suffix", ["mp4", "avi"])
def test_a_video_on_a_full_disk_is_an_error_and_what_was_written_plays(start, tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 255, (100, 240, 320, 3), np.uint8)
    run = "run", "--source", write_clip(tmp_path / "noise.avi", noise), "--no-window", "--save-video", f"out.{suffix}"
    assert finish(start(*run, **limited("RLIMIT_FSIZE", 3 << 20))).refused("no more room")
    assert 3 < len(list(VideoFile.open(Path(f"out.{suffix}")))) < 100


@needs_program("ffmpeg")
def test_any_frame_rate_is_written_and_as_browsers_play_it():
    video = VideoOutput(Path("out.mp4"), 119.259, by_time=False)
    for _ in range(3):
        video.write(np.zeros((121, 161, 3), np.uint8), 0)
    video.close()
    assert int(cv2.VideoCapture("out.mp4").get(cv2.CAP_PROP_FOURCC)).to_bytes(4, "little") in (b"h264", b"avc1")
