"""`python -m benchmarks.accuracy DATA MODELS`: the accuracy figures that no single `livefaces evaluate` gives."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated

import cv2
import numpy as np
import typer

import livefaces
from benchmarks.frames import Row
from benchmarks.peer import OPENCVS_THRESHOLD, Peer
from livefaces.cli.terminal import show_table, silence_native_libraries
from livefaces.evaluation.metrics import verification_rates
from livefaces.evaluation.photo_sets import PeopleSet
from livefaces.identity.calibration import shipped_calibration
from livefaces.identity.roster import Roster
from livefaces.parallel import in_parallel
from livefaces.sources.photos import photos_in, read_photo
from livefaces.vision.crops import portrait
from livefaces.vision.face import Face
from livefaces.vision.finder import find_subject
from training.attributes import POINTING_PERSON, UTK_GROUPS, utk_tags
from training.packs import read_pack

MODELS = ("sface", "builtin")
_DEGRADED: dict[str, Callable[[Face], np.ndarray]] = {
    "clear": lambda face: face.image_bgr,
    "32 px wide": lambda face: portrait(face, 32).image_bgr,
    "blurred": lambda face: cv2.GaussianBlur(face.image_bgr, (0, 0), 0.04 * face.width),
    "dark": lambda face: face.image_bgr // 5,
    "side cut off": lambda face: face.image_bgr[:, face.box[0] + face.box[2] * 3 // 10 :].copy(),
    "chin cut off": lambda face: face.image_bgr[: face.box[1] + face.box[3] * 7 // 10].copy(),
    "forehead cut off": lambda face: face.image_bgr[face.box[1] + face.box[3] // 4 :].copy(),
}


def _roster(model: str, work: Path) -> Roster:
    return Roster(livefaces.Settings(model, "none", home=Path(mkdtemp(dir=work))))


def _named_in_galleries(accepted: np.ndarray, same: np.ndarray, size: int) -> float:
    """The share of strangers whom anyone accepts, over random galleries. Both are (n_probes, n_people)."""
    galleries = (np.random.default_rng(seed).permutation(same.shape[1])[:size] for seed in range(200))
    return float(np.mean([accepted[~same[:, g].any(axis=1)][:, g].any(axis=1).mean() for g in galleries]))


def _accepted(
    roster: Roster, enrolled: list[Face | None], tried: list[Face | None], size: int, left_out: str = ""
) -> np.ndarray:
    """Every pair is verified, which can only name more strangers than the product's few candidates."""
    templates, probes = (
        np.array(list(in_parallel(roster.model.template, enrolled))),
        in_parallel(roster.model.probe, tried),
    )
    scorer, threshold = (
        roster.matcher().scorer,
        shipped_calibration(roster.model.name).without([left_out]).threshold(0.01, size),
    )
    return np.array([scorer.score(templates, p) - scorer.surcharge(templates, p) >= threshold for p in probes])


def degraded(data: Path, work: Path) -> dict[str, Row]:
    """The worst case: the enrolment and the stranger are spoilt in the same way."""
    rows: dict[str, Row] = {name: {} for name in _DEGRADED}
    for name, size, photos in (
        ("nuaa", 7, PeopleSet.read(data / "nuaa")),
        ("pointing04", 10, PeopleSet.read(data / "pointing04", "*+0+0*", person=POINTING_PERSON)),
    ):
        clear = [portrait(face, 200) for face in in_parallel(find_subject, map(read_photo, photos.paths)) if face]
        same = photos.people[:, None] == photos.people[photos.enrolled]
        for how, spoil in _DEGRADED.items():
            faces = list(in_parallel(find_subject, map(spoil, clear)))
            enrolled = [face for face, chosen in zip(faces, photos.enrolled, strict=True) if chosen]
            for model in MODELS:
                roster = _roster(model, work)
                rows[how][f"{name} {model}"] = _named_in_galleries(
                    _accepted(roster, enrolled, faces, size, name), same, size
                )
    return rows


def groups(data: Path, work: Path) -> dict[str, Row]:
    """Strangers named when everyone is of one UTKFace group. Its photos have no names: each counts as a person.

    The crops are trimmed to the original photo: the packs replicate its border, which SFace takes for a likeness.
    """
    pack, rows = read_pack(data / "packs", "utk"), {}
    adult = np.array([int(Path(file).name.split("_")[0]) >= 18 for file in pack.files])
    group = utk_tags(pack)[:, 1]
    for name, members in {**{g: adult & (group == i) for i, g in enumerate(UTK_GROUPS)}, "under 18": ~adult}.items():
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(members))[:500]
        faces, same = list(in_parallel(find_subject, pack.crops_bgr[chosen, 19:70, 14:66])), np.zeros((400, 100), bool)
        rows[name] = {
            m: _named_in_galleries(_accepted(_roster(m, work), faces[:100], faces[100:], 20), same, 20) for m in MODELS
        }
    return rows


def opencv(data: Path, models: Path) -> dict[str, Row]:
    """The peer at its own threshold. Tight crops get a black margin, without which YuNet misses many."""
    peer, rows = Peer(models, ()), {}
    for name, size, probes in (("fam", 20, "makeup*"), ("ymu", 20, "makeup*"), ("nuaa", 4, "*")):
        photos = PeopleSet.read(data / name, probes=probes)
        padded = (cv2.copyMakeBorder(read_photo(path), 48, 48, 48, 48, cv2.BORDER_CONSTANT) for path in photos.paths)
        vectors = np.array([[*peer.describe(picture), np.zeros(128)][0] for picture in padded])
        scores, same = vectors @ vectors[photos.enrolled].T, photos.people[:, None] == photos.people[photos.enrolled]
        tried = ~photos.enrolled
        rows[name] = verification_rates(scores[tried], same[tried]) | {
            "accepted_right": float((scores[tried][same[tried]] > OPENCVS_THRESHOLD).mean()),
            "strangers_named": _named_in_galleries(scores > OPENCVS_THRESHOLD, same, size),
        }
    return rows


def _filmed(photo: np.ndarray, seed: int) -> list[np.ndarray]:
    """A second of the photo in the middle of a frame: moving, rescaled and compressed."""
    rng, pictures = np.random.default_rng(seed), []
    scale, phase = rng.uniform(0.7, 1.5), rng.uniform(0, 6)
    for swing in np.sin(phase + np.arange(30) / 6):
        matrix = cv2.getRotationMatrix2D(
            (photo.shape[1] / 2, photo.shape[0] / 2), 4 * swing, scale * (1 + 0.05 * swing)
        )
        matrix[:, 2] += (250 + 20 * swing, 160)
        picture = cv2.warpAffine(photo, matrix, (640, 480), borderValue=(90, 100, 110))
        jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
        pictures.append(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)))
    return pictures


def makeup_clips(data: Path, work: Path) -> dict[str, Row]:
    """YMU in galleries of 19 or so. Everyone's makeup photos follow each other in one place, strangers' too."""

    def one_gallery(model: str, people: list[Path], quarter: int) -> list[tuple[bool, bool, bool, bool]]:
        settings = _roster(model, work).settings
        for folder in people[quarter::4]:
            livefaces.enroll(folder.name, folder / "bare_1.jpg", settings, force=True)
        pipeline, outcomes = livefaces.load_pipeline(settings), []
        shown = [
            path
            for n in (1, 2)
            for i, p in enumerate(people)
            if (i - quarter) % 4 < 2
            for path in [p / f"makeup_{n}.jpg"]
        ]
        for number, path in enumerate(shown):
            photo, name = read_photo(path), path.parent.name
            frames = (livefaces.Frame(picture, number + i / 30) for i, picture in enumerate(_filmed(photo, number)))
            seen = [{face.name for face in pipeline.process(frame).faces} - {None} for frame in frames]
            still = name in [face.name for face in pipeline.identify(photo).faces]
            outcomes.append(
                (
                    name in [folder.name for folder in people[quarter::4]],
                    still,
                    any(name in s for s in seen),
                    any(s - {name} for s in seen),
                )
            )
        return outcomes

    rows = {}
    for model in MODELS:
        found = in_parallel(partial(one_gallery, model, sorted((data / "ymu").iterdir())), range(4))
        known, still, moving, wrong = np.vstack(list(found)).T
        rows[model] = {
            "named_in_stills": still[known].mean(),
            "named_in_clips": moving[known].mean(),
            "clips_with_a_wrong_name": wrong.mean(),
        }
    return rows


def teaching(data: Path, work: Path) -> dict[str, Row]:
    """Taught on half of the people, and tried on the others as a user sees it: unsure is wrong."""
    rows = {}
    for name, labelled in {
        "makeup": [(p, p.stem[:-2], p.parent.name) for p in photos_in(data / "ymu")],
        "pose": [(p, p.parent.name, p.name[6:8]) for p in photos_in(data / "pointing04")],
    }.items():
        teachers = sorted({person for _, _, person in labelled})[::2]
        settings = replace(_roster("builtin", work).settings, attributes=[name])
        for path, label, person in labelled:
            if person in teachers:
                (work / name / label).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, work / name / label / f"{person}-{path.name}")
        taught = livefaces.teach(name, work / name, settings)
        pipeline = livefaces.load_pipeline(settings)
        right = [
            [face.attributes[name].label for face in pipeline.identify(read_photo(path)).faces] == [label]
            for path, label, person in labelled
            if person not in teachers
        ]
        rows[f"{name}, on {taught.cue} features"] = {"estimate": taught.estimate, "others": float(np.mean(right))}
    return rows


def main(
    data: Annotated[Path, typer.Argument(help="Holds fam, ymu, nuaa, pointing04 and packs.")],
    models: Annotated[Path, typer.Argument(help="Holds SFace and YuNet.")],
    parts: Annotated[str, typer.Option(help="Which to run.")] = "opencv,degraded,groups,clips,teaching",
) -> None:
    """Measure the peer, poor pictures, demographic groups, makeup in video, and teaching."""
    silence_native_libraries()
    os.environ["LIVEFACES_MODEL_DIR"] = str(models.absolute())
    with TemporaryDirectory() as work:
        measures = {"degraded": degraded, "groups": groups, "clips": makeup_clips, "teaching": teaching}
        for part in parts.split(","):
            show_table(part, opencv(data, models) if part == "opencv" else measures[part](data, Path(work)))


typer.run(main)
