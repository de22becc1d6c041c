"""The photos that the identity network learns from, by person, and how often each person is drawn."""

import logging
from dataclasses import dataclass
from pathlib import PurePosixPath

import torch
from torch import Tensor
from torch.nn import functional

from training.networks.crops import embed, pack_tensor
from training.networks.settings import Run
from training.networks.teacher import Teacher
from training.networks.verification import TEST_PACKS, held_out_people
from training.packs import Pack, PackError, pack_names, read_pack

DISTILLATION_ONLY_PACK = "fer"
"""Expression photos with no identities: only the student sees them, with the teachers' outputs as targets."""

_NOT_PEOPLE = {DISTILLATION_ONLY_PACK, "ck", *TEST_PACKS}
_DEMOGRAPHICS_PACK = "utk"
_GROUPS = 5  # UTKFace's ethnicity codes; the last is "other"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class People:
    """Photos sorted by person. An unlabelled photo is a person of its own.

    Attributes:
        crops: (photos, 3, 80, 80) uint8.
        person: (photos,), from 0 with no gaps.
        count: (people,) photos of each person.
        first: (people,) the row of each person's first photo.
        weight: (people,) how often each is drawn, relative to the others of its part.
    """

    crops: Tensor
    person: Tensor
    count: Tensor
    first: Tensor
    weight: Tensor

    def shares(self) -> Tensor:
        """(people,) weights under which those with several photos and those with one count half each."""
        several = self.count > 1
        return self.weight / torch.where(several, self.weight[several].sum(), self.weight[~several].sum())

    def photo_shares(self) -> Tensor:
        """(photos,): each person's share, divided among their photos."""
        return (self.shares() / self.count)[self.person]


def load_people(run: Run, balance: float) -> People:
    """Everyone in the run's packs who may be trained on.

    Args:
        balance: 0 keeps the demographic groups' shares and 1 evens them. It needs the pack `utk`.
    """
    packs = {name: read_pack(run.packs, name) for name in pack_names(run.packs) if name not in _NOT_PEOPLE}
    demographics = packs.pop(_DEMOGRAPHICS_PACK, None)
    # Unlabelled photos keep their order below, so UTKFace's end up as the last rows.
    ordered = [*packs.values(), *([demographics] if demographics else [])]
    if not ordered:
        raise PackError(f"{run.packs} has no packs for the identity network to train on.")
    crops, person = _sort_by_person(ordered, run.device)
    count = person.bincount()
    weight = count.clamp(max=20) ** 0.7  # so that much-photographed people do not dominate
    if demographics:
        age, known_group = torch.tensor([_age_and_group(file) for file in demographics.files]).to(run.device).T
        weight[person[-len(age) :][age < 10]] *= 0.25
        if balance:
            votes = _guess_groups(run, crops, known_group)
            group = votes.new_zeros(len(count), _GROUPS).index_add(0, person, votes).argmax(1)
            for part in (count > 1, count == 1):
                share = weight.new_zeros(_GROUPS).index_add(0, group[part], weight[part]) / weight[part].sum()
                weight[part] *= share.clamp(min=0.04)[group[part]] ** -balance
    logger.info("%d photos of %d people, %d with several", len(crops), len(count), int((count > 1).sum()))
    return People(crops, person, count, count.cumsum(0) - count, weight)


def _sort_by_person(packs: list[Pack], device: str) -> tuple[Tensor, Tensor]:
    """The usable crops and their people, renumbered from 0, with the unlabelled ones last."""
    unused = 1 + max((int(pack.person.max()) for pack in packs if pack.person is not None), default=-1)
    labels = []
    for pack in packs:
        if pack.person is None:
            labels.append(unused + torch.arange(len(pack.files)))
            unused += len(pack.files)
        else:
            labels.append(torch.from_numpy(pack.person).masked_fill(held_out_people(pack), -1))
    person = torch.cat(labels)
    order = person.argsort(stable=True)
    order = order[person[order] >= 0]
    if len(order) == 0:
        raise PackError("Every person in the packs is held out.")
    crops = torch.cat([pack_tensor(pack, "cpu") for pack in packs])[order]
    return crops.to(device), torch.unique(person[order], return_inverse=True)[1].to(device)


def _age_and_group(file: str) -> tuple[int, int]:
    """UTKFace's names are age_gender_group_date; a few lack a field."""
    fields = PurePosixPath(file).name.split("_")
    has_group = len(fields) == 4 and len(fields[2]) == 1
    return int(fields[0]), int(fields[2]) if has_group else _GROUPS - 1


def _guess_groups(run: Run, crops: Tensor, known_group: Tensor) -> Tensor:
    """(photos, groups) scores, by ridge regression on untuned DINOv2 features from the last, known, rows."""
    features = embed(Teacher(run.backbone, dimensions=1).to(run.device).eval().features, crops)
    features = functional.normalize(features - features.mean(0))
    known = features[-len(known_group) :].double()
    targets = functional.one_hot(known_group, _GROUPS).double()
    ridge = torch.eye(known.shape[1], device=run.device)
    coefficients = torch.linalg.solve(known.T @ known + ridge, known.T @ (targets - targets.mean(0)))
    scores: Tensor = features @ coefficients.float() + targets.mean(0).float()
    scores[-len(known_group) :] = targets.float()
    return scores
