"""Recognition on any set of people: one photo enrolled each, and the rest of the people as strangers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from livefaces.errors import UnusableInput
from livefaces.evaluation.ablation import PRODUCT, ablation_of_all_pairs
from livefaces.evaluation.fam import FOLDS, person_folds
from livefaces.evaluation.metrics import interval_by_person, verification_rates
from livefaces.evaluation.photo_sets import PeopleSet, sets_fitted_on
from livefaces.evaluation.report import Report, recognition_plot, score_plots
from livefaces.identity.calibration import Calibration, shipped_calibration
from livefaces.identity.matcher import Matcher
from livefaces.identity.scorer import Scorer, refitted_scorer, scorer_for
from livefaces.settings import Progress
from livefaces.vision.models import FeatureModel

_DRAWS = 40
_MAX_PAIRS = 1_000_000
_MAX_STRANGERS = 1500


@dataclass(frozen=True, eq=False)
class _Described:
    """A template for each person, and for each photo its probe, its person's number and whether it is enrolled."""

    templates: np.ndarray
    probes: np.ndarray
    person: np.ndarray
    enrolled: np.ndarray

    def matcher(self, people: np.ndarray, scorer: Scorer, calibration: Calibration, max_false_accept: float) -> Matcher:
        return Matcher(
            [str(person) for person in people], self.templates[people], scorer, calibration, max_false_accept
        )

    def tried(self, people: np.ndarray) -> np.ndarray:
        """The rows of these people's photos, but for the enrolled ones."""
        return np.flatnonzero(np.isin(self.person, people) & ~self.enrolled)


def evaluate_people(
    photos: PeopleSet,
    model: FeatureModel,
    progress: Progress,
    gallery_sizes: list[int],
    max_false_accept: float,
) -> Report:
    names = photos.people[photos.enrolled].tolist()
    sizes = gallery_sizes or [min(20, len(names) // 2)]
    if not all(0 < size < len(names) for size in sizes):
        raise UnusableInput(f"With {len(names)} people, from 1 to {len(names) - 1} can be enrolled beside strangers.")
    seen, number = sets_fitted_on(photos.paths), {name: number for number, name in enumerate(names)}
    data = _Described(*photos.describe(model, progress), np.array([number[p] for p in photos.people]), photos.enrolled)
    if len(seen) > 1:
        raise UnusableInput(
            f"These photos mix {' and '.join(sorted(seen))}, which the calibration saw. Score each alone."
        )
    calibration = shipped_calibration(model, without=next(iter(seen), None))
    notes = [f"The calibration leaves out {name}, which these photos come from." for name in seen]
    if refit := "fam" in seen:
        notes.append("The shipped scorer was fitted on these people, so it is refitted inside each fold.")

    ranks, steps, same = [], [], []
    for scorer, people in _folds(data, model, refit, max(sizes)):
        rows = data.tried(people)
        candidates = people[data.matcher(people, scorer, calibration, max_false_accept).compare(data.probes[rows]).rows]
        right = (candidates == data.person[rows, None]) & (data.probes["quality"][rows, None] > 0)
        ranks.append(np.pad(right, ((0, 0), (0, model.score.candidates - right.shape[1]))))
        some = people[: max(2, _MAX_PAIRS // len(rows))] if len(people) * len(rows) > 4 * _MAX_PAIRS else people
        originals = data.probes[data.enrolled][some]
        steps.append(ablation_of_all_pairs(scorer, originals, data.templates[some], data.probes[rows]))
        same.append((data.person[rows, None] == some).ravel())
    curve, truth = np.vstack(ranks).mean(axis=0).cumsum(), np.concatenate(same)
    scores = {step: np.concatenate([s[step].ravel() for s in steps]) for step in steps[0]}
    naming = {
        f"{size} enrolled": _naming(data, list(_folds(data, model, refit, size)), size, calibration, max_false_accept)
        for size in progress(sizes, len(sizes), "Drawing galleries")
    }
    usual = data.matcher(people[: sizes[0]], scorer, calibration, max_false_accept)
    return Report(
        "people",
        model.name,
        "rank-1",
        float(curve[0]),
        {
            "all pairs": {step: verification_rates(values, truth) for step, values in scores.items()},
            "naming": naming,
        },
        {
            "people": len(names),
            "probes": int((~data.enrolled).sum()),
            "faces_not_found": int((data.probes["quality"] == 0).sum()),
        },
        [*notes, f"Naming is at a false-accept rate of {max_false_accept:g}; low and high bound a 95% interval."],
        {"recognition curve": recognition_plot({"livefaces": curve})}
        | score_plots(scores, truth, PRODUCT, usual.usual_threshold()),
    )


def _folds(data: _Described, model: FeatureModel, refit: bool, size: int) -> Iterator[tuple[Scorer, np.ndarray]]:
    """Each scorer with the people that it may be scored on: enough for a gallery of `size` and some strangers."""
    count = len(data.templates)
    if not refit:
        yield scorer_for(model), np.arange(count)
        return
    if (folds := min(FOLDS, count // (size + 1))) < 2 or count < 10:
        raise UnusableInput("The scorer must be refitted on half of these people. Use more, or enrol fewer.")
    for train, test in person_folds(count, folds):
        rows = data.tried(train)
        bare = data.templates[data.person[rows]]
        yield refitted_scorer(model, bare, data.probes[rows]), test


def _naming(
    data: _Described,
    folds: list[tuple[Scorer, np.ndarray]],
    size: int,
    calibration: Calibration,
    rate: float,
) -> dict[str, float]:
    """The product's own decisions, over random galleries."""
    rng = np.random.default_rng(0)
    tallies = {name: np.zeros((2, len(data.templates))) for name in ("named_right", "named_wrong", "strangers_named")}

    def count(name: str, rows: np.ndarray, hits: np.ndarray) -> None:
        np.add.at(tallies[name][0], data.person[rows], hits)
        np.add.at(tallies[name][1], data.person[rows], 1)

    for scorer, people in folds:
        for _ in range(_DRAWS):
            gallery = rng.choice(people, size, replace=False)
            known = data.tried(gallery)
            strangers = rng.permutation(np.flatnonzero(np.isin(data.person, np.setdiff1d(people, gallery))))
            rows = np.append(known, strangers[:_MAX_STRANGERS])
            found = data.matcher(gallery, scorer, calibration, rate).compare(data.probes[rows])
            named, right = found.margins >= 0, gallery[found.rows[:, 0]] == data.person[rows]
            count("named_right", known, (named & right)[: len(known)])
            count("named_wrong", known, (named & ~right)[: len(known)])
            count("strangers_named", rows[len(known) :], named[len(known) :])
    figures = {name: float(hits.sum() / max(tries.sum(), 1)) for name, (hits, tries) in tallies.items()}
    low, high = interval_by_person(tallies["strangers_named"][0], tallies["strangers_named"][1], len(data.probes))
    return figures | {"strangers_low": low, "strangers_high": high}
