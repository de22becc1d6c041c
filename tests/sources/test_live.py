"""Cameras, by a stand-in for OpenCV's capture, and streams, from real servers on loopback."""

import itertools
import json
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import COMMAND, finish, free_port, names_in, needs_linux, needs_program, results_in, self_signed, wait_for
from faces import COLLINS, HOPPER, save, scene

import livefaces
from livefaces.sources import camera, live
from livefaces.sources.opening import CameraDescription

CLEAR = scene((COLLINS, 320, 240, 120))


class Device:
    """A camera that ignores the request for MJPG."""

    def __init__(self):
        self.picture, self.frozen, self.plugged = CLEAR, False, True
        self.opened, self.reads, self.rng = [], 0, np.random.default_rng(0)
        self.glitches, self.glitches_on_opening = [], []

    def open(self, which=None, backend=None):
        self.glitches = list(self.glitches_on_opening)
        if which is not None:
            self.opened.append((which, threading.current_thread() is threading.main_thread()))
        return self

    def isOpened(self):
        return self.plugged

    def grab(self):
        time.sleep(1 / 60)
        self.reads += 1
        return self.plugged

    def retrieve(self):
        if self.glitches:
            return self.glitches.pop(0)()
        noisy = self.picture.copy()
        noisy[0] = 0 if self.frozen else self.rng.integers(0, 255, noisy[0].shape)
        return True, noisy

    def get(self, what):
        return {cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"YUYV"), cv2.CAP_PROP_FPS: 7.5}.get(what, 0)

    def set(self, *_):
        return False

    def release(self):
        pass


@pytest.fixture
def device(monkeypatch):
    device = Device()
    monkeypatch.setattr(cv2, "VideoCapture", device.open)
    listed = [camera.Camera(0, "Integrated Camera"), camera.Camera(2, "USB Camera")]
    monkeypatch.setattr(camera, "list_cameras", lambda: listed)
    monkeypatch.setattr(camera, "ASKS_PERMISSION", False)
    monkeypatch.setattr(live, "STALLED_S", 0.3)
    monkeypatch.setattr(live, "_RETRY_S", 0.05)
    return device


@pytest.mark.parametrize(("which", "opened"), [(None, 0), (2, 2), ("usb", 2)])
def test_a_camera_opens_on_the_main_thread_by_number_or_name_and_reports_its_real_mode(device, which, opened):
    with closing(CameraDescription(camera=which).open()) as source:
        assert device.opened == [(opened, True)] and "Camera)" in source.description
        assert source.description.endswith("640x480 YUYV, 7.5 fps") and source.mirrored


def test_a_missing_or_ambiguous_camera_is_explained(cli, device):
    assert cli("run", "--camera", "camera").refused("Integrated Camera, USB Camera")
    assert cli("run", "--camera", "0", "--source", "a.mp4").refused("not both")
    device.plugged = False
    assert cli("run").refused(camera.ACCESS_REMEDY)


def test_doctor_lists_cameras_models_and_the_gallery(cli, device, collins, home):
    outcome = cli("doctor")
    assert outcome.status == 0
    for found in ("2: USB Camera: 640x480 YUYV", "--no-window", "builtin runs", "is whole: 1 enrolled"):
        assert found in outcome.out
    (home / "gallery.sqlite").write_bytes(b"not a database" * 100)
    assert (outcome := cli("doctor")).status == 1 and "Move it aside" in outcome.out


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_grey_camera_works(device, collins, depth):
    device.picture = cv2.cvtColor(CLEAR, cv2.COLOR_BGR2GRAY).astype(depth) * (1 if depth is np.uint8 else 200)
    with closing(livefaces.run(camera=0)) as results:
        assert any(face.name for result, _ in zip(results, range(30), strict=False) for face in result.faces)


def test_a_slow_reader_gets_the_newest_frame_and_the_replay_is_still_exact(device, collins):
    seen = []
    with closing(livefaces.run(camera=0, record="rec")) as results:
        for result, _ in zip(results, range(8), strict=False):
            seen.append(result)
            wait_for(lambda: device.reads > seen[-1].frame + 5)
    assert all(later.frame - earlier.frame > 1 for earlier, later in itertools.pairwise(seen))
    assert seen[-1].faces[0].name == "Collins"
    assert livefaces.check_replay("rec") >= 8


@pytest.mark.parametrize(
    ("fault", "said"), [({"frozen": True}, "repeats one picture"), ({"plugged": False}, "Cannot open")]
)
def test_a_failed_camera_is_noticed_and_reopened(device, fault, said):
    with closing(CameraDescription(camera=0).open()) as source:
        vars(device).update(fault)
        wait_for(lambda: next(source.poll()) is None and said in (source.trouble or "") and len(device.opened) > 1)
        device.frozen, device.plugged = False, True
        assert next(iter(source)).afresh and source.trouble is None


def test_a_covered_lens_is_reopened_once_and_then_only_read(device):
    device.frozen = True
    with closing(CameraDescription(camera=0).open()) as source:
        wait_for(lambda: device.reads > 90)
        assert len(device.opened) == 2 and "covered" in source.trouble


def black():
    return True, np.zeros_like(CLEAR)


def nothing():
    """DirectShow's answer to a failure: a black picture, with only the flag to tell."""
    return False, np.zeros_like(CLEAR)


def empty_buffer():
    raise cv2.error("V4L2 cannot decode an empty MJPG buffer")


def test_the_first_bad_frames_after_every_opening_are_passed_over(device):
    device.glitches_on_opening = [empty_buffer, nothing, black, black]
    with closing(CameraDescription(0).open()) as source:
        frames = iter(source)
        assert next(frames).image_bgr.any()
        device.plugged = False
        wait_for(lambda: len(device.opened) > 1)
        device.plugged = True
        assert next(frame for frame in frames if frame.afresh).image_bgr.any()


def test_a_bad_frame_is_no_outage(device, monkeypatch):
    monkeypatch.setattr(live, "STALLED_S", 30)
    with closing(CameraDescription(0).open()) as source:
        device.glitches = [empty_buffer, nothing]
        frames = list(itertools.islice(source, 8))
    assert len(device.opened) == 1 and not device.glitches
    assert all(frame.image_bgr.any() and not frame.afresh for frame in frames)


def test_a_camera_whose_every_read_stalls_is_given_up_on_by_the_clock(device, monkeypatch):
    monkeypatch.setattr(live, "WARM_UP_S", 0.05)
    device.glitches_on_opening = [lambda: time.sleep(0.06) or nothing()] * 20
    with pytest.raises(livefaces.Unavailable, match="sends no pictures"):
        CameraDescription(0).open()
    assert device.reads == 1


def test_macos_gets_time_to_answer_its_prompt(device, monkeypatch, caplog):
    monkeypatch.setattr(camera, "ASKS_PERMISSION", True)
    monkeypatch.setattr(Device, "isOpened", lambda self: len(self.opened) > 1)
    with closing(CameraDescription(0).open()):
        assert device.opened == [(0, True)] * 2 and "If macOS asks" in caplog.text


def test_a_camera_that_is_down_at_the_start_can_be_waited_for(device):
    device.plugged = False
    with closing(CameraDescription(camera=0, name="door", wait=True).open()) as source:
        wait_for(lambda: source.trouble and len(device.opened) > 1)
        device.plugged, began = True, time.time()
        frame = next(iter(source))
    assert (frame.camera, frame.source) == ("door", "camera 0") and began <= frame.wall_time <= time.time()


def test_enrolment_from_a_camera_waits_for_a_good_frame(cli, device):
    device.picture = CLEAR // 8
    threading.Timer(0.6, lambda: setattr(device, "picture", CLEAR)).start()
    outcome = cli("enroll", "Ada")
    assert outcome.status == 0 and "Too dark: brightness" in outcome.err and "Warning" not in outcome.err


def test_teaching_from_a_camera(cli, device, monkeypatch):
    from livefaces.attributes import guided
    from livefaces.drawing import preview

    for name, value in {"GET_READY_S": 0.2, "SAMPLE_EVERY_S": 0, "SAMPLES_A_LABEL": 12}.items():
        monkeypatch.setattr(guided, name, value)
    hat = cv2.rectangle(CLEAR.copy(), (230, 100), (410, 185), (20, 20, 160), -1)

    def obey(self, frame, guidance):
        device.picture = np.roll(hat if '"hat"' in guidance.instruction else CLEAR, frame.index % 7, axis=1)

    monkeypatch.setattr(preview.Preview, "show", obey)
    assert "100%" in cli("teach", "headwear", "--labels", "hat,none").out
    pipeline = livefaces.load_pipeline()
    assert [pipeline.identify(picture).faces[0].attributes["headwear"].label for picture in (hat, CLEAR)] == [
        "hat",
        "none",
    ]


def filming(photo, size):
    width, height = size
    looped = ["-v", "error", "-re", "-loop", "1", "-framerate", "15", "-i", photo]
    return [*looped, "-vf", f"scale={width}:{height}:force_original_aspect_ratio=decrease,pad={width}:{height}"]


def listening(port):
    """Looked up rather than tried, because ffmpeg's server takes one client only."""
    return f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


def survives(start, address, serve):
    """Stalls the stream, stops it, then brings it back larger and with someone else in it."""
    server = serve(COLLINS, (400, 400))
    with Path("messages").open("w") as messages:
        outputs = "--jsonl", "out.jsonl", "--record", "rec", "--save-video", "out.mp4"
        run = start("run", "--source", address, "--no-window", "--verbose", *outputs, stderr=messages)

    def said(text, times=1):
        wait_for(lambda: Path("messages").read_text().count(text) >= times, text)

    def shows(names, after=0):
        return wait_for(
            lambda: len(lines := results_in("out.jsonl")) > after + 3 and names_in(lines[-1]) == names and lines
        )

    shows(["Collins"])
    server.send_signal(signal.SIGSTOP)
    said("Trying again")
    server.send_signal(signal.SIGCONT)
    said("The picture is back")
    shows(["Collins"])
    server.kill()
    said("Trying again", 2)
    before = len(results_in("out.jsonl"))
    serve(HOPPER, (640, 600))
    assert not any(any(names_in(line)) for line in shows([None], before)[before:])
    run.terminate()
    assert finish(run).status == 0
    assert livefaces.check_replay("rec") == len(results_in("out.jsonl"))
    for path in (Path("messages"), Path("out.jsonl"), *Path("rec").iterdir()):
        assert b"hunter2" not in path.read_bytes()


@needs_linux
@needs_program("ffmpeg")
def test_mjpeg_over_http(collins, start):
    port = free_port()

    def serve(photo, size):
        address = f"http://127.0.0.1:{port}/video"
        server = start(*filming(photo, size), "-q:v", "3", "-f", "mpjpeg", "-listen", "1", address, program=["ffmpeg"])
        wait_for(lambda: listening(port))
        return server

    survives(start, f"http://me:hunter2@127.0.0.1:{port}/video", serve)


@needs_linux
@needs_program("ffmpeg", "mediamtx")
def test_rtsp(collins, start):
    port = free_port()
    user = {"user": "me", "pass": "hunter2", "permissions": [{"action": "publish"}, {"action": "read"}]}
    off = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    config = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "authInternalUsers": [user], **off}
    Path("server.yml").write_text(json.dumps(config | {"paths": {"all_others": None}}))
    address = f"rtsp://me:hunter2@127.0.0.1:{port}/cam"

    def serve(photo, size):
        server = start("server.yml", program=["mediamtx"], stderr=subprocess.STDOUT)
        wait_for(lambda: listening(port))
        encoding = "-c:v", "libx264", "-preset", "ultrafast", "-tune", "zerolatency", "-g", "5", "-pix_fmt", "yuv420p"
        start(*filming(photo, size), *encoding, "-f", "rtsp", "-rtsp_transport", "tcp", address, program=["ffmpeg"])
        assert any("is publishing" in line for line in server.stdout)
        return server

    survives(start, address, serve)


@contextmanager
def serving(folder, tls=None):
    """The address of a web server for this folder."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        if tls:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_on_a_server_drops_no_frame_and_ends(clip):
    with serving(clip.parent) as address:
        results = livefaces.run(f"{address}/{clip.name}")
        assert [result.frame for result in itertools.islice(results, 40)] == list(range(30))


def test_a_still_pictures_address_is_polled_as_one_video(collins, tmp_path):
    save(tmp_path / "www/still.jpg", CLEAR)
    with serving(tmp_path / "www") as address, livefaces.run(f"{address}/still.jpg?loginpas=hunter2") as run:
        results = list(itertools.islice(run, 4))
    assert {face.track for result in results for face in result.faces} == {1}
    assert (results[-1].faces[0].name, results[-1].source) == ("Collins", f"{address}/still.jpg")


def test_a_script_that_takes_one_result_of_a_stream_exits_cleanly(start, tmp_path):
    save(tmp_path / "www/still.jpg", CLEAR)
    script = "import livefaces, sys; results = livefaces.run(sys.argv[1]); print(len(next(results).faces))"
    with serving(tmp_path / "www") as address:
        outcome = finish(start("-c", script, f"{address}/still.jpg", program=[sys.executable]))
    assert (outcome.status, outcome.out, outcome.err) == (0, "1\n", "")


@needs_linux
@needs_program("openssl")
def test_https_works_once_the_cameras_certificate_is_trusted(start, clip, tmp_path):
    cert, key = self_signed(tmp_path)
    with serving(clip.parent, (cert, key)) as address:
        run = "run", "--source", f"{address}/{clip.name}", "--jsonl", "-"
        untrusted, trusted = start(*run), start(*run, "--trust-cert", cert)
        assert finish(untrusted).refused("certificate") and len(finish(trusted).lines) == 30


def test_a_stream_that_is_not_there_is_an_error_without_any_of_its_password(cli):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{reserved.getsockname()[1]}"
        for address in (
            f"rtsp://me:Hunter& Seven@{host}/cam",
            f"http://{host}/v?p=Hunter&Seven",
            f"me:Hunter#Seven@{host}",
        ):
            for arguments in (["run", "--source", address], ["run", address], ["identify", address]):
                assert (outcome := cli(*arguments)).refused(host)
                assert "Hunter" not in outcome.err and "Seven" not in outcome.err
            with pytest.raises(livefaces.LivefacesError) as refusal:
                next(livefaces.run(address))
            assert "Hunter" not in f"{refusal.value} {refusal.value.__cause__}"


@needs_program("strace")
def test_no_command_opens_a_network_connection(collins, clip, start):
    """Every network call of the whole process tree, native libraries included."""
    recorded = list(livefaces.run(clip, record="rec"))
    commands = (["run", "--source", clip, "--no-window"], ["identify", COLLINS], ["replay", "rec", "--check"])
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%network,execve", "-o"]
    processes = [start(f"trace{n}", *COMMAND, *command, program=tracer) for n, command in enumerate(commands)]
    assert len(recorded) == 30 and [finish(process).status for process in processes] == [0, 0, 0]
    for trace in Path().glob("trace?"):
        assert "execve" in (calls := trace.read_text()) and "AF_INET" not in calls
