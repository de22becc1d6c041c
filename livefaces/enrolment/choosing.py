"""Choosing the face to learn from a picture, and refusing one that is unusable."""

from collections.abc import Sequence

from livefaces.errors import UnusableInput
from livefaces.vision.face import Face
from livefaces.vision.quality import flaws, measure

_BYSTANDER_SHARE = 0.5
"""A face under this share of the largest one's width is a bystander's."""


def main_faces(faces: Sequence[Face]) -> list[Face]:
    """The faces that are not bystanders', from left to right."""
    largest = max((face.width for face in faces), default=0)
    return sorted((face for face in faces if face.width >= _BYSTANDER_SHARE * largest), key=lambda f: f.centre_xy[0])


def choose_face(faces: Sequence[Face], number: int | None = None) -> Face:
    """The one face that is meant: the only one, or the one of this number from the left."""
    comparable = main_faces(faces)
    return comparable[chosen_index(len(comparable), number)]


def chosen_index(count: int, number: int | None) -> int:
    """Which of `count` comparable faces is meant, from 0."""
    if not count:
        raise UnusableInput("No face was found. Face the camera, in good light.")
    if number is None and count > 1:
        raise UnusableInput(f"There are {count} faces of similar size.", remedy="face")
    if number is not None and not 1 <= number <= count:
        raise UnusableInput(f"There is no face {number}: the picture has {count}, bystanders apart.")
    return (number or 1) - 1


def usable_flaws(face: Face) -> list[str]:
    """What could be better about a capture. An unusable one is refused with its cause."""
    found = flaws(measure(face))
    if found and found[0].fatal:
        raise UnusableInput(found[0].message)
    return [flaw.message for flaw in found]
