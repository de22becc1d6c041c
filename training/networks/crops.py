"""Pack crops as tensors: loading them, drawing from them, and running a network over them."""

from collections.abc import Callable

import torch
from torch import Tensor

from training.packs import Pack

CROP_SIDE = 64
MARGIN = 8
"""A pack's crop has this many more pixels on each side than a network sees, as room for jitter."""

Embedder = Callable[[Tensor], Tensor]

_EMBED_BATCH = 256


def pack_tensor(pack: Pack, device: str) -> Tensor:
    """A pack's crops as (n, 3, 80, 80) uint8 RGB."""
    return torch.from_numpy(pack.crops_bgr).flip(3).permute(0, 3, 1, 2).contiguous().to(device)


def draw(weight: Tensor, n: int) -> Tensor:
    """n indices, with replacement, in proportion to `weight`."""
    return torch.multinomial(weight, n, replacement=True)


def standardise(images: Tensor) -> Tensor:
    """Zero mean and unit variance for each image in 0..1: the input of both teacher and student."""
    centred = images - images.mean((1, 2, 3), keepdim=True)
    return centred / (centred.square().mean((1, 2, 3), keepdim=True) + 1e-4).sqrt()


def embed(network: Embedder, crops: Tensor, *, mirror: bool = False) -> Tensor:
    """A network's (n, dimensions) outputs for the unaugmented centres of uint8 pack crops."""
    outputs = []
    with torch.no_grad():
        for batch in crops.split(_EMBED_BATCH):
            images = standardise(batch[:, :, MARGIN:-MARGIN, MARGIN:-MARGIN] / 255)
            outputs.append(network(images.flip(3) if mirror else images))
    return torch.cat(outputs)


def resize_matrix(source: int, target: int, mode: str, align_corners: bool | None = None) -> Tensor:
    """The (target, source) matrix that interpolates one axis. As a matrix, each image can have its own."""
    identity = torch.eye(source)[None, None]
    resized: Tensor = torch.nn.functional.interpolate(
        identity, size=(target, source), mode=mode, align_corners=align_corners
    )
    return resized[0, 0]


def filter_both_axes(images: Tensor, matrix: Tensor) -> Tensor:
    """Apply a one-axis resize or blur matrix to the rows and to the columns."""
    return matrix @ images @ matrix.mT
