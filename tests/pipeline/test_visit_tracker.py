"""From observations to events, on made-up people."""

import numpy as np
from faces import COLLINS, HOPPER, face_of
from hypothesis import given
from hypothesis import strategies as st

from livefaces import Frame
from livefaces.pipeline.visit_tracker import VisitTracker
from livefaces.storage.people import Directory
from livefaces.tracking.observation import Observation
from livefaces.vision.conditions import embedding

FPS, PEOPLE = 10, Directory.of(["Ada", *"ABC"])
ADA, BO, CY = np.eye(3)


def stay(looks, start_s, end_s, name=None, track=1, named_at_s=0, is_clear=True, growth=0, x=None, **fields):
    """A track: from a time, its observation or None. It grows by `growth` a second until its last two seconds."""

    def at(time_s):
        known, width = name if time_s >= named_at_s else None, round(50 * (1 + growth) ** min(time_s, end_s - 2))
        usual = {"contrast": 30, "match": known, "is_stranger": is_clear and not name, "is_live": False}
        usual |= {"is_visitor": True, "fresh_face": None}
        box = (200 * track if x is None else x, 0, width, width)
        observation = Observation(track, box, looks * (0.8 if is_clear else 0.4), name=known, **usual | fields)
        return observation if start_s <= time_s < end_s else None

    return at


def events_of(*stays, until_s=40, leave_after_s=10, visits=None):
    visits, events = visits or VisitTracker(leave_after_s), []
    for index in range(until_s * FPS):
        frame = Frame(None, index / FPS, index, camera="door", wall_time=1.8e9 + index / FPS)
        events += visits.see(frame, [seen for one in stays if (seen := one(frame.time_s))], PEOPLE)
    return events + visits.close()


def told(*stays, **options):
    return [(event.event, event.name, event.time) for event in events_of(*stays, **options)]


def test_an_enrolled_person_is_announced_at_once_and_leaves_when_last_seen():
    arrived, left = events_of(stay(ADA, 1, 6, "Ada", named_at_s=1.2))
    assert (arrived.name, arrived.time, arrived.camera, arrived.visit) == ("Ada", 1.2, "door", left.visit)
    assert (left.event, left.time, left.seconds) == ("left", 5.9, 4.9)
    assert list(arrived.to_dict()) == ["event", "visit", "camera", "at", "time", "name", "live", "box"]


def test_someone_who_stands_is_announced_within_three_seconds():
    assert told(stay(ADA, 0, 9))[0] == ("arrived", None, 1.5)
    assert told(stay(ADA, 0, 9, is_clear=False))[0] == ("arrived", None, 2.8)
    assert told(stay(ADA, 0, 9, "Ada", named_at_s=2.5))[0] == ("arrived", "Ada", 2.5)


def test_someone_who_is_still_approaching_is_not_judged():
    assert told(stay(ADA, 0, 9, "Ada", named_at_s=6, growth=0.2))[0] == ("arrived", "Ada", 6)
    assert 8 < told(stay(BO, 0, 9, growth=0.2))[0][2] < 9


def test_one_view_names_someone_who_is_gone_before_a_second():
    assert told(stay(ADA, 1, 1.1, match="Ada", is_stranger=False, is_visitor=None))[0][:2] == ("arrived", "Ada")


def test_a_name_that_comes_late_is_announced_on_the_same_visit():
    events = events_of(stay(ADA, 0, 9, "Ada", named_at_s=5))
    assert [(event.event, event.name) for event in events] == [("arrived", None), ("named", "Ada"), ("left", "Ada")]
    assert len({event.visit for event in events}) == 1


def test_hidings_broken_tracks_and_moments_of_doubt_are_one_visit():
    hand = stay(CY, 4, 6, track=4, is_clear=False, x=200)
    returns = stay(ADA, 6, 8, "Ada"), stay(ADA, 12, 15, track=2), stay(ADA, 20, 22, "Ada", track=3)
    assert told(stay(ADA, 0, 4, "Ada"), hand, *returns) == [("arrived", "Ada", 0), ("left", "Ada", 21.9)]
    assert [kind for kind, *_ in told(stay(BO, 0, 4), stay(BO, 13.5, 15, track=2))] == ["arrived", "left"]


def test_a_return_after_leaving_is_another_visit():
    twice = stay(ADA, 0, 4, "Ada"), stay(ADA, 9, 12, "Ada", track=2)
    assert len(events_of(*twice)) == 2 and len({event.visit for event in events_of(*twice, leave_after_s=3)}) == 2


def test_a_stranger_who_takes_someones_place_has_a_visit_of_their_own_and_never_the_name():
    for order in (1, -1):
        (first, first_name), (second, second_name) = [(ADA, "Ada"), (BO, None)][::order]
        events = told(stay(first, 0, 5, first_name), stay(second, 5, 10, second_name, track=2, x=200))
        assert [event[:2] for event in events] == [
            (kind, name) for kind in ("arrived", "left") for name in (first_name, second_name)
        ]


def test_look_alikes_who_are_seen_together_are_two():
    assert len(events_of(stay(BO, 0, 5), stay(BO, 0, 5, track=2))) == 4


def test_a_fainter_double_is_a_reflection():
    assert len(events_of(stay(BO, 0, 5), stay(BO, 0, 5, track=2, contrast=15))) == 2


def test_an_unclear_face_that_follows_ada_has_a_visit_of_its_own():
    events = events_of(stay(ADA, 0, 1.5, "Ada"), stay(BO, 1.5, 6, track=2, x=200, is_clear=False))
    assert [(event.name, event.unclear, event.seconds) for event in events[2:]] == [
        ("Ada", False, 1.4),
        (None, True, 4.4),
    ]


def test_under_a_name_go_only_the_pictures_that_earned_it():
    """A look-alike comes before her and another after her, and all three are taken for one visit."""
    hers, theirs, visits = face_of(COLLINS), face_of(HOPPER), VisitTracker(10, keeps_pictures=True)
    before, after = stay(ADA, 0, 3, fresh_face=theirs), stay(ADA, 5, 8, track=3, fresh_face=theirs)
    events_of(before, stay(ADA, 4, 4.3, "Ada", track=2, fresh_face=hers), after, visits=visits)
    (visit,) = visits.take_ended()
    assert visit.name == "Ada" and visit.pictures()
    assert all(embedding(one) @ embedding(hers) > embedding(one) @ embedding(theirs) for one in visit.pictures())


def test_a_face_that_was_never_clear_says_so_and_a_flicker_or_a_portrait_says_nothing():
    assert [event.to_dict()["unclear"] for event in events_of(stay(BO, 0, 1, is_clear=False))] == [True, True]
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
            is_clear,
        )
        for track, (who, start, length, is_named, is_clear) in enumerate(plans)
    ]
    events = events_of(*stays, until_s=20, leave_after_s=leave_after_s)
    assert bool(events) == bool(plans)
    for visit in {event.visit for event in events}:
        kinds = [event.event for event in events if event.visit == visit]
        assert kinds in (["arrived", "left"], ["arrived", "named", "left"])
