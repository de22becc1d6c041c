"""Slow, silent and oversized clients, and receivers that dawdle."""

import io
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest
import requests
from conftest import needs_linux
from faces import COLLINS, scene
from PIL import Image
from served import jpeg

from livefaces.outputs import webhook


@needs_linux
def test_health_answers_among_silent_connections_and_a_flood_of_uploads(serve):
    server = serve()
    with ExitStack() as stack, ThreadPoolExecutor(60) as threads:
        silent = [
            stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(server.address).port)))
            for _ in range(500)
        ]
        options = {"headers": server.headers, "files": {"image": COLLINS.read_bytes()}, "timeout": 60}
        uploads = [threads.submit(requests.post, f"{server.address}/api/identify", **options) for _ in range(60)]
        assert server.json("/health")["status"] == "ok"
        assert {upload.result().status_code for upload in uploads} == {200}
        with suppress(ConnectionResetError):
            assert silent[0].recv(1) == b""


def test_refusals_say_which_photo_and_speak_of_no_terminal(serve):
    server, strip = serve(), io.BytesIO()
    Image.new("L", (1, 2_000_000)).save(strip, "PNG")

    def enrol(*photos):
        return server.post("/api/people", data={"name": "Ada"}, files=[("image", one) for one in photos]).json()

    assert enrol(COLLINS.read_bytes(), jpeg(scene()))["error"].startswith("Photo 2 of 2: No face")
    assert (
        "strip" in enrol(strip.getvalue())["error"]
        and enrol(*[b"a"] * 21)["error"] == "Send at most 20 photos at once."
    )
    assert [enrol(COLLINS.read_bytes())["is_new"] for _ in range(2)] == [True, False]
    assert all("livefaces" not in server.get(f"/api/{path}").json()["error"] for path in ("visits/AAAA", "people/Bo"))


def test_a_webhook_that_answers_a_byte_at_a_time_is_given_up_on(monkeypatch):
    monkeypatch.setattr(webhook, "_DEADLINE_S", 0.3)

    def dawdle():
        with suppress(OSError), listener.accept()[0] as connection:
            while connection.send(b"H"):
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=dawdle, daemon=True).start()
        with pytest.raises((OSError, webhook.HTTPException)):
            webhook._status_of_post(urlsplit(f"http://127.0.0.1:{listener.getsockname()[1]}"), "{}", {})
