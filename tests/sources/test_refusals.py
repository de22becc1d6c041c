"""A network camera that refuses, changes its shape, or is slow."""

import json
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import pytest
from conftest import free_port, needs_linux, needs_program, self_signed, wait_for
from faces import COLLINS, scene
from served import jpeg

from livefaces import Unavailable
from livefaces.sources.certificates import trust_certificate
from livefaces.sources.diagnosis import why_not_open
from livefaces.sources.opening import CameraDescription


@contextmanager
def camera(answer, tls=None):
    handler = type("Camera", (BaseHTTPRequestHandler,), {"do_GET": answer, "log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def test_a_wrong_password_is_named_and_not_tried_again_soon():
    logins = []

    def refuse(request):
        logins.extend(request.headers.get_all("Authorization", []))
        request.send_response(401)
        request.send_header("WWW-Authenticate", 'Digest realm="cam", nonce="1", qop="auth"')
        request.end_headers()

    with (
        camera(refuse) as port,
        closing(CameraDescription(f"http://me:hunter2@127.0.0.1:{port}", wait=True).open()) as source,
    ):
        assert "hunter2" not in wait_for(
            lambda: "refuses the user name or password" in (source.trouble or "") and source.trouble
        )
        assert 1 <= len(logins) <= 4 and "2 minutes" in source.trouble


@needs_linux
@needs_program("mediamtx")
@pytest.mark.parametrize("method", ["basic", "digest"])
def test_a_wrong_password_is_told_from_a_stream_that_is_only_down(start, method):
    port, off = free_port(), dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    users = [{"user": "me", "pass": "right", "permissions": [{"action": "read"}]}]
    config = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "authInternalUsers": users, **off}
    Path("server.yml").write_text(json.dumps(config | {"rtspAuthMethods": [method], "paths": {"all_others": None}}))
    server = start("server.yml", program=["mediamtx"], stderr=subprocess.STDOUT)
    assert any("[RTSP]" in line for line in server.stdout)
    assert "no stream" in str(why_not_open(f"rtsp://me:right@127.0.0.1:{port}/cam"))
    assert "refuses the user name" in str(why_not_open(f"rtsp://me:wrong@127.0.0.1:{port}/cam"))


@needs_linux
@needs_program("openssl")
def test_a_certificate_for_another_address_gets_a_remedy_that_works(tmp_path, monkeypatch):
    import ssl

    def still(request):
        request.send_response(200)
        request.send_header("Content-Length", str(len(data := jpeg(scene()))))
        request.end_headers()
        request.wfile.write(data)

    monkeypatch.setenv("SSL_CERT_FILE", "")
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(*(pair := self_signed(tmp_path)))
    with camera(still, tls) as port:
        assert "not trusted" in str(why_not_open(f"https://127.0.0.1:{port}/a.jpg"))
        trust_certificate(pair[0])
        with pytest.raises(Unavailable, match=r"is for '127\.0\.0\.1', not for localhost"):
            CameraDescription(f"https://localhost:{port}/a.jpg").open()
        CameraDescription(f"https://127.0.0.1:{port}/a.jpg").open().close()


def mjpeg(picture_now, every_s):
    def stream(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        with suppress(OSError):
            while True:
                data = jpeg(picture_now())
                request.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(data), data)
                )
                time.sleep(every_s)

    return stream


def test_a_stream_that_changes_its_shape_without_reconnecting():
    pictures = [scene((COLLINS, 320, 180, 120), size_wh=(640, 360))]
    with (
        camera(mjpeg(lambda: pictures[-1], 0.02)) as port,
        closing(CameraDescription(f"http://127.0.0.1:{port}").open()) as source,
    ):
        assert {frame.image_bgr.shape for frame in islice(source, 10)} == {(360, 640, 3)}
        pictures.append(scene((COLLINS, 180, 320, 120), size_wh=(360, 640)))
        assert any(frame and frame.image_bgr.shape == (640, 360, 3) for frame in islice(source.poll(), 1000))


def test_a_slow_camera_is_steady(monkeypatch):
    from livefaces.sources import live

    monkeypatch.setattr(live, "STALLED_S", 0.1)
    with camera(mjpeg(scene, 0.3)) as port, closing(CameraDescription(f"http://127.0.0.1:{port}").open()) as source:
        wait_for(lambda: max(source._pauses_s.copy(), default=0) > 0.25)
        assert not any(source.trouble for _ in islice(source.poll(), 12))
