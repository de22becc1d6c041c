"""Random changes to batches of faces: those that keep the person, and those that invent a new one.

Every random value has shape (n, 1 or 3, 1, 1), so each image of a batch gets its own. An effect is switched
off for an image by multiplying its strength by a coin toss. Positions are pixels of the aligned 80x80 crop,
where the eyes are near (28, 33) and (52, 33), and the mouth near (40, 61).
"""

import torch
from torch import Tensor
from torch.nn import functional

from training.networks.crops import CROP_SIDE, MARGIN, filter_both_axes, resize_matrix, standardise
from training.packs import PACK_SIDE

CENTRE = PACK_SIDE / 2
_FACE_SHAPE_SPREAD = 0.022 * 0.7  # in half-widths of the crop


class Augmenter:
    """Holds the grids and filters that the augmentations share, on one device. Images are floats in 0..1."""

    def __init__(self, device: str) -> None:
        self._device = device
        pixels = torch.arange(PACK_SIDE, device=device) + 0.5
        self._x, self._y = pixels.view(1, 1, 1, -1), pixels.view(1, 1, -1, 1)
        # (u, v) run from -1 to 1 across the 64x64 output.
        inner = (pixels[MARGIN:-MARGIN] - CENTRE) / (CROP_SIDE / 2)
        self._u, self._v = inner.view(1, 1, 1, -1), inner.view(1, 1, -1, 1)
        self._light_knots = resize_matrix(4, CROP_SIDE, "bicubic", align_corners=True).to(device)
        self._shape_knots = resize_matrix(5, PACK_SIDE, "bicubic", align_corners=True).to(device)
        self._shrink_and_enlarge = torch.stack(
            [
                resize_matrix(side, CROP_SIDE, "bilinear") @ resize_matrix(CROP_SIDE, side, "area")
                for side in range(20, 48)
            ]
        ).to(device)

    def uniform(self, n: int, low: float, high: float, channels: int = 1) -> Tensor:
        """(n, channels, 1, 1) values between `low` and `high`."""
        return low + (high - low) * torch.rand(n, channels, 1, 1, device=self._device)

    def coin(self, n: int, chance: float) -> Tensor:
        """(n, 1, 1, 1) values: 1 with the given chance, otherwise 0."""
        return (self.uniform(n, 0, 1) < chance).float()

    def view(self, faces: Tensor) -> Tensor:
        """Another photo of the same people: 80x80 to a jittered, relit, degraded and standardised 64x64."""
        faces = self._degrade(self._relight(self._jitter(faces)))
        return standardise(faces.clamp(0, 1))

    def splice_mask(self, n: int) -> Tensor:
        """A soft horizontal band: swapping it between two people makes a third."""
        top, depth = self.uniform(n, 0, 56), self.uniform(n, 18, 60)
        return torch.sigmoid((self._y - top) / 2) * torch.sigmoid((top + depth - self._y) / 2)

    def face_shapes(self, n: int, chance: float) -> Tensor:
        """Grids for `warp`, each with the given chance of a new face shape. Symmetric, as faces are."""
        amount = self.coin(n, chance) * _FACE_SHAPE_SPREAD
        dx, dy = (self._smooth_noise(n, 2, self._shape_knots) * amount).unbind(1)
        x, y = self._x[0] / CENTRE - 1, self._y[0] / CENTRE - 1
        return torch.stack([x + dx - dx.flip(-1), y + dy + dy.flip(-1)], -1)

    def _jitter(self, faces: Tensor, amount: float = 1.0) -> Tensor:
        """Cut out the 64x64 crop, mirrored at random and aligned as imperfectly as real landmarks are."""
        n, uniform, u, v = len(faces), self.uniform, self._u, self._v
        angle = amount * uniform(n, -0.09, 0.09)
        scale = (1 + amount * uniform(n, -0.07, 0.07)) * CROP_SIDE / PACK_SIDE
        mirrored_u = u * (1 - 2 * self.coin(n, 0.5))
        x = scale * (angle.cos() * mirrored_u - angle.sin() * v)
        x = x + amount * uniform(n, -0.04, 0.04)
        y = scale * (angle.sin() * mirrored_u + angle.cos() * v)
        y = y + amount * uniform(n, -0.04, 0.04)
        # A tightly cut photo ends inside the crop, and the product replicates its border.
        slack = 1 - self.coin(n, 0.3)
        x = x.clamp(-uniform(n, 0.45, 0.75) - slack, uniform(n, 0.45, 0.75) + slack)
        y = y.clamp(-uniform(n, 0.42, 0.7) - slack, uniform(n, 0.62, 0.85) + slack)
        grid = torch.cat([x, y], 1).permute(0, 2, 3, 1)
        return functional.grid_sample(faces, grid, padding_mode="border", align_corners=False)

    def _relight(self, faces: Tensor) -> Tensor:
        n, uniform = len(faces), self.uniform
        grey = faces.mean(1, keepdim=True)
        saturation = uniform(n, 0.5, 1.4) * (1 - self.coin(n, 0.3))
        colour_cast = (1 - self.coin(n, 0.4)) * 0.1 * torch.randn(n, 3, 1, 1, device=self._device)
        faces = (grey + (faces - grey) * saturation) * (1 + colour_cast)
        sharpness = uniform(n, 1, 6)
        shadow_edge = self._u + uniform(n, -0.5, 0.5) * self._v + uniform(n, -0.3, 0.3)
        side_light = torch.tanh(sharpness * shadow_edge) * uniform(n, -0.8, 0.8) * self.coin(n, 0.3)
        gamma = uniform(n, -0.45, 0.45).exp()
        exposure = uniform(n, -0.5, 0.35)
        dapple = 0.2 * self.coin(n, 0.5) * self._smooth_noise(n, 1, self._light_knots)
        return faces.clamp(1e-3, 1).pow(gamma) * (exposure + side_light + dapple).exp()

    def _degrade(self, faces: Tensor, coarse: float = 0.25) -> Tensor:
        """Low resolution, sensor noise, and a rectangle of something in front of the face."""
        n, uniform = len(faces), self.uniform
        resolution = torch.randint(len(self._shrink_and_enlarge), (n, 1), device=self._device)
        shrunk = filter_both_axes(faces, self._shrink_and_enlarge[resolution])
        faces = torch.lerp(faces, shrunk, self.coin(n, coarse))
        faces = faces + torch.randn_like(faces) * uniform(n, 0, 0.03) * self.coin(n, 0.4)
        covered = self.coin(n, 0.15)
        for axis in (self._u, self._v):
            covered = covered * ((axis - uniform(n, -1, 1)).abs() < uniform(n, 0.1, 0.4))
        return torch.lerp(faces, uniform(n, 0, 1, 3), covered)

    def _smooth_noise(self, n: int, channels: int, knots: Tensor) -> Tensor:
        side = knots.shape[1]
        return filter_both_axes(torch.randn(n, channels, side, side, device=self._device), knots)


def warp(faces: Tensor, shapes: Tensor) -> Tensor:
    """Give 80x80 faces the shapes from `Augmenter.face_shapes`."""
    return functional.grid_sample(faces, shapes, "bicubic", "border", align_corners=False).clamp(0, 1)
