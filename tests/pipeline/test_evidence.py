"""The guards against a wrong name, on made-up views. Each test fails if its guard is removed."""

from types import SimpleNamespace

import numpy as np
import pytest

from livefaces.identity.matcher import Check
from livefaces.pipeline import evidence as module
from livefaces.pipeline.evidence import Evidence
from livefaces.vision.conditions import CONDITIONS

PROBE = np.dtype([("vector", "<f4", 2), ("pair", "<f4", 2), *CONDITIONS])
THRESHOLD = 0.5


class OnlyAda:
    """A gallery in which a face scores its first feature."""

    names = ("Ada",)

    def check(self, probe):
        return Check("Ada", float(probe["pair"][0]), float(probe["pair"][0]) - THRESHOLD)


@pytest.fixture(autouse=True)
def faces_that_carry_their_embedding(monkeypatch):
    monkeypatch.setattr(module, "embedding", lambda face: face.embedding)
    monkeypatch.setattr(module, "quality", lambda face: float(np.linalg.norm(face.embedding)))


def face(likeness=1.0, quality=0.8, width=100):
    return SimpleNamespace(embedding=quality * np.array([likeness, np.sqrt(1 - likeness**2)]), width=width)


def checked(evidence, score, seen=None):
    """The name after one more view with this score."""
    probe, seen = np.ones((), PROBE), seen or face()
    probe["vector"] = probe["pair"] = score, np.sqrt(1 - score**2)
    evidence.consider(seen, 0)
    evidence.add(seen, probe, 0, OnlyAda())
    return evidence.name


@pytest.fixture
def ada():
    evidence = Evidence()
    assert [checked(evidence, 0.9), checked(evidence, 0.9)] == [None, "Ada"]
    return evidence


def test_one_lucky_view_names_nobody():
    evidence = Evidence()
    assert [checked(evidence, score) for score in (0.55, 0.3, 0.3)] == [None] * 3


def test_a_name_holds_a_little_below_the_threshold_and_no_further():
    evidence = Evidence()
    assert [checked(evidence, score) for score in (0.51, 0.51, 0.4, 0.2)] == [None, "Ada", "Ada", None]


def test_the_margin_that_holds_a_name_earns_none():
    evidence = Evidence()
    assert [checked(evidence, 0.48) for _ in range(4)] == [None] * 4


def test_a_doubted_face_must_earn_the_name_by_itself_as_any_face_does(ada):
    look_alike = face(likeness=0.6)
    assert [checked(ada, 0.48, look_alike) for _ in range(3)] == [None] * 3


def test_a_doubted_face_that_passes_keeps_the_name(ada):
    assert checked(ada, 0.6, face(likeness=0.6)) == "Ada" and not ada.is_doubted


def test_a_good_view_of_ada_does_not_lend_its_name_to_whoever_comes_next():
    evidence = Evidence()
    assert [checked(evidence, 0.95), checked(evidence, 0.3, face(likeness=0.5))] == [None, None]


def test_a_face_that_turns_to_the_camera_is_not_held_back_by_its_earlier_views():
    evidence, turned = Evidence(), face(likeness=0.5, quality=0.7)
    assert [checked(evidence, 0.1) for _ in range(8)] == [None] * 8
    assert [checked(evidence, 0.55, turned), checked(evidence, 0.8, turned), checked(evidence, 0.8, turned)] == [
        None,
        None,
        "Ada",
    ]


def test_far_views_make_way_for_near_ones():
    evidence = Evidence()
    far, near = [checked(evidence, 0.1, face(width=30)) for _ in range(5)], [checked(evidence, 0.55) for _ in range(2)]
    assert far + near == [None] * 6 + ["Ada"]


def test_a_settled_name_and_a_plain_stranger_cost_no_more_checks_until_a_better_view_comes(ada):
    stranger = Evidence()
    checked(stranger, 0.1), checked(stranger, 0.1)
    for evidence, seen, wanted in (
        (ada, face(quality=0.9), False),
        (stranger, face(), False),
        (stranger, face(quality=0.9), True),
    ):
        evidence.consider(seen, 1)
        assert evidence.wants_view == wanted
