"""Distils identity teachers into the student, on a bank of real and invented faces.

The teachers see each face once and clean. The student sees it many times, always degraded anew.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from training.networks.augment import Augmenter, warp
from training.networks.crops import draw, embed, pack_tensor
from training.networks.identity_teacher import TEACHER_DIMENSIONS
from training.networks.loop import STUDENT_LEARNING_RATE, STUDENT_WEIGHT_DECAY, fit
from training.networks.people import DISTILLATION_ONLY_PACK, load_people
from training.networks.settings import IdentityStudentSettings, Run
from training.networks.student import IDENTITY_SHAPE, Student, save_student
from training.networks.teacher import Teacher, load_teacher
from training.networks.verification import load_tests, score_tests
from training.packs import pack_names, read_pack

_CHUNK = 4096
_REFERENCE_PHOTOS = 30_000
# The very nearest reference photos are mostly of the same person, so they are not counted as look-alikes.
_SKIPPED_NEIGHBOURS, _LOOK_ALIKES = 20, 300

logger = logging.getLogger(__name__)


def _ensemble(teachers: Sequence[Teacher], crops: Tensor) -> Tensor:
    """The teachers' unit embeddings side by side. Every second teacher sees the mirror image."""
    outputs = [embed(teacher, crops, mirror=index % 2 == 1) for index, teacher in enumerate(teachers)]
    return torch.cat([functional.normalize(output) for output in outputs], 1)


class _Targets:
    """Turns the ensemble's outputs into the student's targets: whiten, then move away from look-alikes.

    The second step takes out what a face shares with its look-alikes, who are the hardest strangers.
    """

    def __init__(self, reference: Tensor, settings: IdentityStudentSettings) -> None:
        self._centre = settings.centre
        self._mean = reference.mean(0)
        variances, axes = torch.linalg.eigh(torch.cov(reference.T.double()))
        largest = slice(-IDENTITY_SHAPE.dimensions, None)
        scale = variances[largest].clamp(min=1e-9) ** (-settings.whiten / 2)
        self._projection = (axes[:, largest] * scale).float()
        self._reference = self._whiten(reference)

    def __call__(self, outputs: Tensor) -> Tensor:
        targets = []
        for unit in self._whiten(outputs).chunk(1 + len(outputs) // _CHUNK):
            nearest = (unit @ self._reference.T).topk(_SKIPPED_NEIGHBOURS + _LOOK_ALIKES).indices
            look_alikes = self._reference[nearest[:, _SKIPPED_NEIGHBOURS:]].mean(1)
            targets.append(functional.normalize(unit - self._centre * look_alikes))
        return torch.cat(targets)

    def _whiten(self, outputs: Tensor) -> Tensor:
        return functional.normalize((outputs - self._mean) @ self._projection)


def _invent_faces(augmenter: Augmenter, crops: Tensor, positions: Tensor) -> Tensor:
    """Splice, blend and reshape uint8 crops, mostly with their look-alikes. Some stay as they are."""
    n, device = len(crops), crops.device
    nearest = (positions @ positions.T).topk(1 + max(1, n // 32)).indices  # the first is the face itself
    takes_look_alike = torch.rand(n, device=device) < 0.7
    look_alike = nearest.gather(1, torch.randint(1, nearest.shape[1], (n, 1), device=device))[:, 0]
    donor = torch.where(takes_look_alike, look_alike, torch.randperm(n, device=device))
    splice = augmenter.splice_mask(n) * augmenter.coin(n, 0.4)
    blend = augmenter.uniform(n, 0.1, 0.5) * augmenter.coin(n, 0.3)
    faces = crops / 255
    faces = torch.lerp(faces, faces[donor], torch.maximum(splice, blend))
    return (warp(faces, augmenter.face_shapes(n, chance=0.65)) * 255).round().byte()


def _build_bank(
    run: Run, settings: IdentityStudentSettings, teachers: Sequence[Teacher], augmenter: Augmenter
) -> tuple[Tensor, _Targets]:
    """The (bank, 3, 80, 80) uint8 faces to distil on, and the targets fitted to the training photos."""
    people = load_people(run, settings.balance)
    crops, weight = people.crops, people.photo_shares()
    outputs = _ensemble(teachers, crops)
    to_targets, mean = _Targets(outputs[draw(weight, _REFERENCE_PHOTOS)], settings), outputs.mean(0)
    if DISTILLATION_ONLY_PACK in pack_names(run.packs):
        pack = read_pack(run.packs, DISTILLATION_ONLY_PACK)
        extra = pack_tensor(pack, run.device)
        if pack.held_out is not None:
            extra = extra[torch.from_numpy(~pack.held_out)]
        crops, outputs = torch.cat([crops, extra]), torch.cat([outputs, _ensemble(teachers, extra)])
        weight = torch.cat([weight, weight.new_full((len(extra),), 0.25 / len(extra))])
    positions = functional.normalize(outputs - mean)

    chunk = min(_CHUNK, settings.bank)
    bank = crops.new_empty(settings.bank // chunk * chunk, *crops.shape[1:])
    for start in range(0, len(bank), chunk):
        rows = draw(weight, chunk)
        bank[start : start + chunk] = _invent_faces(augmenter, crops[rows], positions[rows])
    return bank, to_targets


def _matching_loss(unit: Tensor, targets: Tensor) -> Tensor:
    """Match each target's direction, and the similarities between the faces, which recognition uses."""
    direction = 1 - (unit * targets).sum(1).mean()
    return direction + 10 * functional.mse_loss(unit @ unit.T, targets @ targets.T)


def train_identity_student(
    run: Run, settings: IdentityStudentSettings, teacher_paths: Sequence[Path], output: Path
) -> list[float]:
    """Write the student to `output`, and return each step's loss."""
    torch.manual_seed(run.seed)
    teachers = [load_teacher(path, run.backbone, TEACHER_DIMENSIONS, run.device)[0] for path in teacher_paths]
    augmenter, tests = Augmenter(run.device), load_tests(run)
    bank, to_targets = _build_bank(run, settings, teachers, augmenter)
    targets = to_targets(_ensemble(teachers, bank))
    for name, score in score_tests(tests, lambda crops: to_targets(_ensemble(teachers, crops))).items():
        logger.info("the targets on %s: %.1f%%", name, 100 * score)
    student = Student(IDENTITY_SHAPE).to(run.device)

    def batch_loss(_progress: float) -> Tensor:
        rows = torch.randint(len(bank), (run.batch_size,), device=run.device)
        images = augmenter.view(bank[rows] / 255, cosmetics=settings.cosmetics, borrow=settings.borrow)
        return _matching_loss(functional.normalize(student.mixed_precision(images)), targets[rows])

    losses = fit(
        student,
        [{"params": list(student.parameters()), "lr": STUDENT_LEARNING_RATE}],
        batch_loss,
        steps=run.steps,
        weight_decay=STUDENT_WEIGHT_DECAY,
        score=lambda: score_tests(tests, lambda crops: embed(student, crops)),
    )
    save_student(output, student)
    return losses
