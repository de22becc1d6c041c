"""What a training run can be told. The defaults are the settings of the shipped networks."""

from dataclasses import dataclass
from pathlib import Path

NEIGHBOURHOOD_PEOPLE = 20
"""An identity teacher's batch is made of neighbourhoods of this many people, with two views of each."""


class SettingsError(ValueError):
    """Settings that contradict one another."""


@dataclass(frozen=True)
class Run:
    """Settings that every stage has.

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


@dataclass(frozen=True)
class IdentityTeacherSettings:
    """See `python -m training.networks teacher identity --help`."""

    near: float = 0.6
    single: int = 4
    spliced: int = 5
    classify: float = 0.5
    balance: float = 0.5
    cosmetics: float = 0.4
    borrow: float = 0.3

    def __post_init__(self) -> None:
        if self.single + self.spliced >= NEIGHBOURHOOD_PEOPLE:
            raise SettingsError(f"single + spliced must be below {NEIGHBOURHOOD_PEOPLE}, to leave real people.")


@dataclass(frozen=True)
class IdentityStudentSettings:
    """See `python -m training.networks student identity --help`."""

    whiten: float = 0.4
    centre: float = 0.5
    bank: int = 1_000_000
    balance: float = 0.5
    cosmetics: float = 0.4
    borrow: float = 0.2
