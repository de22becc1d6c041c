"""Groups of people who are strangers to each other, and alike in camera, age or origin."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livefaces.evaluation.fam import read_fam
from livefaces.evaluation.photo_sets import PeopleSet
from livefaces.parallel import in_parallel
from livefaces.sources.photos import photos_by_folder, photos_in, read_photo
from livefaces.vision.captures import CAPTURE_WIDTH
from livefaces.vision.crops import portrait
from livefaces.vision.face import Face
from livefaces.vision.finder import find_subject
from training.attributes import POINTING_PERSON, UTK_GROUPS, utk_tags
from training.degrading import DEGRADATIONS
from training.packs import read_pack
from training.population import TIGHT_PHOTO

DEGRADED = "degraded"
_AGE_BANDS = {"2 to 12": range(13), "13 to 29": range(13, 30), "30 to 49": range(30, 50), "50 to 80": range(50, 100)}
_MOST_ENROLLED, _MOST_IN_A_GROUP = 220, 520
_LFW_PEOPLE, _LFW_PHOTOS = 480, 3
_DEGRADED_PEOPLE = 200


@dataclass(frozen=True, eq=False)
class Group:
    """Faces with their people, some of them marked as the ones to enrol."""

    name: str
    source: str
    """The set that it comes from, which is left out of the calibration as a whole to score it."""
    faces: list[Face | None]
    people: np.ndarray
    enrolled: np.ndarray
    paths: Sequence[Path] = ()
    may_repeat: bool = False
    """Whether one person may be in it twice, as two."""


def read_groups(data: Path) -> Iterator[Group]:
    """Every group that the calibration is fitted on."""
    yield _named("fam", read_fam(data / "fam"), may_repeat=True)
    yield _named("ymu", PeopleSet.read(data / "ymu"))
    yield _named("nuaa", PeopleSet.read(data / "nuaa"), enrol_every=3)
    yield _named("yale", PeopleSet.read(data / "yale", person=r"subject(\d\d)"), enrol_every=3)
    yield _named("pointing04", PeopleSet.read(data / "pointing04", person=POINTING_PERSON), enrol_every=4)
    yield _named("lfw", _some_of_lfw(data / "lfw"))
    aaf, scut = photos_in(data / "strangers/aaf"), photos_in(data / "strangers/scut")
    for band, ages in _AGE_BANDS.items():
        yield _unnamed(f"aaf, {band}", "aaf", [path for path in aaf if int(path.stem[-2:]) in ages])
    for kind in ("AF", "AM", "CF", "CM"):
        yield _unnamed(f"scut, {kind}", "scut", [path for path in scut if path.name.startswith(kind)])
    yield from _utk_groups(data / "packs")
    adults = [path for path in aaf if int(path.stem[-2:]) >= 18]
    yield from degraded_groups([*scut[::5], *adults[::11]][:_DEGRADED_PEOPLE])


def subject_of(picture: np.ndarray) -> Face | None:
    """The picture's subject without the rest of the picture, as thousands are held at once."""
    face = find_subject(picture)
    return face and portrait(face, CAPTURE_WIDTH)


def degraded_groups(paths: Sequence[Path]) -> Iterator[Group]:
    """The same people degraded in each way, enrolments and strangers alike."""
    clear = [portrait(face, 120) for face in _subjects(paths) if face]
    for name, degrade in DEGRADATIONS.items():
        rng, people = np.random.default_rng(0), np.arange(len(clear))
        faces = list(in_parallel(subject_of, [degrade(face, rng) for face in clear]))
        yield Group(name, DEGRADED, faces, people, people % 4 == 0)


def _subjects(paths: Sequence[Path]) -> list[Face | None]:
    return list(in_parallel(lambda path: subject_of(read_photo(path)), paths))


def _named(name: str, photos: PeopleSet, enrol_every: int = 0, may_repeat: bool = False) -> Group:
    """In a set of few people, several photos of each are enrolled in turn."""
    enrolled = np.arange(len(photos.paths)) % enrol_every == 0 if enrol_every else photos.enrolled
    return Group(name, name, _subjects(photos.paths), photos.people, enrolled, photos.paths, may_repeat)


def _unnamed(name: str, source: str, paths: Sequence[Path]) -> Group:
    people = np.arange(len(paths))
    return Group(name, source, _subjects(paths), people, _some_enrolled(len(paths)), paths, may_repeat=True)


def _some_enrolled(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count) < min(_MOST_ENROLLED, count * 2 // 3)


def _some_of_lfw(folder: Path) -> PeopleSet:
    several = [paths[:_LFW_PHOTOS] for paths in photos_by_folder(folder).values() if len(paths) > 1]
    chosen = several[:: max(1, len(several) // _LFW_PEOPLE)][:_LFW_PEOPLE]
    paths = [path for own in chosen for path in own]
    firsts = np.array([path is own[0] for own in chosen for path in own])
    return PeopleSet(paths, np.array([path.parent.name for path in paths]), firsts)


def _utk_groups(packs: Path) -> Iterator[Group]:
    """UTKFace's own groups and its children, from the test split, which no network was trained on."""
    pack = read_pack(packs, "utk")
    is_child = np.array([int(Path(file).name.split("_")[0]) < 13 for file in pack.files])
    origins = {name: ~is_child & (utk_tags(pack)[:, 1] == number) for number, name in enumerate(UTK_GROUPS)}
    for name, members in {**origins, "under 13": is_child}.items():
        rows = np.random.default_rng(0).permutation(np.flatnonzero(members & pack.held_out))[:_MOST_IN_A_GROUP]
        faces = list(in_parallel(subject_of, [pack.crops_bgr[row][TIGHT_PHOTO].copy() for row in rows]))
        yield Group(f"utk, {name}", "utk", faces, rows, _some_enrolled(len(rows)), may_repeat=True)
