"""What a run that trains the attribute network can be told. The defaults made the shipped one."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    """Settings that both stages have.

    Attributes:
        packs: The folder of packs and their meta.npz.
        backbone: A folder with DINOv2's config.json and model.safetensors.
        steps: Optimiser steps. The whole learning-rate schedule is stretched over them.
        batch_size: Images in a step. The learning rates do not follow it.
    """

    packs: Path
    backbone: Path
    steps: int
    batch_size: int
    seed: int = 0
    device: str = "cpu"


@dataclass(frozen=True)
class FineTuning:
    """How a teacher's backbone is tuned. Both values are the last layer's; earlier layers get less."""

    learning_rate: float = 2.5e-4
    drop_path: float = 0.1
