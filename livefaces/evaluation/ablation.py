"""The product's score, built up one step at a time from the plain cosine."""

from dataclasses import replace

import numpy as np

from livefaces.evaluation.metrics import NOT_FOUND
from livefaces.identity.scorer import Scorer
from livefaces.parallel import in_parallel

PLAIN, PRODUCT = "plain cosine", "+ CCA (livefaces)"


def ablation(scorer: Scorer, originals: np.ndarray, templates: np.ndarray, probes: np.ndarray) -> dict[str, np.ndarray]:
    """Each step's scores for pairs given row for row. `originals` are the enrolled photos as probes."""
    bare = replace(scorer.settings, adaptation=0, centring=0, quality_power=0, cca_share=0)
    steps = {
        "+ virtual samples": bare,
        "+ FASS": replace(bare, adaptation=scorer.settings.adaptation),
        "+ centring, quality": replace(scorer.settings, cca_share=0),
        PRODUCT: scorer.settings,
    }
    found = (originals["quality"] > 0) & (probes["quality"] > 0)
    scores = {PLAIN: np.where(found, np.einsum("...f,...f->...", originals["pair"], probes["pair"]), NOT_FOUND)}
    return scores | {
        name: replace(scorer, settings=settings).score(templates, probes) for name, settings in steps.items()
    }


def ablation_of_all_pairs(
    scorer: Scorer, originals: np.ndarray, templates: np.ndarray, probes: np.ndarray
) -> dict[str, np.ndarray]:
    """Each step's (n_probes, n_templates) scores."""
    pieces = np.array_split(probes, max(1, len(probes) * len(templates) // 20_000))  # to bound the memory
    parts = list(in_parallel(lambda some: ablation(scorer, originals, templates, some[:, None]), pieces))
    return {step: np.vstack([part[step] for part in parts]) for step in parts[0]}
