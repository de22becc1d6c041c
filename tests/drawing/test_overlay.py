"""The overlay."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from livefaces import AttributeResult, FaceResult
from livefaces.drawing import text
from livefaces.drawing.layout import shared_area
from livefaces.drawing.overlay import GREEN, Extras, Overlay

TRAITS = {"expression": AttributeResult("happy", 0.9), "glasses": AttributeResult("no", 0.9)}


def named(track, box, name="Ada"):
    return FaceResult(track, box, "known", name, 0.8, TRAITS)


@given(
    st.sampled_from([(640, 480), (480, 854), (1920, 1080)]),
    st.lists(st.tuples(st.floats(0, 0.9), st.floats(0, 0.9), st.integers(1, 100)), max_size=10),
    st.booleans(),
)
def test_labels_stay_inside_the_picture_and_off_each_other(size_wh, faces, mirrored):
    width, height = size_wh
    results = [
        named(n, (int(x * width), int(y * height), 45, 45), "W" * length) for n, (x, y, length) in enumerate(faces)
    ]
    overlay, image = Overlay(mirrored), np.zeros((height, width, 3), np.uint8)
    overlay.draw(image, results, Extras("30 fps", recording=True))
    assert len(overlay.labels) == len(faces) + 2 and not image.any()
    assert all(shared_area(label, (0, 0, width, height)) == label[2] * label[3] for label in overlay.labels)
    assert not any(shared_area(a, b) for a, b in itertools.combinations(overlay.labels, 2))


def test_a_mirrored_picture_moves_the_box_but_not_the_lettering():
    image = np.zeros((480, 640, 3), np.uint8)
    image[-9:, :9] = 255
    mirrored = Overlay(True).draw(image, [named(1, (100, 100, 100, 100))], Extras())
    plain = Overlay(False).draw(image[:, ::-1].copy(), [named(1, (440, 100, 100, 100))], Extras())
    assert np.array_equal(mirrored, plain) and tuple(mirrored[100, 440]) == GREEN


def test_chinese_is_drawn_with_an_installed_font():
    if ord("李") not in text._characters(text._font_path("李", False)):
        pytest.skip("needs a font with Chinese")
    first, second = (text.panel(((text.Span(name, 20),),)).colour for name in ("李", "王"))
    assert not np.array_equal(first, second)  # a font without them would draw the same empty box twice
