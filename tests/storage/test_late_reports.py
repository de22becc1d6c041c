"""An open visit is not lost when its camera is a moment behind a correction by hand."""

import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from livefaces import Gallery
from livefaces.pipeline.visit import visit_id
from livefaces.storage.corrections import store_naming, store_unnaming
from livefaces.storage.database import Database
from livefaces.storage.history import History, VisitReport
from livefaces.storage.people import person_called
from livefaces.storage.schema import GALLERY


@pytest.fixture
def history(home):
    return History(home)


@pytest.fixture
def report(history):
    now = time.time()
    history.store([report := VisitReport(visit_id(now, "door", 1), "door", None, now, now + 1, is_open=True)])
    return replace(report, is_new=False)


@pytest.mark.parametrize("then", [None, "Hopper"])
def test_a_visit_outlives_a_late_report_under_a_name_that_was_taken_back(home, history, report, then):
    store_naming(history.database, report.visit, "Guest", None)
    late = replace(report, person=Gallery(home).directory().ids["Guest"])
    if then:
        store_naming(history.database, report.visit, then, None)
    else:
        store_unnaming(history.database, report.visit)
    history.store([late])
    assert [(one.visit, one.name) for one in history.visits()] == [(report.visit, then)]


def test_a_visit_goes_if_the_camera_named_it_for_someone_who_has_just_been_removed(home, history, report):
    with history.database.transaction(GALLERY, create=[GALLERY]) as db:
        late = replace(report, person=person_called(db, "Collins"))
    Gallery(home).remove("Collins")
    history.store([late])
    assert history.visits() == []


def test_a_naming_during_a_reading_of_the_directory_does_not_pass_for_a_removal(home, history, report, monkeypatch):
    gallery, transaction = Gallery(home), Database.transaction

    @contextmanager
    def followed_by_a_naming(*arguments, **options):
        with transaction(*arguments, **options) as db:
            yield db
        monkeypatch.setattr(Database, "transaction", transaction)
        store_naming(history.database, report.visit, "Guest", None)

    monkeypatch.setattr(Database, "transaction", followed_by_a_naming)
    during, after = gallery.directory(), gallery.directory()
    assert not during.names and not during.corrections
    assert after.name_of(report.visit, None) == "Guest"
