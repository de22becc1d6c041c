"""Scores an identity network, during training, on people it does not train on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.networks.crops import pack_tensor
from training.packs import Pack, pack_names, read_meta, read_pack

TEST_PACKS = ("lfw", "fam", "ymu", "gt", "nuaa")
"""Benchmarks. Packs with these names are scored, and neither network ever trains on them."""

_FALSE_ACCEPT_RATE = 0.001


def held_out_people(pack: Pack) -> Tensor:
    """(n,) True for rows kept for scoring identity. A pack with attribute labels splits for those instead."""
    if pack.held_out is None or pack.soft_labels is not None:
        return torch.zeros(len(pack.files), dtype=torch.bool)
    return torch.from_numpy(pack.held_out)


@dataclass(frozen=True)
class PairTest:
    """Crops with listed pairs, (pairs, 3) as row, row, same person."""

    name: str
    crops: Tensor
    pairs: Tensor

    def score(self, unit: Tensor) -> float:
        """Accuracy at the best threshold."""
        first, second, same = self.pairs.T
        similarity = (unit[first] * unit[second]).sum(1)
        return float(((similarity[None] > similarity[:, None]) == same.bool()).float().mean(1).max())


@dataclass(frozen=True)
class PeopleTest:
    """Crops with their (n,) people."""

    name: str
    crops: Tensor
    person: Tensor

    def score(self, unit: Tensor) -> float:
        """True accepts at 0.1% false accepts, over all pairs."""
        similarity, same = unit @ unit.T, self.person[:, None] == self.person
        # NumPy's quantile, because PyTorch's refuses the pairs of more than about 4,000 crops.
        threshold = float(np.quantile(similarity[~same].cpu().numpy(), 1 - _FALSE_ACCEPT_RATE))
        return float((similarity[same.triu(1)] > threshold).float().mean())


def load_tests(packs: Path, device: str) -> list[PairTest | PeopleTest]:
    """The benchmarks among the packs, and the held-out people of the others."""
    meta = read_meta(packs)
    tests: list[PairTest | PeopleTest] = []
    for name in pack_names(packs):
        if name not in TEST_PACKS and (f"{name}.held" not in meta or f"{name}.soft" in meta):
            continue
        pack = read_pack(packs, name)
        crops = pack_tensor(pack, device)
        if f"{name}.pairs" in meta:
            pairs = torch.from_numpy(meta[f"{name}.pairs"]).to(device)
            tests.append(PairTest(f"{name}, pair accuracy", crops, pairs))
        elif pack.person is not None:
            rows = slice(None) if name in TEST_PACKS else held_out_people(pack)
            person = torch.from_numpy(pack.person)[rows].to(device)
            if 1 < len(torch.unique(person)) < len(person):  # it has both kinds of pair
                tests.append(PeopleTest(f"{name}, true accepts at 0.1% false", crops[rows], person))
    return tests


def score_tests(tests: list[PairTest | PeopleTest], describe: Callable[[Tensor], Tensor]) -> dict[str, float]:
    """Each test's score, where `describe` turns uint8 pack crops into embeddings."""
    return {test.name: test.score(functional.normalize(describe(test.crops))) for test in tests}
