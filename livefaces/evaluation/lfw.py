"""The standard ten folds of Labeled Faces in the Wild."""

from pathlib import Path

import numpy as np

from livefaces.errors import UnusableInput
from livefaces.evaluation.ablation import PRODUCT, ablation
from livefaces.evaluation.metrics import NOT_FOUND, best_threshold, verification_rates
from livefaces.evaluation.photo_sets import PeopleSet
from livefaces.evaluation.report import Report, score_plots
from livefaces.identity.scorer import scorer_for
from livefaces.settings import Progress
from livefaces.sources.photos import photos_in
from livefaces.storage.formats import reading
from livefaces.vision.models import FeatureModel


def evaluate_lfw(folder: Path, model: FeatureModel, progress: Progress) -> Report:
    folds, pairs = _read_pairs(folder)
    paths = sorted({path for first, second, _ in pairs for path in (first, second)})
    row_of = {path: row for row, path in enumerate(paths)}
    first, second = np.array([(row_of[one], row_of[other]) for one, other, _ in pairs]).T
    same, enrolled = np.array([pair[2] for pair in pairs]), np.isin(np.arange(len(paths)), first)
    templates, probes = PeopleSet(paths, np.array(paths), enrolled).describe(model.for_verification(), progress)
    scores = ablation(scorer_for(model), probes[first], templates[enrolled.cumsum()[first] - 1], probes[second])

    fold_of, table = np.arange(len(pairs)) * folds // len(pairs), {}
    for step, values in scores.items():
        accuracies = []
        for test in (fold_of == fold for fold in range(folds)):
            accepted = values[test] >= best_threshold(values[~test], same[~test])
            accuracies.append(((accepted == same[test]) & (values[test] > NOT_FOUND)).mean())
        table[step] = {"accuracy": float(np.mean(accuracies)), "accuracy_std": float(np.std(accuracies))}
        table[step] |= verification_rates(values, same)
    return Report(
        "lfw",
        model.name,
        "mean accuracy over the folds",
        table[PRODUCT]["accuracy"],
        {"verification": table},
        {"pairs": len(pairs), "folds": folds, "faces_not_found": int((probes["quality"] == 0).sum())},
        ["Each fold's threshold comes from the other folds. Nothing else is fitted on LFW."],
        score_plots(scores, same, PRODUCT, best_threshold(scores[PRODUCT], same)),
    )


def _read_pairs(folder: Path) -> tuple[int, list[tuple[Path, Path, bool]]]:
    """pairs.txt may be in the folder or, as the official downloads leave it, beside it."""
    photos = {path.stem: path for path in photos_in(folder)}
    listing = next((path for path in (folder / "pairs.txt", folder / "../pairs.txt") if path.is_file()), None)
    if listing is None:
        raise UnusableInput(f"There is no pairs.txt in or beside {folder}.")
    pairs = []
    with reading("list of pairs", listing):
        if not listing.read_bytes().strip():
            raise ValueError("it is empty")
        (folds, _), *rows = (line.split() for line in listing.read_text("utf-8-sig").splitlines() if line.strip())
        for row in rows:
            first, i, second, j = (row[0], row[1], row[0], row[2]) if len(row) == 3 else row
            stems = f"{first}_{int(i):04}", f"{second}_{int(j):04}"
            if missing := [stem for stem in stems if stem not in photos]:
                raise UnusableInput(f"{listing} names {missing[0]}, which is not in {folder}.")
            pairs.append((photos[stems[0]], photos[stems[1]], len(row) == 3))
        if not 2 <= int(folds) <= len(pairs) / 2:
            raise ValueError("its first line must give at least two folds, each with pairs")
        return int(folds), pairs
