"""No background thread dies in silence."""

import threading
from contextlib import closing

import pytest
from conftest import wait_for
from faces import HOPPER, scene

import livefaces
from livefaces import Frame, supervisor
from livefaces.areas import EVERYWHERE
from livefaces.demo import _Door
from livefaces.outputs.outbox import Outbox
from livefaces.server.guided import GuidedEnrolment
from livefaces.sources.live import LiveSource
from livefaces.storage.history import History


@pytest.fixture(autouse=True)
def no_earlier_failures(monkeypatch):
    monkeypatch.setattr(supervisor, "_failures", {})
    monkeypatch.setattr(supervisor, "RESTART_AFTER_S", 0.01)


def failing_once(work):
    calls = []

    def call(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            raise RuntimeError("hunter2")
        return work(*arguments)

    return call


def test_work_that_keeps_failing_is_logged_once_and_restarted_until_it_is_stopped(caplog, monkeypatch):
    tries, stop = [], threading.Event()
    thread = supervisor.supervise("A job", lambda: tries.append(1) or 1 / 0, stop)
    wait_for(lambda: len(tries) > 3)
    stop.set()
    thread.join()
    assert supervisor.failures() == ["A job failed with ZeroDivisionError."] and caplog.text.count("A job") == 1
    monkeypatch.setattr(supervisor, "REPORTED_FOR_S", 0)
    assert supervisor.failures() == []


def test_the_historys_writer(long_clip, home, monkeypatch, caplog):
    monkeypatch.setattr(History, "store", failing_once(History.store))
    with livefaces.run(long_clip, keep_visits=True) as run:
        wait_for(lambda: next(run) and History(home).visits())
    assert supervisor.failures() == ["The history's writer failed with RuntimeError."] and "hunter2" not in caplog.text


def test_an_outbox():
    delivered = []
    (box := Outbox(failing_once(delivered.append), "A receiver")).put("event")
    box.close(60)
    assert delivered == ["event"] and supervisor.failures() == ["Delivering events failed with RuntimeError."]


def test_a_cameras_reader():
    with closing(LiveSource(failing_once(_Door), "door", is_camera=False, capture=None)) as source:
        assert next(iter(source)).afresh
    assert supervisor.failures() == ["A camera's reader failed with RuntimeError."]


def test_a_guided_enrolment():
    enrolment = GuidedEnrolment(failing_once(None))
    enrolment.consider(Frame(scene((HOPPER, 320, 240, 130)), 0), EVERYWHERE)
    enrolment.take_now()
    assert wait_for(supervisor.failures) == ["A guided enrolment failed with RuntimeError."]
    assert enrolment.state().state == "refused"
