"""Everything that a server runs apart from HTTP: the cameras, the history, and the receivers of events."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from joblib import cpu_count

from livefaces.errors import NotFound
from livefaces.outputs.mqtt import Mqtt
from livefaces.outputs.webhook import Webhook, new_secret
from livefaces.pipeline.events import Event
from livefaces.pipeline.history_writer import HistoryWriter
from livefaces.pipeline.session import Session
from livefaces.recognizer import Recognizer
from livefaces.server.cameras import CameraWorker
from livefaces.server.config import CameraConfig, Config
from livefaces.sources.addresses import filled
from livefaces.sources.correction import Correction
from livefaces.sources.opening import Source, open_source
from livefaces.sources.unattended import open_unattended
from livefaces.storage.history import History
from livefaces.storage.home import kept_secret

_CAMERAS_STOP_S, _RECEIVERS_STOP_S = 0.8, 0.8
_REQUESTS_AT_WORK = 2


@dataclass(frozen=True)
class Health:
    """`failing` means that it cannot do its job: no camera sends pictures, or the stored data cannot be used."""

    status: Literal["ok", "degraded", "failing"]
    cameras: int
    cameras_up: int
    gallery_ok: bool
    history_ok: bool
    receivers: int
    receivers_up: int


def open_configured(name: str, camera: CameraConfig) -> Source:
    correction = Correction(camera.rotate, camera.aspect)
    if camera.source is not None:
        return open_unattended(camera.source, name, correction)
    width, height = map(int, camera.resolution.split("x"))
    return open_source(None, str(camera.camera), (width, height), name=name, wait=True, correction=correction)


class Service:
    """`sources` opens each camera, by its name. Nothing runs until `start`."""

    def __init__(self, recognizer: Recognizer, config: Config, sources: Mapping[str, Callable[[], Source]]) -> None:
        self.recognizer, self.history, self._config = recognizer, History(recognizer.settings.home), config
        self.cameras = {name: CameraWorker(name, partial(self._session, one)) for name, one in sources.items()}
        self.stopping = threading.Event()
        self.at_work = threading.Semaphore(_REQUESTS_AT_WORK)
        """Held by a request while it decodes or recognises, so that many at once cannot starve the cameras."""
        self._writer = HistoryWriter(recognizer.settings.home, config.keep_days, config.keep_megabytes)
        self._turns = threading.Semaphore(cpu_count() + 1)
        self._receivers: list[Mqtt | Webhook] = []
        self._listeners: list[Callable[[Event], object]] = []

    def start(self) -> None:
        for webhook in self._config.webhooks:
            self._receivers.append(Webhook(webhook.url, self._webhook_secret(webhook.secret)))
        if mqtt := self._config.mqtt:
            self._receivers.append(Mqtt(mqtt.url, mqtt.topic, mqtt.discovery_prefix, self._presence))
        for camera in self.cameras.values():
            camera.start()

    def close(self) -> None:
        """Ends the visits, stores them, and gives their last events a moment to be delivered."""
        for camera in self.cameras.values():
            camera.stop(wait_s=0)
        give_up_at = time.perf_counter() + _CAMERAS_STOP_S
        for camera in self.cameras.values():
            camera.stop(give_up_at - time.perf_counter())
        self.stopping.set()
        give_up_at = time.perf_counter() + _RECEIVERS_STOP_S
        for receiver in self._receivers:
            receiver.close(max(0.0, give_up_at - time.perf_counter()))
        self._writer.close()

    @contextmanager
    def listening(self, listener: Callable[[Event], object]) -> Iterator[None]:
        """Calls the listener with each event, in the camera's thread, so it must not wait."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def camera(self, name: str) -> CameraWorker:
        if name not in self.cameras:
            raise NotFound(f"There is no camera {name[:100]!a}.")
        return self.cameras[name]

    def health(self) -> Health:
        self.recognizer.watch.recent()
        cameras_up = sum(camera.state().state == "up" for camera in self.cameras.values())
        receivers_up = sum(receiver.problem is None for receiver in self._receivers)
        gallery_ok, history_ok = self.recognizer.watch.problem is None, self._writer.problem is None
        status: Literal["ok", "degraded", "failing"] = "ok"
        if not (gallery_ok and history_ok) or (self.cameras and not cameras_up):
            status = "failing"
        elif cameras_up < len(self.cameras) or receivers_up < len(self._receivers):
            status = "degraded"
        return Health(status, len(self.cameras), cameras_up, gallery_ok, history_ok, len(self._receivers), receivers_up)

    def _session(self, open_source: Callable[[], Source]) -> Session:
        pipeline = self.recognizer.pipeline()
        session = Session(open_source(), pipeline, self.recognizer.settings, self._writer, self._turns)
        session.listeners.append(self._announce)
        return session

    def _announce(self, event: Event) -> None:
        for receiver in self._receivers:
            receiver.send(event)
        for listener in list(self._listeners):
            listener(event)

    def _presence(self) -> dict[str, dict[str, Any]]:
        states = [camera.state() for camera in self.cameras.values()]
        return {
            state.name: {
                "people": sorted({one.name for one in state.present if one.name}),
                "strangers": sum(not (one.name or one.unclear) for one in state.present),
                "visitors": len(state.present),
                "is_up": state.state == "up",
            }
            for state in states
        }

    def _webhook_secret(self, stated: str | None) -> str:
        if secret := filled(stated) if stated else os.environ.get("LIVEFACES_WEBHOOK_SECRET"):
            return secret
        return kept_secret(self.recognizer.settings.home / "webhook-secret", new_secret)
