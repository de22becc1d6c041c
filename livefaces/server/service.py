"""Everything that a server runs apart from HTTP: the cameras, the history, and the receivers of events."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from joblib import cpu_count

from livefaces.errors import NotFound
from livefaces.outputs.files import FileSink, OutputFiles
from livefaces.outputs.mqtt import Mqtt
from livefaces.outputs.webhook import Webhook, new_secret
from livefaces.pipeline.events import Event
from livefaces.pipeline.history_writer import HistoryWriter
from livefaces.pipeline.session import Listener, Session
from livefaces.recognizer import Recognizer
from livefaces.server.cameras import CameraWorker
from livefaces.server.config import Config
from livefaces.sources.addresses import filled
from livefaces.sources.opening import Source
from livefaces.storage.database import DiskFull, Locked
from livefaces.storage.home import kept_secret
from livefaces.storage.retention import Retention
from livefaces.supervisor import failures

_CAMERAS_STOP_S, _RECEIVERS_STOP_S = 0.6, 0.6
_REQUESTS_AT_WORK = 2
_HISTORY_CAUSES: dict[type, str] = {DiskFull: "the disk is full", Locked: "another program holds a lock on the history"}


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
    problems: list[str]
    """What is wrong with the stored data or a background thread. It names no person, camera or path."""


class Service:
    """`sources` opens each camera, by its name. Nothing runs until `start`."""

    def __init__(self, recognizer: Recognizer, config: Config, sources: Mapping[str, Callable[[], Source]]) -> None:
        self.recognizer, self.history, self._config = recognizer, recognizer.history, config
        self.cameras = {
            name: CameraWorker(name, partial(self._session, one), recognizer.watch) for name, one in sources.items()
        }
        self.stopping = threading.Event()
        self.at_work = threading.Semaphore(_REQUESTS_AT_WORK)
        """Held by a request while it decodes or recognises, so that many at once cannot starve the cameras."""
        self._writer = HistoryWriter(recognizer.settings.home, Retention(config.keep_days, config.keep_megabytes))
        self._turns = threading.Semaphore(cpu_count() + 1)
        self._files = ExitStack()
        self._receivers: list[Mqtt | Webhook] = []
        self._listeners: list[Callable[[Event], object]] = []

    def start(self) -> None:
        for webhook in self._config.webhooks:
            self._receivers.append(Webhook(webhook.url, self._webhook_secret(webhook.secret)))
        if mqtt := self._config.mqtt:
            self._receivers.append(Mqtt(mqtt.url, mqtt.topic, mqtt.discovery_prefix, self._presence))
        if self._config.events:
            (files := OutputFiles(events=Path(self._config.events))).check((), self.recognizer.settings.home)
            self._listeners.append(self._files.enter_context(FileSink(files)).announce)
        self._writer.start()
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
        self._files.close()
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
        elif cameras_up < len(self.cameras) or receivers_up < len(self._receivers) or failures():
            status = "degraded"
        problems = [*failures(), *([] if gallery_ok else ["The gallery cannot be read."])]
        if problem := self._writer.problem:
            problems.append(
                f"Visits cannot be stored: {_HISTORY_CAUSES.get(type(problem), 'the history cannot be used')}."
            )
        cameras, receivers = len(self.cameras), len(self._receivers)
        return Health(status, cameras, cameras_up, gallery_ok, history_ok, receivers, receivers_up, problems)

    def _session(self, open_source: Callable[[], Source]) -> Session:
        pipeline = self.recognizer.pipeline()
        session = Session(open_source(), pipeline, self.recognizer.settings, self._writer, self._turns)
        session.sinks.append(Listener(partial(self._announce, session)))
        return session

    def _announce(self, session: Session, event: Event) -> None:
        person = session.visits.person_called(event.name)

        def as_it_is_now() -> Event:
            self.recognizer.watch.recent()
            name = self.recognizer.watch.directory.name_of(event.visit, person)
            return replace(event, name=name, unclear=event.unclear and name is None)

        for receiver in self._receivers:
            receiver.send(as_it_is_now)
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
