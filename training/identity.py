"""Fitting each feature model's scorer on FAM, and calibrating its scores on strangers."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from livefaces.evaluation.fam import person_folds, read_fam
from livefaces.evaluation.metrics import NOT_FOUND
from livefaces.evaluation.photo_sets import PeopleSet
from livefaces.evaluation.report import Table
from livefaces.features.models import FeatureModel
from livefaces.identity.calibration import ANCHOR_RATE, VERSION, Tail, deviations
from livefaces.identity.scorer import Background, Scorer
from livefaces.parallel import in_parallel
from livefaces.settings import Progress
from livefaces.sources.video import VideoFile
from livefaces.subspaces.reconstruction import unit_length
from livefaces.vision.face import Face
from livefaces.vision.finder import find_subject
from livefaces.vision.subjects import digests, map_subjects
from training.attributes import POINTING_PERSON, aligned_face
from training.packs import read_pack

SAFETY_Z = 0.02
"""Added to every anchor, because the sets are small and other cameras will differ."""
_BACKGROUND_PACKS = {"fiw": 3, "cfp": 4, "celeba": 2, "rof": 3}  # photos a person
_BACKGROUND_PHOTOS, _BACKGROUND_WEIGHT = 2500, 0.3
_TEMPLATES_A_PERSON = 4


@dataclass(frozen=True, eq=False)
class _Population:
    faces: list[Face | None]
    people: np.ndarray
    enrolled: np.ndarray

    @classmethod
    def of(cls, faces: list[Face | None], people: np.ndarray, count: int = _TEMPLATES_A_PERSON) -> "_Population":
        """Several photos of each person are enrolled in turn, spread through their set."""
        enrolled = np.zeros(len(faces), bool)
        for person in np.unique(people):
            rows = np.flatnonzero(people == person)
            enrolled[rows[np.arange(count) * len(rows) // count]] = True
        return cls(faces, people, enrolled)

    def describe(self, model: FeatureModel) -> tuple[np.ndarray, np.ndarray]:
        chosen = [face for face, enrolled in zip(self.faces, self.enrolled, strict=True) if enrolled]
        templates = in_parallel(model.for_verification().template, chosen)
        return np.array(list(templates)), np.array(list(in_parallel(model.probe, self.faces)))


def rebuild(data: Path, root: Path, models: Sequence[FeatureModel], progress: Progress) -> dict[str, Table]:
    sets = {
        "fam": read_fam(data / "fam"),
        "ymu": PeopleSet.read(data / "ymu"),
        "nuaa": PeopleSet.read(data / "nuaa"),
        "yale": PeopleSet.read(data / "yale", person=r"subject(\d\d)"),
        "pointing04": PeopleSet.read(data / "pointing04", person=POINTING_PERSON),
    }
    np.savez_compressed(
        root / "calibration/photos.npz", allow_pickle=False, **{n: digests(s.paths) for n, s in sets.items()}
    )
    populations = {
        name: _Population.of(
            map_subjects(lambda _, face: face, photos.paths, progress),
            photos.people,
            {"fam": 1, "ymu": 2}.get(name, _TEMPLATES_A_PERSON),
        )
        for name, photos in sets.items()
    }
    populations["clips"] = _clips(data / "video")
    background_faces = _background_faces(data / "packs")

    tables = {}
    for model in progress(models, len(models), "Fitting verifiers"):
        background = None if model.on_pixels else _background(model, *background_faces)
        bare, fam = populations["fam"].describe(model)
        scorer = Scorer.fit(model.score, bare, fam[1::2], background)
        scorer.save(root / f"models/verifier-{model.name}.npz", background)

        fam_scores = np.full((len(bare), len(bare)), np.nan)
        for train, test in person_folds(len(bare)):
            held_out = Scorer.fit(model.score, bare[train], fam[1::2][train], background)
            fam_scores[np.ix_(test, test)] = _net_scores(held_out, bare[test], fam[1::2][test])
        tails = {"fam": _tail(fam_scores, np.arange(len(bare)), np.arange(len(bare)))}
        for name, population in list(populations.items())[1:]:
            scores = _net_scores(scorer, *population.describe(model))
            tails[name] = _tail(scores, population.people, population.people[population.enrolled])
        stored = {"version": VERSION, "model": model.name, "populations": tails}
        (root / f"calibration/{model.name}.json").write_text(json.dumps(stored, indent=2) + "\n")
        tables[f"{model.name}: thresholds"] = {
            name: {
                f"{size} enrolled": Tail(t["anchor"], t["slope"]).threshold(0.01 / size) for size in (10, 200, 10_000)
            }
            for name, t in tails.items()
        }
    return dict(tables)


def _net_scores(scorer: Scorer, templates: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """(n_probes, n_templates): what is compared with the threshold. NaN where a face was not found."""
    scores = np.array([scorer.score(templates, probe) for probe in probes])
    return np.where(scores > NOT_FOUND, scores - scorer.surcharge(templates, probes[:, None]), np.nan)


def _tail(scores: np.ndarray, probe_people: np.ndarray, template_people: np.ndarray) -> dict[str, float]:
    """The stricter of a normal fit and the observed tail, the latter at the top of its range over resampled people."""
    z = np.arctanh(scores.clip(-0.999, 0.999))
    strangers = (probe_people[:, None] != template_people) & ~np.isnan(z)
    people, rng, resampled = np.unique(probe_people), np.random.default_rng(0), []
    for _ in range(200):
        drawn = rng.choice(people, len(people))
        rows, columns = (
            np.concatenate([np.flatnonzero(own == p) for p in drawn]) for own in (probe_people, template_people)
        )
        resampled.append(np.quantile(z[np.ix_(rows, columns)][strangers[np.ix_(rows, columns)]], 1 - ANCHOR_RATE))
    values = z[strangers]
    spread = values.std()
    anchor = max(np.quantile(resampled, 0.9), values.mean() + deviations(ANCHOR_RATE) * spread)
    rise = np.diff(np.quantile(values, [0.99, 1 - ANCHOR_RATE]))[0] / (deviations(ANCHOR_RATE) - deviations(0.01))
    return {
        "anchor": round(float(anchor) + SAFETY_Z, 4),
        "slope": round(float(max(rise, spread)), 4),
        "people": len(people),
        "pairs": len(values),
    }


def _clips(folder: Path) -> _Population:
    """Two groups of people, each filmed in one room by one camera: a frame every half second or so."""
    faces, people = [], []
    for path in sorted([*folder.glob("signers/*/*"), *folder.glob("grid/*")]):
        with closing(VideoFile.open(path)) as clip:
            for frame in islice(clip, 0, None, 12):
                faces.append(find_subject(frame.image_bgr))
                people.append(path.stem if path.parent.name == "grid" else path.parent.name)
    return _Population.of(faces, np.array(people))


def _background_faces(folder: Path) -> tuple[list[Face], np.ndarray]:
    """A few photos each of many people in the packs."""
    faces, people, rng = [], [], np.random.default_rng(0)
    for name, count in _BACKGROUND_PACKS.items():
        pack = read_pack(folder, name)
        assert pack.person is not None
        groups = (np.flatnonzero(pack.person == person) for person in np.unique(pack.person[pack.person >= 0]))
        rows = np.concatenate([rng.permutation(own)[:count] for own in groups if len(own) > 1])[:_BACKGROUND_PHOTOS]
        faces += [aligned_face(crop) for crop in pack.crops_bgr[rows]]
        people += pack.person[rows].tolist()
    return faces, np.array(people)


def _background(model: FeatureModel, faces: list[Face], people: np.ndarray) -> Background:
    vectors = unit_length(np.vstack(list(in_parallel(lambda face: model.embed([model.crop(face)]), faces))))
    first = np.flatnonzero(people[1:] == people[:-1])
    return Background.of(vectors[first], vectors[first + 1], _BACKGROUND_WEIGHT)
