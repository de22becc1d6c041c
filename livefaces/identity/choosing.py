"""Choosing the face to learn from a picture, and refusing one that is unusable."""

from collections.abc import Sequence

from livefaces.errors import UnusableInput
from livefaces.vision.conditions import quality
from livefaces.vision.confirming import is_convincing
from livefaces.vision.face import Face
from livefaces.vision.quality import Flaw, flaws, measure

_QUALITY_LIMITS = 0.55, 0.35
"""From which it is good, and under which it is unusable."""
_FACE_LIKE_PRESENCE = 7.0
"""Both networks doubt an animal, though its picture is sharp. They do so for at most 1 in 600 usable portraits."""
BYSTANDER_SHARE = 0.5
"""A face under this share of the largest one's width is a bystander's."""


def main_faces(faces: Sequence[Face]) -> list[Face]:
    """The faces that are not bystanders', from left to right."""
    largest = max((face.width for face in faces), default=0)
    return sorted((face for face in faces if face.width >= BYSTANDER_SHARE * largest), key=lambda f: f.centre_xy[0])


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


def capture_flaws(face: Face) -> list[Flaw]:
    """What falls short of good in a face to enrol, the worst first."""
    found, (good, unusable) = flaws(measure(face)), _QUALITY_LIMITS
    if not found and face.presence < _FACE_LIKE_PRESENCE and quality(face) < good:
        return [Flaw("This does not look like a person's face. Use a plain photo, without a mask.", True, 1.0)]
    if (severity := (quality(face) - good) / (unusable - good)) > 0:
        advice = "Take off any mask or sunglasses, and face the light."
        unclear = Flaw(
            f"Hard to make out: quality {quality(face):.2f} (good from {good}). {advice}", severity > 1, severity
        )
        # Where a cause has been measured, it is the better advice.
        found.insert(0 if unclear.fatal and not (found and found[0].fatal) else len(found), unclear)
    if not found and not is_convincing(face):
        found.append(Flaw("This may not be a real person's face. Use a plain photo.", fatal=False, severity=0.5))
    return found


def usable_flaws(face: Face) -> list[str]:
    """What could be better about a capture. An unusable one is refused with its causes."""
    found = capture_flaws(face)
    if found and found[0].fatal:
        raise UnusableInput(" ".join(flaw.message for flaw in found[:2]))
    return [flaw.message for flaw in found]
