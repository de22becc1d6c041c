"""The pictures that the identity network must cope with: masks, glasses, webcams and worse.

The student sees these while its teacher sees the clean face. Where too little is left to tell who it is, the best
answer by least squares is a short vector, so the length of the student's output becomes its confidence.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from training.networks.augment import CENTRE, Augmenter
from training.networks.crops import CROP_SIDE, filter_both_axes, standardise

_EYE_OFFSET = 12.5


class Degradation(Augmenter):
    """Adds to the common changes those that would alter an attribute, or hide it."""

    def __init__(self, device: str) -> None:
        super().__init__(device)
        pixels = self._x.flatten()
        self._blur = (-(((pixels[:, None] - pixels) / 4.5) ** 2) / 2).softmax(1)
        self._red = torch.tensor([1.1, 0.45, 0.55], device=device).view(1, 3, 1, 1)

    def lesson_view(self, faces: Tensor) -> Tensor:
        """80x80 faces in 0..1 to standardised 64x64 views. Most stay nearly clean, as most real faces are."""
        faces = _sometimes(faces, 0.15, self._borrow)
        faces = _sometimes(faces, 0.25, self._paint_makeup)
        faces = _sometimes(faces, 0.08, self._glasses)
        faces = _sometimes(faces, 0.015, self._sunglasses)
        faces = _sometimes(faces, 0.015, self._face_mask)
        faces = self._jitter(faces, amount=0.5)
        faces = _sometimes(faces, 0.3, self._relight)
        faces = _sometimes(faces, 0.2, lambda some: self._degrade(some, coarse=0.7))
        faces = _sometimes(faces, 0.15, self._webcam)
        faces = _sometimes(faces, 0.01, self._pixelated)
        faces = _sometimes(faces, 0.015, lambda some: some * self.uniform(len(some), 1.4, 3.5))
        return standardise(faces.clamp(0, 1))

    def _borrow(self, faces: Tensor) -> Tensor:
        """Take light, hair and background from other photos: two views of one then share only the face."""
        n = len(faces)
        light = (filter_both_axes(faces, self._blur) + 0.05).log()
        light_donor, background_donor = torch.randint(n, (2, n), device=self._device)
        gain = (light[light_donor] - light) * self.uniform(n, 0.2, 0.9)
        faces = faces * gain.exp()
        across, down = (self._x - CENTRE) / self.uniform(n, 24, 31), (self._y - 48) / self.uniform(n, 26, 36)
        outside_face = torch.sigmoid((across**2 + down**2 - 1) * 8)
        return torch.lerp(faces, faces[background_donor], outside_face * self.coin(n, 0.7))

    def _paint_makeup(self, faces: Tensor) -> Tensor:
        n, uniform = len(faces), self.uniform
        foundation = functional.avg_pool2d(faces, 3, 1, 1, count_include_pad=False) * uniform(n, 1, 1.15)
        skin = (1 - self._blob_pair(11.7, 33, 7, 4) - self._blob(CENTRE, 61, 11, 5)).clamp(0, 1)
        faces = torch.lerp(faces, foundation, uniform(n, 0, 0.8) * skin)
        eye_shadow = (
            self._blob_pair(12.2, 32.7, uniform(n, 5, 8), uniform(n, 2.5, 5)),
            uniform(n, 0.7, 1, 3) * uniform(n, 0.35, 1),
        )
        brows = self._blob_pair(12.5, 26, 8, 2.2), uniform(n, 0.5, 1)
        lipstick = (
            self._blob(CENTRE, 61, uniform(n, 8, 10.5), uniform(n, 3, 5)),
            self._red * uniform(n, 0.7, 1.2, 3),
        )
        blusher = self._blob_pair(16, 48, 7, 6), self._red * 0.25 + 0.75
        for region, tint in (eye_shadow, brows, lipstick, blusher):
            faces = faces * (1 + uniform(n, 0.2, 1) * region.clamp(0, 1) * (tint - 1))
        return faces

    def _lenses(self, n: int) -> Tensor:
        """1 at the eyes, falling to about 0.4 at the rim of a pair of glasses."""
        uniform = self.uniform
        return self._blob_pair(_EYE_OFFSET, uniform(n, 33, 35.5), uniform(n, 9, 11.5), uniform(n, 5, 8.5))

    def _glasses(self, faces: Tensor) -> Tensor:
        n, uniform = len(faces), self.uniform
        lenses = self._lenses(n)
        glare = self._smooth_noise(n, 1, self._shape_knots).clamp(0, 1) * uniform(n, 0, 0.4)
        faces = torch.lerp(faces, uniform(n, 0.7, 1, 3), glare * (lenses > 0.45))
        rims = torch.exp(-(((lenses - 0.42) / uniform(n, 0.1, 0.28)) ** 2)) * uniform(n, 0.4, 1)
        return torch.lerp(faces, uniform(n, 0, 0.35) * uniform(n, 0.7, 1.3, 3), rims)

    def _sunglasses(self, faces: Tensor) -> Tensor:
        n = len(faces)
        tint = torch.sigmoid((self._lenses(n) - 0.45) * 20) * self.uniform(n, 0.7, 1)
        return torch.lerp(faces, self.uniform(n, 0, 0.2, 3), tint)

    def _face_mask(self, faces: Tensor) -> Tensor:
        n, uniform = len(faces), self.uniform
        top = uniform(n, 42, 52) + ((self._x - CENTRE) / 30) ** 2 * uniform(n, 3, 10)
        jaw = self._blob(CENTRE, 56, uniform(n, 23, 28), uniform(n, 20, 25)) > 0.4
        folds = 1 + 0.08 * self._smooth_noise(n, 1, self._shape_knots)
        cloth = uniform(n, 0.05, 0.95) * uniform(n, 0.75, 1.1, 3) * folds
        return torch.lerp(faces, cloth, torch.sigmoid((self._y - top) * 2) * jaw)

    def _webcam(self, faces: Tensor) -> Tensor:
        """Soft focus or motion, a washed-out colour cast, and noise."""
        n, uniform = len(faces), self.uniform
        pixels = torch.arange(CROP_SIDE, device=faces.device)
        down, across = ((-(((pixels[:, None] - pixels) / uniform(n, 0.3, 1.4)) ** 2) / 2).softmax(-1) for _ in "yx")
        faces = down @ faces @ across.mT
        grey = faces.mean(1, keepdim=True)
        faces = torch.lerp(grey, faces, uniform(n, 0.4, 1.1)) * uniform(n, 0.85, 1.15, 3)
        faces = faces.clamp(1e-3, 1) ** uniform(n, 0.6, 1.4) * uniform(n, 0.5, 1.2) + uniform(n, 0, 0.15)
        return faces + torch.randn_like(faces) * uniform(n, 0, 0.12) * faces.std((1, 2, 3), keepdim=True)

    def _pixelated(self, faces: Tensor) -> Tensor:
        blocks = functional.adaptive_avg_pool2d(faces, int(torch.randint(8, 24, ())))
        return functional.interpolate(blocks, CROP_SIDE)

    def _blob(self, x: float, y: float, radius_x: float | Tensor, radius_y: float | Tensor) -> Tensor:
        """An ellipse with a flat top and a soft edge."""
        return torch.exp(-((((self._x - x) / radius_x) ** 2 + ((self._y - y) / radius_y) ** 2) ** 2))

    def _blob_pair(self, offset: float, y: float, radius_x: float | Tensor, radius_y: float | Tensor) -> Tensor:
        left = self._blob(CENTRE - offset, y, radius_x, radius_y)
        return left + self._blob(CENTRE + offset, y, radius_x, radius_y)


def _sometimes(faces: Tensor, chance: float, change: Callable[[Tensor], Tensor]) -> Tensor:
    """Change a random share of the faces. Working on those alone is what keeps this cheap on a CPU."""
    rows = (torch.rand(len(faces), device=faces.device) < chance).nonzero()[:, 0]
    return faces.index_copy(0, rows, change(faces[rows])) if len(rows) else faces
