"""The feature models that a user can choose from."""

import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from livefaces.errors import Unavailable, UnusableInput
from livefaces.features.download import SFACE
from livefaces.features.models import FeatureModel, ScoreSettings, flattened
from livefaces.features.networks import Network, shipped_network
from livefaces.features.virtual import Variety
from livefaces.vision import crops

logger = logging.getLogger(__name__)


def _pixels(_home: Path) -> FeatureModel:
    return FeatureModel(
        "pixels",
        crops.fass_crop,
        flattened,
        n_features=32 * 32,
        variety=Variety(200, geometry=2),
        n_components=20,
        sample_width=44,
        # On pixels reconstruction error is the better judge by far, so verification only confirms its choice.
        score=ScoreSettings(24, 1.0, centring=1.0, adaptation=0.0, strength_power=0.0, candidates=1),
        on_pixels=True,
    )


def _builtin(_home: Path) -> FeatureModel:
    return FeatureModel(
        "builtin",
        crops.network_crop,
        shipped_network("identity").embed,
        n_features=128,
        variety=Variety(12, geometry=0.5, light=0.4, makeup=4, mirrors=True),
        n_components=2,
        sample_width=130,
        score=ScoreSettings(
            128, 5.0, centring=1.4, adaptation=0.3, strength_power=0.5, cca_share=0.7, glasses_cost=0.09
        ),
    )


def _sface(home: Path) -> FeatureModel:
    return FeatureModel(
        "sface",
        crops.sface_crop,
        _sface_network(SFACE.checked_path(home)).embed,
        n_features=128,
        variety=Variety(8, geometry=0.5, light=0.4, makeup=4, mirrors=True, borders=True),
        n_components=2,
        sample_width=130,
        score=ScoreSettings(128, 5.0, centring=1.15, adaptation=0.3, strength_power=0.0, child_cost=0.24),
    )


@cache
def _sface_network(path: Path) -> Network:
    return Network(path, input_name="data", prepare=lambda planes_rgb: planes_rgb)


MODELS: dict[str, Callable[[Path], FeatureModel]] = {"sface": _sface, "builtin": _builtin, "pixels": _pixels}


def chosen_model(choice: str | None) -> str:
    """What the user chose. Without a choice, `LIVEFACES_MODEL` decides, and then `auto`."""
    name = choice or os.environ.get("LIVEFACES_MODEL") or "auto"
    if name != "auto" and name not in MODELS:
        raise UnusableInput(f'There is no model "{name}". Choose from auto, {", ".join(MODELS)}.')
    return name


def model_name(choice: str | None, home: Path) -> str:
    """The model that a choice stands for on this machine."""
    if (name := chosen_model(choice)) != "auto":
        return name
    return "sface" if SFACE.path(home).is_file() else "builtin"


def load_model(choice: str | None, home: Path) -> FeatureModel:
    """The chosen model, ready for use. It never downloads."""
    return MODELS[model_name(choice, home)](home)


def fetch_model(choice: str | None, home: Path, advance: Callable[[int], None]) -> None:
    """Downloads what the chosen model lacks, telling `advance` of the bytes. `auto` does without if that fails."""
    name = chosen_model(choice)
    if name not in ("auto", "sface") or SFACE.path(home).exists():
        return
    try:
        SFACE.download(home, advance)
    except Unavailable as error:
        if name != "auto":
            raise Unavailable(f"Cannot get SFace: {error}. Use the builtin model, or LIVEFACES_MODEL_DIR.") from None
        logger.warning("Cannot get SFace (%s), so going on with the less accurate builtin model.", error)
