"""Recognition from one photo a person on the Yale set (Shan et al., section 4.1.2)."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix, euclidean_distances

from livefaces.errors import UnusableInput
from livefaces.evaluation.metrics import cumulative_recognition
from livefaces.evaluation.photo_sets import PeopleSet
from livefaces.evaluation.report import Report, confusion_plot, recognition_plot
from livefaces.settings import Progress
from livefaces.subspaces.reconstruction import Subspaces, unit_length
from livefaces.vision.face import Face
from livefaces.vision.models import FeatureModel
from livefaces.vision.subjects import map_subjects

_FASS = "FASS, all virtual samples"


def evaluate_yale(folder: Path, model: FeatureModel, progress: Progress) -> Report:
    photos = _read(folder)
    variants = {
        "FASS, geometric samples": replace(model, variety=replace(model.variety, light=0, makeup=0)),
        "FASS, lighting samples": replace(model, variety=replace(model.variety, geometry=0, makeup=0)),
        _FASS: model,
    }

    def describe(path: Path, face: Face | None) -> tuple[np.ndarray, list[np.ndarray]]:
        return model.probe(face), [m.template([face]) for m in variants.values()] if _is_normal(path) else []

    described = map_subjects(describe, photos.paths, progress)
    everyone = np.array([probe for probe, _ in described])
    gallery, probes = everyone["vector"][photos.enrolled], everyone["vector"][~photos.enrolled]
    eigenfaces = PCA(len(gallery) - 1, svd_solver="full").fit(gallery)
    gallery_weights, probe_weights = eigenfaces.transform(gallery), eigenfaces.transform(probes)
    scores = {
        "Eigenface": -euclidean_distances(probe_weights, gallery_weights),
        "Eigenface with cosine": unit_length(probe_weights) @ unit_length(gallery_weights).T,
        "Template matching": probes @ gallery.T,
    }
    for name, templates in zip(variants, np.array([own for _, own in described if own]).T, strict=True):
        scores[name] = -Subspaces(templates["vector"], templates["basis"]).errors(probes)

    names, truth = photos.people[photos.enrolled], photos.people[~photos.enrolled]
    same, found = truth[:, None] == names, everyone["quality"] > 0
    usable = found[~photos.enrolled] & (same & found[photos.enrolled]).any(axis=1)
    curves = {name: cumulative_recognition(values, same, usable) for name, values in scores.items()}
    confusion = confusion_matrix(truth, names[scores[_FASS].argmax(axis=1)], labels=names)
    return Report(
        "yale",
        model.name,
        "rank-1 of FASS",
        float(curves[_FASS][0]),
        {"recognition": {n: {f"rank_{k + 1}": float(c[k]) for k in range(min(3, len(c)))} for n, c in curves.items()}},
        {"people": len(names), "probes": len(probes), "faces_not_found": int((~found).sum())},
        ["The paper's FASS has 95.33%, Eigenface 74.67%, Eigenface with cosine and template matching 76%."],
        {
            "recognition curve": recognition_plot(curves),
            "confusion": confusion_plot(confusion, names.tolist(), names.tolist()),
        },
    )


def _is_normal(path: Path) -> bool:
    return path.name.split(".")[1] == "normal"


def _read(folder: Path) -> PeopleSet:
    """The original's files are GIFs with no suffix, so they are picked by name."""
    paths = sorted(path for path in folder.glob("subject[0-9][0-9].*") if path.suffix != ".txt")
    people, enrolled = (
        np.array([path.name[:9] for path in paths]),
        np.array([_is_normal(p) for p in paths], bool),
    )
    if enrolled.sum() < 2 or enrolled.all() or people[enrolled].tolist() != sorted(set(people)):
        raise UnusableInput(f"{folder} is not the Yale set: it needs subjectNN.CONDITION files, one `normal` each.")
    return PeopleSet(paths, people, enrolled)
