"""Fitting the shipped attributes on the packs' training rows, and scoring them on the test rows."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.cues import CUES
from livefaces.attributes.fitting import Choices, Samples, fit_attribute
from livefaces.attributes.library import shipped_path
from livefaces.attributes.samples import as_samples, read_cues, read_labelled
from livefaces.evaluation.attribute import score_attribute
from livefaces.evaluation.report import Table
from livefaces.parallel import in_parallel
from livefaces.settings import Progress
from livefaces.sources.photos import read_photo
from livefaces.vision.crops import PACK_MARGIN
from livefaces.vision.face import MESH_POINTS, NETWORK_POINTS, Face
from livefaces.vision.finder import find_subject
from livefaces.vision.subjects import digests, person_in
from training.packs import LABEL_COLUMNS, Pack, label_slice, read_pack

POINTING_PERSON = r"person(\d\d)"
UTK_GROUPS = ("White", "Black", "Asian", "Indian", "Other")
_CUES = ("network", "pixels")
_POSE_CHOICES = Choices(whiten=(0.2,), sizes=(0, 1, 2, 4, 8), balanced=False)
"""Most faces look ahead, and count so."""
_ON_THE_NETWORK = Choices(sizes=(0, 1, 2, 4, 8, 12), apart=True, prefers_large=True)
_AS_IN_THE_PAPER = Choices(whiten=(None,), sizes=(10, 20, 40, 60))


@dataclass(frozen=True)
class _Plan:
    packs: tuple[str, ...]
    pixel_packs: tuple[str, ...]
    """Pixels learn from fewer packs: they cannot serve posed and wild photos at once."""
    memory_s: float
    per_label: int = 10_000
    """At most this many photos of one label from one pack, so that a large pack does not drown a small one."""
    balanced: bool = True


_PLANS = {
    "expression": _Plan(("ck", "kdef", "fer"), ("ck",), 0.12, per_label=1500, balanced=False),
    "gender": _Plan(("utk", "celeba"), ("utk",), 3.0),
    "glasses": _Plan(("celeba",), ("celeba",), 0.5),
    "makeup": _Plan(("celeba", "mt"), ("celeba", "mt"), 3.0),
    "age": _Plan(("utk",), ("utk",), 3.0, per_label=2000),
}


def aligned_face(crop_bgr: np.ndarray) -> Face:
    """A pack's crop with the five points that its alignment implies, which is all that a network's crop needs."""
    landmarks = np.zeros((MESH_POINTS, 3), np.float32)
    landmarks[[33, 133, 362, 263, 4, 61, 291], :2] = NETWORK_POINTS[[0, 0, 1, 1, 2, 3, 4]] + PACK_MARGIN
    return Face(np.ascontiguousarray(crop_bgr), landmarks)


def utk_tags(pack: Pack) -> np.ndarray:
    """(n, 2): gender and ethnic group, from names of the form age_gender_group_date. A few lack one: -1."""
    tags = [Path(file).name.split("_") for file in pack.files]
    return np.array([(int(t[1]), int(t[2])) if len(t) == 4 and t[1] and len(t[2]) == 1 else (-1, -1) for t in tags])


def rebuild(data: Path, models: Path, progress: Progress) -> dict[str, Table]:
    names = sorted({name for plan in _PLANS.values() for name in plan.packs})
    packs = {name: read_pack(data / "packs", name) for name in progress(names, len(names), "Reading packs")}
    tests = {name: _detected_test_rows(packs[name]) for name in progress(names, len(names), "Finding test faces")}
    tables: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)

    def scored(attribute: Attribute, pack: str, members: np.ndarray | None = None) -> dict[str, float]:
        rows, truth = _labelled(packs[pack], attribute.name, held_out=True)
        if members is not None:
            rows, truth = rows[members[rows]], truth[members[rows]]
        samples, found = as_samples([tests[pack][row] for row in rows], truth)
        report = score_attribute(attribute, samples, truth, found, attribute.cue)
        return {
            **report.tables["accuracy"][attribute.name],
            **report.counts,
            "size": attribute.subspaces.bases.shape[1],
        }

    for name, plan in progress(_PLANS.items(), len(_PLANS), "Fitting attributes"):
        for cue, sources in zip(_CUES, (plan.packs, plan.pixel_packs), strict=True):
            samples = _training_samples([packs[source] for source in sources], name, cue, plan.per_label)
            choices = _ON_THE_NETWORK if cue == "network" else Choices()
            choices = replace(choices, balanced=plan.balanced)
            attribute = replace(fit_attribute(name, samples, choices), memory_s=plan.memory_s)
            attribute.save(models / shipped_path(name, cue == "pixels").name)
            tables[cue] |= {f"{name}, {pack}": scored(attribute, pack) for pack in plan.packs}
            if cue == "pixels" and name in ("expression", "gender", "glasses"):
                plain = fit_attribute(name, samples, _AS_IN_THE_PAPER)
                tables["pixels, unwhitened (not shipped)"][f"{name}, {sources[0]}"] = scored(plain, sources[0])
            if cue == "network":
                means = fit_attribute(name, samples, replace(choices, sizes=(0,)))
                tables["network, nearest mean (not shipped)"] |= {f"{name}, {p}": scored(means, p) for p in plan.packs}
            if cue == "network" and "utk" in sources:
                gender, group = utk_tags(packs["utk"]).T
                groups = {"men": gender == 0, "women": gender == 1} | {g: group == i for i, g in enumerate(UTK_GROUPS)}
                tables["UTKFace groups"] |= {f"{name}, {g}": scored(attribute, "utk", m) for g, m in groups.items()}
    tables["pose, each person left out"] = _rebuild_pose(data / "pointing04", [packs["kdef"], packs["ck"]], models)
    return dict(tables)


def _labelled(pack: Pack, attribute: str, held_out: bool) -> tuple[np.ndarray, np.ndarray]:
    assert pack.soft_labels is not None and pack.held_out is not None
    votes = pack.soft_labels[:, label_slice(attribute)]
    rows = np.flatnonzero((votes.sum(axis=1) > 0) & (pack.held_out == held_out))
    return rows, np.array(LABEL_COLUMNS[attribute])[votes[rows].argmax(axis=1)]


def _detected_test_rows(pack: Pack) -> dict[int, dict[str, np.ndarray] | None]:
    """Test rows go through detection, as a user's photos would."""
    assert pack.held_out is not None
    rows = np.flatnonzero(pack.held_out).tolist()
    return dict(
        zip(rows, in_parallel(lambda row: read_cues(find_subject(pack.crops_bgr[row]), _CUES), rows), strict=True)
    )


def _training_samples(packs: list[Pack], attribute: str, cue: str, per_label: int) -> Samples:
    """Pixels also learn from each mirror image. It follows its photo, so that no split parts the two."""
    crops, labels, rng = [], [], np.random.default_rng(0)
    steps = (1, -1) if cue == "pixels" else (1,)
    for pack in packs:
        rows, own = _labelled(pack, attribute, held_out=False)
        kept = np.sort(
            np.concatenate([rng.permutation(np.flatnonzero(own == one))[:per_label] for one in sorted(set(own))])
        )
        crops += [pack.crops_bgr[row, :, ::step] for row in rows[kept] for step in steps]
        labels.append(np.repeat(own[kept], len(steps)))
    pieces = (crops[start : start + 256] for start in range(0, len(crops), 256))
    vectors = in_parallel(lambda piece: [CUES[cue](aligned_face(crop)) for crop in piece], pieces)
    return Samples({cue: np.vstack(list(vectors))}, np.concatenate(labels))


def _rebuild_pose(folder: Path, frontal_packs: list[Pack], models: Path) -> dict[str, dict[str, float]]:
    """The attribute network cannot tell left from right, so pose is read from landmarks and pixels.

    Pointing'04 has 15 calm faces. Studio portraits of many more people teach that a smile is not a nod.
    """
    paths, truth = read_labelled(folder)
    photos, people = [read_photo(path) for path in paths], [person_in(path, POINTING_PERSON) for path in paths]
    frontal = [crop for pack in frontal_packs for crop in pack.crops_bgr[::5]]
    mirrored_truth = [{"left": "right", "right": "left"}.get(label, label) for label in truth]
    pictures = [*photos, *(np.ascontiguousarray(photo[:, ::-1]) for photo in photos), *frontal]
    read = list(in_parallel(lambda picture: read_cues(find_subject(picture), ("posture", "pixels")), pictures))
    labels = np.array([*truth, *mirrored_truth, *["front"] * len(frontal)])
    samples, found = as_samples(read, labels, np.array([*people, *people, *[""] * len(frontal)]))
    assert samples.groups is not None
    is_photo, rows = np.flatnonzero(found) < len(photos), {}
    for cue in ("posture", "pixels"):
        own = replace(samples, cues={cue: samples.cues[cue]})
        attribute = replace(fit_attribute("pose", own, _POSE_CHOICES), memory_s=0.15, fitted_on=digests(paths))
        attribute.save(models / shipped_path("pose", cue == "pixels").name)
        right = sum(in_parallel(partial(_right_when_left_out, own, is_photo), sorted(set(people))))
        rows[cue] = {"accuracy": right / len(photos), "photos": len(photos), "size": attribute.subspaces.bases.shape[1]}
    return rows


def _right_when_left_out(samples: Samples, scored: np.ndarray, person: str) -> int:
    attribute = fit_attribute("pose", samples.take(np.flatnonzero(samples.groups != person)), _POSE_CHOICES)
    test = samples.take(np.flatnonzero((samples.groups == person) & scored))
    return int((attribute.best_labels(test.cues[attribute.cue]) == test.labels).sum())
