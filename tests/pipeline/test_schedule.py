"""How much work a frame may do."""

from itertools import pairwise

import numpy as np
import pytest
from faces import COLLINS, HOPPER, as_frames, scene

import livefaces
from livefaces.pipeline.schedule import MOST_CHECKING_MS, check_budget
from livefaces.pipeline.segment import Track

SIX = scene(*[(HOPPER, 110 + 210 * (k % 3), 120 + 240 * (k // 3), 90) for k in range(6)])


@pytest.fixture
def checks(collins, monkeypatch):
    """The track and time of every identity check."""
    seen, check = [], Track.check

    def counted(self, *arguments):
        seen.append((self.sighting.track, self.sighting.time_s))
        return check(self, *arguments)

    monkeypatch.setattr(Track, "check", counted)
    return seen


def play(pictures, fps):
    pipeline = livefaces.load_pipeline()
    return [pipeline.process(frame) for frame in as_frames(pictures, fps)]


@pytest.mark.parametrize(("fps", "most"), [(30, 5), (100, 1)])
def test_a_frame_keeps_to_its_budget_and_no_face_is_starved(checks, fps, most):
    last = play([SIX] * 30, fps)[-1]
    assert np.unique([time_s for _, time_s in checks], return_counts=True)[1].max() == most
    assert [face.status for face in last.faces] == ["unknown"] * 6


@pytest.mark.parametrize("photo", [COLLINS, HOPPER], ids=["named", "unknown"])
def test_a_still_face_is_checked_seldom_but_never_left_alone(checks, photo):
    play([scene((photo, 320, 240, 120))] * 100, fps=10)
    gaps = [later - earlier for (_, earlier), (_, later) in pairwise(checks)]
    assert max(gaps) < 2.1 and checks[-1][1] > 8 and len(checks) < 25


def test_a_slow_frame_earns_no_more_checks_than_the_cap():
    assert check_budget(0.5, cost_ms=16) == check_budget(60, cost_ms=16) == MOST_CHECKING_MS // 16
