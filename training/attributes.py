"""Fitting the shipped attributes on the packs' training rows, and scoring them on the test rows."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.fitting import PAPER, Choices, Samples, cross_predict, fit_attribute
from livefaces.attributes.library import shipped_path
from livefaces.attributes.samples import as_samples, read_cues, read_labelled
from livefaces.evaluation.attribute import score_attribute
from livefaces.evaluation.report import Table
from livefaces.parallel import in_parallel
from livefaces.settings import Progress
from livefaces.sources.subjects import digests, map_subjects, person_in
from livefaces.vision.finder import find_subject
from livefaces.vision.networks import shipped_network
from training.packs import LABEL_COLUMNS, Pack, label_slice, read_pack

POINTING_PERSON = r"person(\d\d)"
UTK_GROUPS = ("White", "Black", "Asian", "Indian", "Other")
_CUES = ("network", "pixels")


@dataclass(frozen=True)
class _Plan:
    packs: tuple[str, ...]
    memory_s: float
    pixel_packs: tuple[str, ...] = ()
    """Where pixels learn from fewer packs: in FER's wild photos they find no expression."""


_PLANS = {
    "expression": _Plan(("ck", "kdef", "fer"), 0.12, pixel_packs=("ck",)),
    "gender": _Plan(("utk", "celeba"), 3.0),
    "glasses": _Plan(("celeba",), 0.5),
    "makeup": _Plan(("celeba", "mt"), 3.0),
    "age": _Plan(("utk",), 3.0),
}
_PER_LABEL = {"network": 1000, "pixels": 1000}
"""At most this many photos of one label from one pack, so that a large pack does not drown a small one."""


class _Packs:
    """Pack crops as cues. Test rows and pixel crops go through detection, as a user's photos would."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        names = sorted({name for plan in _PLANS.values() for name in plan.packs})
        self.packs = {name: read_pack(folder, name) for name in progress(names, len(names), "Reading packs")}
        self._progress = progress
        self._detected: dict[tuple[str, int], dict[str, np.ndarray] | None] = {}

    def detected(self, name: str, rows: np.ndarray, labels: np.ndarray) -> tuple[Samples, np.ndarray]:
        new = [row for row in rows if (name, row) not in self._detected]
        read = in_parallel(lambda row: read_cues(find_subject(self.packs[name].crops_bgr[row]), _CUES), new)
        self._detected |= zip([(name, row) for row in new], self._progress(read, len(new), name), strict=True)
        return as_samples([self._detected[name, row] for row in rows], labels)

    def training(self, attribute: str, names: tuple[str, ...], cue: str) -> Samples:
        vectors, labels, rng = [], [], np.random.default_rng(0)
        for name in names:
            rows, own = _labelled(self.packs[name], attribute, held_out=False)
            chosen = [rng.permutation(np.flatnonzero(own == label))[: _PER_LABEL[cue]] for label in np.unique(own)]
            kept = np.sort(np.concatenate(chosen))
            if cue == "network":  # the packs are aligned for it already
                pieces = np.array_split(self.packs[name].crops_bgr[rows[kept], 8:72, 8:72], 8)
                samples = Samples(
                    {cue: np.vstack(list(in_parallel(shipped_network("attributes").embed, pieces)))},
                    own[kept],
                )
            else:
                samples, _ = self.detected(name, rows[kept], own[kept])
            vectors.append(samples.cues[cue])
            labels.append(samples.labels)
        return Samples({cue: np.vstack(vectors)}, np.concatenate(labels))


def _labelled(pack: Pack, attribute: str, held_out: bool) -> tuple[np.ndarray, np.ndarray]:
    assert pack.soft_labels is not None and pack.held_out is not None
    votes = pack.soft_labels[:, label_slice(attribute)]
    rows = np.flatnonzero((votes.sum(axis=1) > 0) & (pack.held_out == held_out))
    return rows, np.array(LABEL_COLUMNS[attribute])[votes[rows].argmax(axis=1)]


def rebuild(data: Path, models: Path, progress: Progress) -> dict[str, Table]:
    packs = _Packs(data / "packs", progress)
    tables: dict[str, dict[str, dict[str, float]]] = {"network": {}, "pixels": {}, "UTKFace groups": {}}
    for name, plan in _PLANS.items():
        for cue in _CUES:
            on_pixels = cue == "pixels"
            samples = packs.training(name, (on_pixels and plan.pixel_packs) or plan.packs, cue)
            attribute = replace(fit_attribute(name, samples, PAPER if on_pixels else Choices()), memory_s=plan.memory_s)
            attribute.save(models / shipped_path(name, on_pixels).name)
            for pack in plan.packs:
                rows, truth = _labelled(packs.packs[pack], name, held_out=True)
                tables[cue][f"{name}, {pack}"] = _scored(attribute, packs, pack, rows, truth)
                if pack == "utk" and not on_pixels:
                    for group, members in _utk_groups(packs.packs[pack], rows).items():
                        row = _scored(attribute, packs, pack, rows[members], truth[members])
                        tables["UTKFace groups"][f"{name}, {group}"] = row
    for cue, row in _rebuild_pose(data / "pointing04", models, progress).items():
        tables["pixels" if cue == "pixels" else "network"]["pose, each person left out"] = row
    return dict(tables)


def _scored(attribute: Attribute, packs: _Packs, pack: str, rows: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    samples, found = packs.detected(pack, rows, truth)
    report = score_attribute(attribute, samples, truth, found, attribute.cue)
    return {
        **report.tables["accuracy"][attribute.name],
        **report.counts,
        "size": attribute.subspaces.bases.shape[1],
    }


def utk_tags(pack: Pack) -> np.ndarray:
    """(n, 2): gender and ethnic group, from names of the form age_gender_group_date. A few lack one: -1."""
    tags = [Path(file).name.split("_") for file in pack.files]
    return np.array([(int(t[1]), int(t[2])) if len(t) == 4 and t[1] and len(t[2]) == 1 else (-1, -1) for t in tags])


def _utk_groups(pack: Pack, rows: np.ndarray) -> dict[str, np.ndarray]:
    gender, group = utk_tags(pack)[rows].T
    return {"men": gender == 0, "women": gender == 1} | {name: group == i for i, name in enumerate(UTK_GROUPS)}


def _rebuild_pose(folder: Path, models: Path, progress: Progress) -> dict[str, dict[str, float]]:
    """The attribute network cannot tell left from right, so pose is read from the landmarks."""
    paths, truth = read_labelled(folder)
    samples, found = as_samples(
        map_subjects(lambda _, f: read_cues(f, ("landmarks", "pixels")), paths, progress), truth
    )
    people = np.array([person_in(path, POINTING_PERSON) for path in paths])[found]
    rows = {}
    for cue, choices in (("landmarks", Choices()), ("pixels", PAPER)):
        own = Samples({cue: samples.cues[cue]}, samples.labels, people)
        attribute = replace(fit_attribute("pose", own, choices), memory_s=0.15, fitted_on=digests(paths))
        attribute.save(models / shipped_path("pose", cue == "pixels").name)
        right = (cross_predict(own, choices, folds=len(set(people))) == own.labels).sum()
        rows[cue] = {
            "accuracy": right / len(truth),
            "photos": len(truth),
            "size": attribute.subspaces.bases.shape[1],
        }
    return rows
