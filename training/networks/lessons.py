"""What the identity network learns from: real and invented faces, each with the teacher's answer."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from livefaces.attributes.library import shipped_attribute
from livefaces.vision.networks import shipped_network
from training.networks.augment import Augmenter, warp
from training.networks.crops import MARGIN, draw, pack_tensor, standardise
from training.networks.degradation import Degradation
from training.networks.face_teacher import FaceTeacher
from training.networks.verification import TEST_PACKS, held_out_people
from training.packs import Pack, PackError, pack_names, read_pack

TIGHT_PACKS = {"utk", "fiw", "mt", "rafdb", "fam", "ymu"}
"""Their photos end close around the face."""
_UNUSED_PACKS = {"fer", "ck", "kdef", "orl", "pointing", "fiw", *TEST_PACKS}
_PACK_WEIGHTS = {"aaf": 1.8, "scut": 2.5, "mt": 1.2, "utk": 0.8, "cfp": 0.7, "rafdb": 0.5, "rof": 0.4}
"""How often a pack's photo is drawn, where that is not 1. East Asian faces are rare in the large packs."""
_GLASSES_WEIGHT = 3
_SAME_PERSON_COSINE = 0.45
_CHUNK = 1024
_EXAMPLES_A_PACK = 64
_REFERENCE_PHOTOS = 20_000
_OWN_PHOTOS, _LOOK_ALIKES = 10, 200
"""A face's very nearest reference photos are mostly of the same person; its look-alikes come after them."""
_PARTNER_CHOICES, _PARTNER_POOL = 16, 8192

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Photos:
    """Training photos, row for row: (n, 3, 80, 80) uint8 crops, and the teacher's (n, dimensions) unit embeddings."""

    crops: Tensor
    is_tight: Tensor
    weight: Tensor
    embeddings: Tensor


def load_photos(packs: Path, teacher: FaceTeacher, cache: Path, device: str) -> Photos:
    """The packs' photos, less those held out and those of anyone whom the teacher finds in a benchmark."""
    names = pack_names(packs)
    benchmarks = [
        teacher_answers(name, read_pack(packs, name), teacher, cache, device)[0] for name in names if name in TEST_PACKS
    ]
    parts = []
    for name in (name for name in names if name not in _UNUSED_PACKS):
        pack = read_pack(packs, name)
        embeddings, wears_glasses = teacher_answers(name, pack, teacher, cache, device)
        usable = ~_kept_for_scoring(name, pack).to(device)
        for benchmark in benchmarks:
            nearest = torch.cat([(chunk @ benchmark.T).amax(1) for chunk in embeddings.split(_CHUNK)])
            usable &= nearest < _SAME_PERSON_COSINE
        logger.info("%s: %d of %d photos", name, int(usable.sum()), len(usable))
        weight = _PACK_WEIGHTS.get(name, 1.0) * torch.where(wears_glasses, _GLASSES_WEIGHT, 1)
        is_tight = torch.full_like(usable, name in TIGHT_PACKS)
        parts.append([values[usable] for values in (pack_tensor(pack, device), is_tight, weight, embeddings)])
    if not sum(len(crops) for crops, *_ in parts):
        raise PackError(f"{packs} has no photos for the identity network to train on.")
    return Photos(*map(torch.cat, zip(*parts, strict=True)))


def teacher_answers(name: str, pack: Pack, teacher: FaceTeacher, cache: Path, device: str) -> tuple[Tensor, Tensor]:
    """Each photo's embedding, and whether it shows glasses. They are kept, so that a resumed run starts at once."""
    path = cache / f"answers-{name}.pt"
    if not path.exists():
        logger.info("Asking the teacher about %s", name)
        is_tight = torch.full((_CHUNK,), name in TIGHT_PACKS, device=device)
        chunks = pack_tensor(pack, device).split(_CHUNK)
        embeddings = torch.cat([teacher.describe(chunk / 255, is_tight[: len(chunk)]) for chunk in chunks])
        cues = shipped_network("attributes").embed(pack.crops_bgr[:, MARGIN:-MARGIN, MARGIN:-MARGIN])
        torch.save((embeddings, torch.from_numpy(shipped_attribute("glasses").best_labels(cues) == "yes")), path)
    embeddings, wears_glasses = torch.load(path, device)
    return embeddings, wears_glasses


def example_inputs(packs: Path) -> Tensor:
    """A few of each training pack's faces, as the student is shown them."""
    torch.manual_seed(0)
    names = [name for name in pack_names(packs) if name not in _UNUSED_PACKS]
    crops = (pack_tensor(read_pack(packs, name), "cpu") for name in names)
    faces = torch.cat([own[torch.randperm(len(own))[:_EXAMPLES_A_PACK]] for own in crops])
    return Degradation("cpu").lesson_view(faces[torch.randperm(len(faces))] / 255)


def _kept_for_scoring(name: str, pack: Pack) -> Tensor:
    kept = held_out_people(pack)
    if name == "utk" and pack.held_out is not None:  # the false-accept rate is measured on its test split
        kept = torch.from_numpy(pack.held_out)
    return kept | torch.from_numpy(np.zeros(len(kept), bool) if pack.person is None else pack.person < 0)


class Targets:
    """Turns the teacher's embeddings into the student's targets: project, then move away from the look-alikes.

    The second step takes out what a face shares with its look-alikes, who are the hardest strangers.
    """

    def __init__(self, photos: Photos, dimensions: int, centring: float) -> None:
        reference = photos.embeddings[draw(photos.weight, min(_REFERENCE_PHOTOS, len(photos.weight)))]
        if reference.shape[1] < dimensions:
            reference = functional.pad(reference, (0, dimensions - reference.shape[1]))
        self._mean, self._centring = reference.mean(0), centring
        self._projection = torch.linalg.eigh(torch.cov(reference.T.double()))[1][:, -dimensions:].float()
        self._reference = self._project(reference)

    def __call__(self, embeddings: Tensor) -> Tensor:
        neighbours = min(_OWN_PHOTOS + _LOOK_ALIKES, len(self._reference))
        targets = []
        for unit in self._project(embeddings).split(_CHUNK):
            nearest = (unit @ self._reference.T).topk(neighbours).indices[:, min(_OWN_PHOTOS, neighbours - 1) :]
            look_alikes = functional.embedding_bag(nearest, self._reference, mode="mean")
            targets.append(functional.normalize(unit - self._centring * look_alikes))
        return torch.cat(targets)

    def turn_towards(self, outputs: Tensor, embeddings: Tensor) -> None:
        """Rotate the targets' axes onto a trained student's outputs for the same faces, so that it loses nothing."""
        left, _, right = torch.linalg.svd(self(embeddings).T @ outputs)
        self._projection, self._reference = self._projection @ left @ right, self._reference @ left @ right

    def _project(self, embeddings: Tensor) -> Tensor:
        padded = functional.pad(embeddings, (0, len(self._mean) - embeddings.shape[1]))
        return functional.normalize((padded - self._mean) @ self._projection)


class Inventor:
    """Makes people who do not exist, by blending, splicing and reshaping photos of like pose and light.

    Splicing also moves real glasses from one face to another.
    """

    def __init__(self, photos: Photos, augmenter: Augmenter) -> None:
        self._photos, self._augmenter = photos, augmenter
        self._looks = torch.cat([_look(chunk) for chunk in photos.crops.split(_CHUNK)])

    def invent(self, n: int) -> tuple[Tensor, Tensor]:
        """(n, 3, 80, 80) faces in 0..1, and whether each comes from a tight photo."""
        photos, augmenter = self._photos, self._augmenter
        rows, pool = draw(photos.weight, n), draw(photos.weight, _PARTNER_POOL)
        alike = pool[(self._looks[rows] @ self._looks[pool].T).topk(_PARTNER_CHOICES).indices]
        blended, spliced = alike.gather(1, torch.randint(_PARTNER_CHOICES, (n, 2), device=rows.device)).T
        faces = photos.crops[rows] / 255
        faces = torch.lerp(
            faces, photos.crops[blended] / 255, augmenter.uniform(n, 0.15, 0.5) * augmenter.coin(n, 0.45)
        )
        faces = torch.lerp(faces, photos.crops[spliced] / 255, augmenter.splice_mask(n) * augmenter.coin(n, 0.7))
        return warp(faces, augmenter.face_shapes(n, chance=0.8)), photos.is_tight[rows]


def _look(crops: Tensor) -> Tensor:
    """A coarse grey picture of each face, which tells its pose and light but not whose it is."""
    inner = crops[:, :, 12:76, MARGIN:-MARGIN] / 255
    return functional.normalize(standardise(functional.avg_pool2d(inner.mean(1, keepdim=True), 4)).flatten(1))
