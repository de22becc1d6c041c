"""A real server in a process of its own."""

import json
import re
import subprocess
import threading
from pathlib import Path

import cv2
import requests
from conftest import wait_for

TOKEN = "a-token-that-is-long-enough-not-to-be-guessed"


class Served(requests.Session):
    """Starts `livefaces serve`, and makes signed-in requests to paths on it."""

    def __init__(self, start, monkeypatch, *arguments, token=TOKEN):
        super().__init__()
        if token:
            monkeypatch.setenv("LIVEFACES_TOKEN", token)
        self.trust_env, self.headers["Authorization"] = False, f"Bearer {token}"
        self._log = Path("serve.log")
        with self._log.open("w") as log:
            self.process = start("serve", "--port", 0, *arguments, stdout=log, stderr=subprocess.STDOUT)
        wait_for(lambda: "sign-in?code" in self.log or self.process.poll() is not None, "the link")
        assert self.process.poll() is None, self.log
        self.link, self.address = re.search(r"((https?://\S+)/sign-in\S+)", self.log).groups()

    @property
    def log(self):
        return self._log.read_text()

    def request(self, method, path, **options):
        return super().request(method, self.address + path, **{"timeout": 60} | options)

    def json(self, path):
        (reply := self.get(path)).raise_for_status()
        return reply.json()

    def sign_in(self, page, view):
        """Opens a view in a browser, by the token."""
        page.request.post(f"{self.address}/sign-in", form={"token": TOKEN})
        page.goto(f"{self.address}/{view}")

    def listen(self):
        """A list that fills with the server's events."""
        events, lines = [], self.get("/api/events", stream=True).iter_lines(chunk_size=1)
        next(lines)

        def collect():
            try:
                for line in lines:
                    events.extend([json.loads(line[6:])] if line.startswith(b"data: ") else [])
            except requests.RequestException:
                pass

        threading.Thread(target=collect, daemon=True).start()
        return events

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


def jpeg(picture):
    return cv2.imencode(".jpg", picture)[1].tobytes()
