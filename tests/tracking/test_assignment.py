"""Giving faces to tracks, on made-up points and embeddings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from livefaces.tracking.same_person import Context, MeanEmbedding, margin
from livefaces.tracking.track import Measurement, Track, assign


def face(x, cosine=1.0, quality=0.8, width=50):
    """Its embedding has this cosine with that of `face(x)`."""
    return Measurement(np.array([x, 100.0]), width, quality * np.array([cosine, np.sqrt(1 - cosine**2)]))


def walker(*places, quality=0.8, step_s=0.2):
    track = Track(1, face(places[0], quality=quality), 0)
    for step, x in enumerate(places[1:], start=1):
        track.add(face(x, quality=quality), step * step_s)
    return track


@pytest.mark.parametrize(
    ("track", "seen", "time_s", "is_theirs"),
    [
        pytest.param(walker(0, 20, quality=0.6), face(60, 0.3, 0.6), 0.6, True, id="a poor view where expected"),
        pytest.param(walker(0, 20, quality=0.6), face(500, 0.6, 0.6), 0.6, False, id="a blur elsewhere"),
        pytest.param(walker(0, 100, quality=0.6), face(100, 0.3, 0.6), 1.2, False, id="behind someone who ran on"),
        pytest.param(walker(0, 20), face(500, 0.6), 0.6, True, id="a clear likeness elsewhere"),
        pytest.param(walker(0, 20), face(60, 0.45, width=150), 0.6, False, id="of another size"),
        pytest.param(walker(0, 20), face(40, 0.45), 0.4, True, id="a walker whose light changes"),
        pytest.param(walker(*[0] * 8), face(0, 0.45), 1.5, False, id="a look-alike in someone's seat"),
        pytest.param(walker(*[0] * 8), face(0, 0.3, 0.55), 1.5, False, id="a blur in someone's seat"),
    ],
)
def test_embedding_and_position_decide_together(track, seen, time_s, is_theirs):
    assert assign([seen], [track], time_s) == ({0: track} if is_theirs else {})


@given(st.lists(st.tuples(st.floats(0, 600), st.floats(0, 1)), max_size=6), st.lists(st.floats(0, 600), max_size=6))
def test_no_track_gets_two_faces_and_no_free_pair_would_do(seen, places):
    faces, tracks = [face(*one) for one in seen], [walker(x) for x in places]
    owners = assign(faces, tracks, 0.5)
    assert len(set(owners.values())) == len(owners)
    free = [(one, track) for i, one in enumerate(faces) if i not in owners for track in {*tracks} - {*owners.values()}]
    assert all(track.affinity(one, 0.5) <= 0 for one, track in free)


@given(st.integers(0, 1000), st.sampled_from(Context))
def test_the_margin_is_symmetric_and_a_face_is_its_own_mean(seed, context):
    first, second = np.random.default_rng(seed).normal(size=(2, 16)) / 5
    assert margin(first, second, context) == pytest.approx(margin(second, first, context))
    assert MeanEmbedding(first).vector == pytest.approx(first) and margin(first, first, context) > 0
