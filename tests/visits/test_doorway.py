"""From glimpses to events, on made-up people without pictures."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from livefaces import Frame, FrameResult
from livefaces.pipeline.glimpse import Glimpse
from livefaces.pipeline.pipeline import Analysis
from livefaces.visits.doorway import Doorway

FPS = 10
ADA, BO, CY = np.eye(3)


def stay(looks, start_s, end_s, name=None, track=1, named_at_s=0, clarity=0.8, near_miss=False, is_visitor=True):
    """A segment: from a time, its glimpse or None."""
    segment = object()

    def at(time_s):
        known = name if time_s >= named_at_s else None
        is_stranger = name is None and not near_miss
        glimpse = Glimpse(segment, track, start_s, known, is_stranger, looks, clarity, False, is_visitor, None)
        return glimpse if start_s <= time_s < end_s else None

    return at


def events_of(*stays, until_s=40, leave_after_s=10):
    doorway, events = Doorway(leave_after_s), []
    for index in range(until_s * FPS):
        frame = Frame(None, index / FPS, index, camera="door", wall_time=1.8e9 + index / FPS)
        glimpses = [glimpse for one in stays if (glimpse := one(frame.time_s))]
        events += doorway.see(Analysis(frame, FrameResult("", index, frame.time_s, "", ()), glimpses=glimpses))
    return events + doorway.close()


def told(*stays, **options):
    return [(event.event, event.name, event.time) for event in events_of(*stays, **options)]


def test_an_enrolled_person_is_announced_at_once_and_leaves_when_last_seen():
    arrived, left = events_of(stay(ADA, 1, 6, "Ada", named_at_s=1.2))
    assert (arrived.name, arrived.time, arrived.camera, arrived.visit) == ("Ada", 1.2, "door", left.visit)
    assert (left.event, left.time, left.seconds) == ("left", 5.9, 4.9)
    assert list(arrived.to_dict()) == ["event", "visit", "camera", "at", "time", "name", "live"]


def test_a_stranger_waits_for_a_firm_verdict_and_a_near_miss_for_three_seconds():
    assert told(stay(ADA, 0, 9))[0] == ("arrived", None, 1.2)
    assert told(stay(ADA, 0, 9, near_miss=True))[0] == ("arrived", None, 3)
    assert told(stay(ADA, 0, 9, "Ada", named_at_s=2.5))[0] == ("arrived", "Ada", 2.5)


def test_a_name_that_comes_late_is_announced_on_the_same_visit():
    events = events_of(stay(ADA, 0, 9, "Ada", named_at_s=5))
    assert [(event.event, event.name) for event in events] == [("arrived", None), ("named", "Ada"), ("left", "Ada")]
    assert len({event.visit for event in events}) == 1


def test_hidings_broken_tracks_and_moments_of_doubt_are_one_visit():
    blurred = stay(CY, 4, 8, clarity=0.3)
    assert told(stay(ADA, 0, 4, "Ada"), blurred, stay(ADA, 12, 15, track=2), stay(ADA, 20, 22, "Ada", track=3)) == [
        ("arrived", "Ada", 0),
        ("left", "Ada", 21.9),
    ]
    assert [kind for kind, *_ in told(stay(BO, 0, 4), stay(BO, 13.5, 15, track=2))] == ["arrived", "left"]


def test_a_return_after_leaving_is_another_visit():
    twice = stay(ADA, 0, 4, "Ada"), stay(ADA, 9, 12, "Ada", track=2)
    assert len(events_of(*twice)) == 2 and len({event.visit for event in events_of(*twice, leave_after_s=3)}) == 2


def test_a_stranger_who_takes_someones_place_has_a_visit_of_their_own_and_never_the_name():
    for order in (1, -1):
        (first, first_name), (second, second_name) = [(ADA, "Ada"), (BO, None)][::order]
        events = told(stay(first, 0, 5, first_name), stay(second, 5, 10, second_name))
        assert [event[:2] for event in events] == [
            (kind, name) for kind in ("arrived", "left") for name in (first_name, second_name)
        ]


def test_look_alikes_who_are_seen_together_are_two():
    assert len(events_of(stay(BO, 0, 5), stay(BO, 0, 5, track=2))) == 4


def test_a_face_that_was_never_clear_says_so_and_a_flicker_or_a_portrait_says_nothing():
    assert [event.to_dict()["unclear"] for event in events_of(stay(BO, 0, 1, clarity=0.3))] == [True, True]
    assert events_of(stay(BO, 0, 0.15)) == events_of(stay(ADA, 0, 30, "Ada", is_visitor=False)) == []


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 15), st.integers(1, 8), st.booleans(), st.booleans()), max_size=6
    ),
    st.sampled_from([0.5, 2, 10]),
)
def test_every_visit_arrives_once_and_leaves_once_in_that_order(plans, leave_after_s):
    stays = [
        stay(
            np.eye(3)[who],
            start,
            start + length,
            "ABC"[who] if is_named else None,
            track,
            start + 4,
            0.8 if is_clear else 0.3,
        )
        for track, (who, start, length, is_named, is_clear) in enumerate(plans)
    ]
    events = events_of(*stays, until_s=20, leave_after_s=leave_after_s)
    assert bool(events) == bool(plans)
    for visit in {event.visit for event in events}:
        kinds = [event.event for event in events if event.visit == visit]
        assert kinds in (["arrived", "left"], ["arrived", "named", "left"])
