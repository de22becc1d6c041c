"""DINOv2 on the face crop, enlarged to 10x10 patches, with a linear neck.

The transformer is written out because the recipe changes it: the position embeddings are resized once and
then trained at that size, and stochastic depth grows with the layer.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from training.networks.crops import CROP_SIDE, filter_both_axes, resize_matrix

BACKBONE_REPOSITORY = "facebook/dinov2-small"
_BACKBONE_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_GRID = 10
_NORM_EPSILON = 1e-6

Weights = Mapping[str, Tensor]


def download_backbone() -> Path:
    """The folder that holds DINOv2-small, fetched from the Hugging Face hub on first use."""
    files = ["config.json", "model.safetensors"]
    return Path(snapshot_download(BACKBONE_REPOSITORY, revision=_BACKBONE_REVISION, allow_patterns=files))


def _under(weights: Weights, prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def _linear(weights: Weights, *names: str) -> nn.Linear:
    """The named linear layers as one, their outputs side by side."""
    state = {part: torch.cat([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias")}
    outputs, inputs = state["weight"].shape
    layer = nn.Linear(inputs, outputs)
    layer.load_state_dict(state)
    return layer


def _layer_norm(weights: Weights, name: str) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(weights[f"{name}.weight"]), _NORM_EPSILON)
    layer.load_state_dict(_under(weights, f"{name}."))
    return layer


class _Stem(nn.Module):
    """Images to (n, 1 + 100, width) tokens, the class token first."""

    enlarge: Tensor

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        projection = weights["patch_embeddings.projection.weight"]
        width, _, self._patch_side, _ = projection.shape
        positions = weights["position_embeddings"][0]
        side = round((len(positions) - 1) ** 0.5)
        grid = functional.interpolate(positions[1:].T.reshape(1, width, side, side), _GRID, mode="bicubic")
        offsets = grid[0].flatten(1).T + weights["patch_embeddings.projection.bias"]
        self.class_token = nn.Parameter(weights["cls_token"] + positions[0])
        self.offsets = nn.Parameter(offsets.contiguous())
        self.projection = nn.Parameter(projection.flatten(1).clone())
        enlarge = resize_matrix(CROP_SIDE, _GRID * self._patch_side, "bicubic")
        self.register_buffer("enlarge", enlarge, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        large = filter_both_axes(images, self.enlarge)
        patches = functional.unfold(large, self._patch_side, stride=self._patch_side).mT
        tokens = patches @ self.projection.T + self.offsets
        return torch.cat([self.class_token.expand(len(images), 1, -1), tokens], 1)


class _Layer(nn.Module):
    def __init__(self, weights: Weights, heads: int, drop_path: float) -> None:
        super().__init__()
        self._heads, self._drop_path = heads, drop_path
        self.attention_norm = _layer_norm(weights, "norm1")
        self.query_key_value = _linear(_under(weights, "attention.attention."), "query", "key", "value")
        self.attention_output = _linear(weights, "attention.output.dense")
        self.attention_scale = nn.Parameter(weights["layer_scale1.lambda1"].clone())
        self.mlp = nn.Sequential(
            _layer_norm(weights, "norm2"), _linear(weights, "mlp.fc1"), nn.GELU(), _linear(weights, "mlp.fc2")
        )
        self.mlp_scale = nn.Parameter(weights["layer_scale2.lambda1"].clone())

    def forward(self, tokens: Tensor) -> Tensor:
        keep = torch.ones(2, len(tokens), 1, 1, device=tokens.device)
        if self.training:  # stochastic depth: each image may skip either branch
            stay = 1 - self._drop_path
            keep = (torch.rand_like(keep) < stay) / stay
        projected = self.query_key_value(self.attention_norm(tokens))
        query, key, value = projected.unflatten(2, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + keep[0] * self.attention_scale * self.attention_output(attended)
        return tokens + keep[1] * self.mlp_scale * self.mlp(tokens)


class Teacher(nn.Module):
    """Standardised (n, 3, 64, 64) RGB to (n, dimensions), starting from the DINOv2 in `backbone`."""

    def __init__(self, backbone: Path, dimensions: int, drop_path: float = 0.0) -> None:
        super().__init__()
        config = json.loads((backbone / "config.json").read_text(encoding="utf-8"))
        weights = {name: value.float() for name, value in load_file(backbone / "model.safetensors").items()}
        drop_paths = torch.linspace(0, drop_path, config["num_hidden_layers"]).tolist()
        self.stem = _Stem(_under(weights, "embeddings."))
        self.layers = nn.ModuleList(
            _Layer(_under(weights, f"encoder.layer.{index}."), config["num_attention_heads"], chance)
            for index, chance in enumerate(drop_paths)
        )
        self.norm = _layer_norm(weights, "layernorm")
        self.neck = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(2 * config["hidden_size"], dimensions, bias=False),
            nn.BatchNorm1d(dimensions),
        )

    def features(self, images: Tensor) -> Tensor:
        """The class token beside the mean patch token: (n, 2 * width)."""
        tokens = self.stem(images)
        with torch.autocast(images.device.type, torch.bfloat16, enabled=images.is_cuda):
            for layer in self.layers:
                tokens = layer(tokens)
        tokens = self.norm(tokens.float())
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    def forward(self, images: Tensor) -> Tensor:
        return self.neck(self.features(images))

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Optimiser groups. Early layers hold DINOv2's most general features, so they move least."""
        last = len(self.layers) - 1
        return [
            *(
                {"params": list(layer.parameters()), "lr": learning_rate * 0.85 ** (last - index)}
                for index, layer in enumerate(self.layers)
            ),
            {"params": list(self.stem.parameters()), "lr": learning_rate * 0.12},
            {"params": [*self.norm.parameters(), *self.neck.parameters()], "lr": 1e-3},
        ]


def save_teacher(path: Path, teacher: Teacher, head: Sequence[Tensor]) -> None:
    """Write the weights, with those of the classifier that was trained on top."""
    torch.save({"net": teacher.state_dict(), "head": [value.detach() for value in head]}, path)


def load_teacher(path: Path, backbone: Path, dimensions: int, device: str) -> tuple[Teacher, list[Tensor]]:
    """A saved teacher, ready for inference, and its classifier's weights."""
    checkpoint = torch.load(path, map_location=device, weights_only=True)
    teacher = Teacher(backbone, dimensions).to(device).eval()
    teacher.load_state_dict(checkpoint["net"])
    return teacher, checkpoint["head"]
