"""Fine-tunes DINOv2 to tell people apart: a contrastive loss among look-alikes, plus CosFace."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.networks.augment import Augmenter, warp
from training.networks.crops import draw, embed
from training.networks.loop import TEACHER_WEIGHT_DECAY, fit
from training.networks.people import People, load_people
from training.networks.settings import (
    NEIGHBOURHOOD_PEOPLE,
    FineTuning,
    IdentityTeacherSettings,
    Run,
    SettingsError,
)
from training.networks.teacher import Teacher, save_teacher
from training.networks.verification import load_tests, score_tests
from training.packs import PackError

TEACHER_DIMENSIONS = 256

_CONTRAST_MARGIN, _CONTRAST_SCALE = 0.15, 20
_COSFACE_MARGIN, _COSFACE_SCALE = 0.3, 28
_LOOK_ALIKES_ONE_IN = 25


class _Batches:
    """Draws two views each of a batch of people.

    A view lists real people, then people spliced from two, then people with one photo. Within that order
    the neighbourhoods are interleaved, so rows `neighbourhoods` apart belong to the same one.
    """

    def __init__(self, people: People, settings: IdentityTeacherSettings, run: Run) -> None:
        self._people, self._settings = people, settings
        self._augmenter = Augmenter(run.device)
        self._neighbourhoods = run.batch_size // (2 * NEIGHBOURHOOD_PEOPLE)
        self._anchor_weight = people.shares()
        self._positions = torch.zeros(len(people.count), TEACHER_DIMENSIONS, device=run.device)
        self.several = (people.count > 1).nonzero()[:, 0]
        self._singles = (people.count == 1).nonzero()[:, 0]
        for pool, needed, kind, advice in (
            (self.several, NEIGHBOURHOOD_PEOPLE - settings.single, "several photos", "add people"),
            (self._singles, settings.single, "one photo", "lower --single"),
        ):
            if len(pool) < needed:
                raise PackError(f"A batch needs {needed} people with {kind}, not {len(pool)}: {advice}.")

    def locate(self, teacher: Teacher) -> None:
        """Update who looks like whom, from each person's first photo."""
        embeddings = embed(teacher, self._people.crops[self._people.first])
        self._positions = functional.normalize(embeddings - embeddings.mean(0))

    def draw(self) -> tuple[Tensor, Tensor, Tensor]:
        """Both views' images, who each row of a view is, and the real people's indices in `several`."""
        settings, neighbourhoods = self._settings, self._neighbourhoods
        anchors = self._positions[draw(self._anchor_weight, neighbourhoods)]
        local = self._augmenter.coin(neighbourhoods, settings.near).view(-1, 1)
        classes = self._members(self.several, NEIGHBOURHOOD_PEOPLE - settings.single, anchors, local)
        who = self.several[classes]
        if settings.single:
            who = torch.cat([who, self._singles[self._members(self._singles, settings.single, anchors, local)]])
        real = len(classes) - settings.spliced * neighbourhoods
        spliced, donors = (
            slice(real, len(classes)),
            slice(real - neighbourhoods, len(classes) - neighbourhoods),
        )

        photos = self._two_photos(who)
        # Both views get the same splice and the same face shape, so that they show the same new person.
        band = self._augmenter.splice_mask(len(classes) - real)
        shapes = self._augmenter.face_shapes(len(who) - real, chance=0.8)
        views = [self._people.crops[rows] / 255 for rows in photos]
        for view in views:
            view[spliced] = torch.lerp(view[spliced], view[donors], band)
            view[real:] = warp(view[real:], shapes)
        images = self._augmenter.view(torch.cat(views), cosmetics=settings.cosmetics, borrow=settings.borrow)
        return images, who, classes[:real]

    def _members(self, pool: Tensor, size: int, anchors: Tensor, local: Tensor) -> Tensor:
        """`size` different indices into `pool` for each anchor, look-alikes first where it is `local`."""
        similarity = anchors @ self._positions[pool].T
        far = similarity < similarity.topk(max(1, len(pool) // _LOOK_ALIKES_ONE_IN)).values[:, -1:]
        # The top k of log weight plus Gumbel noise are a weighted draw without replacement.
        gumbel = -torch.empty_like(similarity).exponential_().log()
        chosen = (self._people.weight[pool].log() + gumbel - 100 * far * local).topk(size).indices
        return chosen[:, torch.rand(size, device=pool.device).argsort()].T.flatten()

    def _two_photos(self, who: Tensor) -> tuple[Tensor, Tensor]:
        """Two rows of crops for each person, different ones unless the person has only one."""
        count, first = self._people.count[who], self._people.first[who]
        one = (torch.rand(len(who), device=who.device) * count).long() % count
        other = (one + 1 + (torch.rand(len(who), device=who.device) * (count - 1)).long()) % count
        return first + one, first + other


def _contrastive_loss(unit: Tensor, who: Tensor) -> Tensor:
    """Each of the (2 * people, dimensions) embeddings must pick its other view out of the batch."""
    rows = torch.arange(len(unit), device=unit.device)
    mate = rows.roll(len(who))
    is_mate = mate[:, None] == rows
    # Neither the image itself nor the same person drawn in another neighbourhood is a rival.
    ignored = (who.repeat(2)[:, None] == who.repeat(2)) & ~is_mate
    logits = (unit @ unit.T - _CONTRAST_MARGIN * is_mate) * _CONTRAST_SCALE - 1e4 * ignored
    return functional.cross_entropy(logits, mate)


def _cosface_loss(unit: Tensor, centres: Tensor, classes: Tensor, progress: float) -> Tensor:
    """Classification by cosine, with a margin that grows over the first quarter of the run."""
    margin = _COSFACE_MARGIN * min(1, 4 * progress) * functional.one_hot(classes, len(centres))
    return functional.cross_entropy((unit @ functional.normalize(centres).T - margin) * _COSFACE_SCALE, classes)


def train_identity_teacher(
    run: Run, tuning: FineTuning, settings: IdentityTeacherSettings, output: Path
) -> list[float]:
    """Write a teacher to `output`, and return each step's loss."""
    if run.batch_size % (2 * NEIGHBOURHOOD_PEOPLE):
        raise SettingsError(f"The batch size must be a multiple of {2 * NEIGHBOURHOOD_PEOPLE}.")
    torch.manual_seed(run.seed)
    batches = _Batches(load_people(run, settings.balance), settings, run)
    tests = load_tests(run)
    teacher = Teacher(run.backbone, TEACHER_DIMENSIONS, tuning.drop_path).to(run.device).eval()
    centres = nn.Parameter(0.1 * torch.randn(len(batches.several), TEACHER_DIMENSIONS, device=run.device))
    batches.locate(teacher)

    def batch_loss(progress: float) -> Tensor:
        images, who, classes = batches.draw()
        unit = functional.normalize(teacher(images))
        real = torch.cat([view[: len(classes)] for view in unit.chunk(2)])
        cosface = _cosface_loss(real, centres, classes.repeat(2), progress)
        return _contrastive_loss(unit, who) + settings.classify * cosface

    losses = fit(
        teacher,
        [*teacher.parameter_groups(tuning.learning_rate), {"params": [centres], "lr": 1e-2}],
        batch_loss,
        steps=run.steps,
        weight_decay=TEACHER_WEIGHT_DECAY,
        score=lambda: score_tests(tests, lambda crops: embed(teacher, crops)),
        refresh=lambda: batches.locate(teacher),
    )
    save_teacher(output, teacher, [centres])
    return losses
