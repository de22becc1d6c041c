"""Fitting each feature model's scorer on FAM, calibrating it on strangers, and measuring the false-accept rate."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import sha1
from pathlib import Path

import numpy as np

from livefaces.evaluation.fam import person_folds
from livefaces.evaluation.report import Table
from livefaces.identity.calibration import Calibration
from livefaces.identity.matcher import Matcher
from livefaces.identity.scorer import Scorer
from livefaces.parallel import in_parallel
from livefaces.settings import Progress
from livefaces.subspaces.reconstruction import unit_length
from livefaces.vision.conditions import shipped_population
from livefaces.vision.crops import sface_crop
from livefaces.vision.models import Extractor, FeatureModel
from livefaces.vision.networks import ForeignNetwork
from livefaces.vision.subjects import digests
from training.calibration import StrangerScores, fit_calibration
from training.population import OrdinaryPairs, fit_population, save_population
from training.strangers import DEGRADED, Group, read_groups

_REPEAT_COSINE, _REPEAT_DEVIATIONS = 0.45, 4.5
"""The judge takes two photos for one person above both. The second matters for children, who all look alike to it."""
_DEGRADED_WEIGHT = 0.4
_GALLERY_SIZES, _GALLERIES, _FALSE_ACCEPTS = (5, 20, 200), 60, 0.01
_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class _Described:
    """A group under one model, without the faces that were not found."""

    group: Group
    scorer: Scorer
    templates: np.ndarray
    probes: np.ndarray
    enrolled: np.ndarray
    people: np.ndarray
    repeats: np.ndarray
    """(n_probes, n_probes): two photos that the set calls two people, and the judge one."""

    def only(self, people: np.ndarray, scorer: Scorer) -> "_Described":
        rows = np.isin(self.people, people)
        templates, repeats = self.templates[rows[self.enrolled]], self.repeats[np.ix_(rows, rows)]
        return _Described(
            self.group, scorer, templates, self.probes[rows], self.enrolled[rows], self.people[rows], repeats
        )

    def stranger_scores(self, weight: float) -> StrangerScores:
        is_same = (self.repeats | (self.people[:, None] == self.people))[:, self.enrolled]
        scores = np.where(is_same, np.nan, all_scores(self.scorer, self.templates, self.probes))
        between = np.where(is_same[self.enrolled], np.nan, self.scorer.between(self.templates))
        return StrangerScores(self.templates, self.probes, scores, between, len(set(self.people)), weight)


def rebuild(
    data: Path, root: Path, models: Sequence[FeatureModel], judge: ForeignNetwork | None, progress: Progress
) -> dict[str, Table]:
    """Writes the population, and each model's scorer and calibration. Returns the rates, each set left out."""
    save_population(fit_population(data / "packs"), root / "models/population.npz")
    shipped_population.cache_clear()
    groups, pairs = list(read_groups(data)), OrdinaryPairs.read(data / "packs")
    sources = list(dict.fromkeys(group.source for group in groups))
    checksums = {one: digests([path for g in groups if g.source == one for path in g.paths]) for one in sources}
    np.savez_compressed(root / "calibration/photos.npz", allow_pickle=False, **checksums)
    repeats = {group.name: _repeats(group, judge) for group in groups}

    tables, memory = {}, dict[tuple[object, bytes], np.ndarray]()
    for plain_model in progress(models, len(models), "Calibrating"):
        model = replace(plain_model, extractors=tuple(remembering(one, memory) for one in plain_model.extractors))
        described = _describe(model, groups, repeats, pairs, root)
        scores = {
            one: one.stranger_scores(_DEGRADED_WEIGHT if one.group.source == DEGRADED else 1) for one in described
        }
        fits = {
            left_out: fit_calibration([own for one, own in scores.items() if one.group.source != left_out])
            for left_out in (None, *sources)
        }
        save_fits(root, model.name, fits)
        if not model.on_pixels:
            tables[f"{model.name}: strangers named"] = {
                one.group.name: _rates(one, fits[None if one.group.source == DEGRADED else one.group.source])
                for one in described
            }
    return dict(tables)


def save_fits(root: Path, model: str, fits: Mapping[str | None, Calibration]) -> None:
    """Writes a model's calibration. Each fit is under the set that it leaves out, or under None."""
    stored = {"all": asdict(fits[None]), "without": {source: asdict(fit) for source, fit in fits.items() if source}}
    rounded = json.loads(json.dumps(stored), parse_float=lambda text: round(float(text), 4))
    (root / f"calibration/{model}.json").write_text(json.dumps(rounded, indent=1) + "\n")


def remembering(extractor: Extractor, memory: dict[tuple[object, bytes], np.ndarray]) -> Extractor:
    """The extractor with a memory of its costly crops, which `sface` and `combined` share."""
    if not extractor.has_black_border:
        return extractor

    def one(crop: np.ndarray) -> np.ndarray:
        if (key := (extractor.n_features, sha1(crop.tobytes()).digest())) not in memory:
            memory[key] = extractor.embed([crop])[0]
        return memory[key]

    return replace(extractor, of_face=None, embed=lambda crops: np.array([one(crop) for crop in crops]))


def _repeats(group: Group, judge: ForeignNetwork | None) -> np.ndarray:
    faces = [face for face in group.faces if face]
    if judge is None or not group.may_repeat:
        return np.zeros((len(faces), len(faces)), bool)
    features = unit_length(np.vstack(list(in_parallel(lambda face: judge.embed([sface_crop(face)]), faces))))
    cosines = features @ features.T
    others = cosines[np.triu_indices(len(faces), 1)]
    return cosines > max(_REPEAT_COSINE, others.mean() + _REPEAT_DEVIATIONS * others.std())


def _describe(
    model: FeatureModel, groups: Sequence[Group], repeats: dict[str, np.ndarray], pairs: OrdinaryPairs, root: Path
) -> list[_Described]:
    """Fits and writes the scorer, and describes every group. FAM comes in halves, each with the other's scorer."""
    described, enrolling = [], model.for_verification()
    for group in groups:
        found = np.array([face is not None for face in group.faces])
        faces, enrolled = [face for face in group.faces if face], group.enrolled[found]
        templates = in_parallel(enrolling.template, [[faces[row]] for row in np.flatnonzero(enrolled)])
        records = np.array(list(templates)), np.array(list(in_parallel(model.probe, faces)))
        plain = Scorer.plain(model.score, model.n_features)
        described.append(_Described(group, plain, *records, enrolled, group.people[found], repeats[group.name]))

    fam, *others = described
    whole = np.intersect1d(fam.people[fam.enrolled], fam.people[~fam.enrolled])
    background = None if model.on_pixels else pairs.background(model)

    def fitted_on(people: np.ndarray) -> Scorer:
        some = fam.only(people, fam.scorer)
        return Scorer.fit(model.score, some.templates, some.probes[~some.enrolled], background)

    scorer = fitted_on(whole)
    scorer.save(root / f"models/scorer-{model.name}.npz", background)
    halves = [
        replace(fam.only(whole[test], fitted_on(whole[train])), group=replace(fam.group, name=f"fam, half {number}"))
        for number, (train, test) in enumerate(person_folds(len(whole), 2), start=1)
    ]
    return [*halves, *(replace(one, scorer=scorer) for one in others)]


def all_scores(scorer: Scorer, templates: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """(n_probes, n_templates), in pieces that bound the memory."""
    pieces = np.array_split(probes, 1 + len(probes) * len(templates) // _PAIRS_AT_ONCE)
    return np.vstack([scorer.score(templates, some[:, None]) for some in pieces])


def _rates(one: _Described, calibration: Calibration) -> dict[str, float]:
    """The product's own decisions over random galleries of each size that the group can fill."""
    rng, enrolled_rows, row = np.random.default_rng(0), np.flatnonzero(one.enrolled), {}
    owners = one.people[enrolled_rows]
    for size in (size for size in _GALLERY_SIZES if size < len(set(one.people)) and size <= len(set(owners))):
        named, repeated, right = [], [], []
        for _ in range(_GALLERIES):
            shuffled = rng.permutation(len(owners))
            gallery = shuffled[np.sort(np.unique(owners[shuffled], return_index=True)[1])[:size]]
            names = owners[gallery].astype(str).tolist()
            found = Matcher(names, one.templates[gallery], one.scorer, calibration, _FALSE_ACCEPTS).compare(one.probes)
            is_named, is_stranger = found.margins >= 0, ~np.isin(one.people, owners[gallery])
            is_known = ~is_stranger & ~np.isin(np.arange(len(one.people)), enrolled_rows[gallery])
            named.append(is_named[is_stranger])
            repeated.append(one.repeats[is_stranger][:, enrolled_rows[gallery]].any(axis=1))
            right.append((is_named & (owners[gallery][found.rows[:, 0]] == one.people))[is_known])
        was_named, is_repeat, was_right = np.concatenate(named), np.concatenate(repeated), np.concatenate(right)
        row[f"{size}"] = float(was_named[~is_repeat].mean())
        if one.group.may_repeat:
            row[f"{size} with repeats"] = float(was_named.mean())
        if len(was_right):
            row[f"{size} named right"] = float(was_right.mean())
    return row
