"""The optimisation loop that the attribute network's teacher and student share."""

import logging
import math
from collections.abc import Callable
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

TEACHER_WEIGHT_DECAY = 0.05
STUDENT_WEIGHT_DECAY = 0.03
STUDENT_LEARNING_RATE = 4e-3

_WARM_UP = 0.05
_MAX_GRADIENT_NORM = 3
_SCORE_AT = (0.5, 0.75, 1.0)
_LOSS_LINES = 10

logger = logging.getLogger(__name__)


def learning_rate_factor(progress: float) -> float:
    """A linear warm-up from 1%, times a cosine that reaches zero at `progress` 1."""
    return min(1, 0.01 + progress / _WARM_UP) * (1 + math.cos(math.pi * progress)) / 2


def fit(
    network: nn.Module,
    groups: list[dict[str, Any]],
    batch_loss: Callable[[], Tensor],
    *,
    steps: int,
    weight_decay: float,
    score: Callable[[], dict[str, float]],
) -> list[float]:
    """Train with AdamW, and return each step's loss. The network ends in evaluation mode.

    Args:
        groups: The optimiser's parameter groups, each with its peak learning rate.
        batch_loss: Draws a batch and gives its loss.
        score: Held-out accuracies in 0..1, by name. They are only logged.
    """
    optimiser = torch.optim.AdamW(groups, weight_decay=weight_decay, betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: learning_rate_factor(step / steps))
    parameters = [parameter for group in groups for parameter in group["params"]]
    score_steps = {math.ceil(share * steps) for share in _SCORE_AT}
    log_every = math.ceil(steps / _LOSS_LINES)
    losses = []
    for step in range(1, steps + 1):
        network.train()
        optimiser.zero_grad()
        loss = batch_loss()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())

        network.eval()
        if step % log_every == 0 or step == steps:
            logger.info("step %d of %d: mean loss %.3f", step, steps, fmean(losses[-log_every:]))
        if step in score_steps:
            for name, accuracy in score().items():
                logger.info("  %s: %.1f%%", name, 100 * accuracy)
    return losses
