"""The small ResNet that ships, and its checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from training.networks.crops import CROP_SIDE
from training.networks.precision import working_type


@dataclass(frozen=True)
class StudentShape:
    """Channels and residual blocks of each stage, which halves the image, and the size of the output."""

    widths: tuple[int, ...]
    depths: tuple[int, ...]
    dimensions: int


IDENTITY_SHAPE = StudentShape(widths=(32, 64, 128, 160), depths=(1, 2, 3, 2), dimensions=256)
ATTRIBUTES_SHAPE = StudentShape(widths=(24, 48, 80, 112), depths=(0, 1, 2, 1), dimensions=64)


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        # The names a and b are keys in the shipped checkpoints.
        self.a, self.b = _convolution(width, width), _convolution(width, width)
        nn.init.zeros_(self.b.get_parameter("1.weight"))  # a new block starts as the identity

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu(maps + self.b(torch.relu(self.a(maps))))


class Student(nn.Sequential):
    """Standardised (n, 3, 64, 64) RGB to (n, dimensions)."""

    def __init__(self, shape: StudentShape) -> None:
        layers: list[nn.Module] = []
        channels, side = 3, CROP_SIDE
        for width, depth in zip(shape.widths, shape.depths, strict=True):
            layers += [_convolution(channels, width, stride=2), nn.ReLU()]
            layers += [_Residual(width) for _ in range(depth)]
            channels, side = width, side // 2
        # Flattened and not pooled: the crop is aligned, so where a feature lies tells what it is.
        projection = nn.Linear(channels * side * side, shape.dimensions, bias=False)
        super().__init__(*layers, nn.Flatten(), projection, nn.BatchNorm1d(shape.dimensions))

    def mixed_precision(self, images: Tensor) -> Tensor:
        """The forward pass for training: bfloat16 where that is faster, with float32 outputs."""
        with torch.autocast(images.device.type, torch.bfloat16, enabled=working_type(images.device) == torch.bfloat16):
            outputs: Tensor = self(images.contiguous(memory_format=torch.channels_last))
        return outputs.float()


def save_student(path: Path, student: Student, head: Sequence[Tensor] = ()) -> None:
    """Write the weights as float16, with those of the classifier that was trained on top, if any."""
    state = {
        name: (value.half() if value.is_floating_point() else value).cpu()
        for name, value in student.state_dict().items()
    }
    torch.save({"net": state, "head": [value.detach().cpu() for value in head]}, path)


def load_student(path: Path, shape: StudentShape) -> Student:
    """A saved student, on the CPU and ready for inference."""
    student = Student(shape)
    student.load_state_dict(torch.load(path, map_location="cpu", weights_only=True)["net"])
    student.eval()
    return student
