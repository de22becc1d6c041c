"""Trains the attribute network: a teacher on the labelled packs, then a student on its outputs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.networks.augment import Augmenter
from training.networks.crops import Embedder, draw, embed, pack_tensor
from training.networks.loop import STUDENT_LEARNING_RATE, STUDENT_WEIGHT_DECAY, TEACHER_WEIGHT_DECAY, fit
from training.networks.settings import FineTuning, Run
from training.networks.student import ATTRIBUTES_SHAPE, Student, save_student
from training.networks.teacher import Teacher, load_teacher, save_teacher
from training.networks.verification import TEST_PACKS
from training.packs import (
    LABEL_COLUMNS,
    LABEL_COUNT,
    Pack,
    PackError,
    label_slice,
    pack_names,
    read_meta,
    read_pack,
)

# How often a pack's photo is drawn. A pack that is not listed has weight 1.
_PACK_WEIGHTS = {"kdef": 3.0, "ck": 3.0, "utk": 0.7, "celeba": 1.5, "rof": 0.3}
_UNUSED_PACKS = {"orl", *TEST_PACKS}
_LABELLED_SHARE = 3 / 8
_TEMPERATURE = 2


def _by_attribute(*tables: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """For each attribute, its columns of each (n, 19) table."""
    for attribute in LABEL_COLUMNS:
        yield tuple(table[:, label_slice(attribute)] for table in tables)


def _held_out(pack: Pack) -> Tensor:
    return torch.from_numpy(np.zeros(len(pack.files), bool) if pack.held_out is None else pack.held_out)


def _read_packs(run: Run, *, labelled: bool) -> dict[str, Pack]:
    meta = read_meta(run.packs)
    names = [name for name in pack_names(run.packs) if name not in _UNUSED_PACKS]
    return {name: read_pack(run.packs, name) for name in names if (f"{name}.soft" in meta) == labelled}


class _LabelledFaces:
    """All the packs that have attribute labels, as one table."""

    def __init__(self, run: Run) -> None:
        packs = _read_packs(run, labelled=True)
        if all(_held_out(pack).all() for pack in packs.values()):
            raise PackError(f"{run.packs} has no photos with attribute labels to train on.")
        self._names = list(packs)
        sizes = torch.tensor([len(pack.files) for pack in packs.values()])
        self._source = torch.repeat_interleave(sizes).to(run.device)
        self.crops = torch.cat([pack_tensor(pack, run.device) for pack in packs.values()])
        self.labels = torch.cat([torch.as_tensor(pack.soft_labels) for pack in packs.values()]).to(run.device)
        self.held_out = torch.cat([_held_out(pack) for pack in packs.values()]).to(run.device)
        pack_weights = torch.tensor([_PACK_WEIGHTS.get(name, 1.0) for name in packs], device=run.device)
        self.weight = ~self.held_out * pack_weights[self._source]
        # Logit adjustment: the prior is added in training only, so that rare classes are still predicted.
        self._log_prior = 0.7 * (self.labels * self.weight[:, None]).sum(0, keepdim=True).clamp(min=1).log()

    def loss(self, logits: Tensor, rows: Tensor) -> Tensor:
        """Cross-entropy summed over the attributes, each averaged over the rows that have its label."""
        terms = [
            -(labels * adjusted.log_softmax(1)).sum() / labels.sum().clamp(min=1)
            for adjusted, labels in _by_attribute(logits + self._log_prior, self.labels[rows])
        ]
        return torch.stack(terms).sum()

    def score(self, network: Embedder, head: nn.Linear) -> dict[str, float]:
        """Held-out accuracy for each attribute and pack."""
        if not self.held_out.any():
            return {}
        logits = embed(lambda images: head(network(images)), self.crops[self.held_out])
        columns = _by_attribute(logits, self.labels[self.held_out])
        scores = {}
        for attribute, (predicted, labels) in zip(LABEL_COLUMNS, columns, strict=True):
            correct = predicted.argmax(1) == labels.argmax(1)
            for index, name in enumerate(self._names):
                rows = (labels.sum(1) > 0) & (self._source[self.held_out] == index)
                if rows.any():
                    scores[f"{attribute} on {name}"] = float(correct[rows].float().mean())
        return scores


def train_attributes_teacher(run: Run, tuning: FineTuning, output: Path) -> list[float]:
    """Write a teacher to `output`, and return each step's loss."""
    torch.manual_seed(run.seed)
    faces, augmenter = _LabelledFaces(run), Augmenter(run.device)
    head = nn.Linear(ATTRIBUTES_SHAPE.dimensions, LABEL_COUNT).to(run.device)
    teacher = Teacher(run.backbone, ATTRIBUTES_SHAPE.dimensions, tuning.drop_path).to(run.device)

    def batch_loss() -> Tensor:
        rows = draw(faces.weight, run.batch_size)
        return faces.loss(head(teacher(augmenter.view(faces.crops[rows] / 255))), rows)

    losses = fit(
        teacher,
        [*teacher.parameter_groups(tuning.learning_rate), {"params": list(head.parameters()), "lr": 2e-3}],
        batch_loss,
        steps=run.steps,
        weight_decay=TEACHER_WEIGHT_DECAY,
        score=lambda: faces.score(teacher, head),
    )
    save_teacher(output, teacher, list(head.parameters()))
    return losses


def _distillation_loss(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    terms = [
        functional.kl_div(ours.log_softmax(1), theirs.softmax(1), reduction="batchmean")
        for ours, theirs in _by_attribute(logits / _TEMPERATURE, teacher_logits / _TEMPERATURE)
    ]
    return torch.stack(terms).sum() * _TEMPERATURE**2


def train_attributes_student(run: Run, teacher_path: Path, output: Path) -> list[float]:
    """Write the student to `output`, and return each step's loss."""
    torch.manual_seed(run.seed)
    faces, augmenter = _LabelledFaces(run), Augmenter(run.device)
    teacher, teacher_head = load_teacher(teacher_path, run.backbone, ATTRIBUTES_SHAPE.dimensions, run.device)
    # The teacher can label any face, so the student also learns from the packs without attribute labels.
    unlabelled = (pack_tensor(pack, run.device)[~_held_out(pack)] for pack in _read_packs(run, labelled=False).values())
    pool = torch.cat([faces.crops[~faces.held_out], *unlabelled])
    head = nn.Linear(ATTRIBUTES_SHAPE.dimensions, LABEL_COUNT).to(run.device)
    student = Student(ATTRIBUTES_SHAPE).to(run.device)
    labelled = round(run.batch_size * _LABELLED_SHARE)
    free = run.batch_size - labelled

    def batch_loss() -> Tensor:
        rows = draw(faces.weight, labelled)
        others = pool[torch.randint(len(pool), (free,), device=run.device)] / 255
        others = torch.lerp(others, others.roll(1, 0), augmenter.splice_mask(free) * augmenter.coin(free, 0.4))
        images = augmenter.view(torch.cat([faces.crops[rows] / 255, others]))
        with torch.no_grad():
            teacher_features = teacher(images)
            teacher_logits = functional.linear(teacher_features, *teacher_head)
        features = student.mixed_precision(images)
        logits = head(features)
        return (
            _distillation_loss(logits, teacher_logits)
            + functional.mse_loss(features, teacher_features)
            + 0.3 * faces.loss(logits[:labelled], rows)
        )

    losses = fit(
        student,
        [{"params": [*student.parameters(), *head.parameters()], "lr": STUDENT_LEARNING_RATE}],
        batch_loss,
        steps=run.steps,
        weight_decay=STUDENT_WEIGHT_DECAY,
        score=lambda: faces.score(student, head),
    )
    save_student(output, student, list(head.parameters()))
    return losses
