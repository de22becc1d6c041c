"""Where the models and the calibration are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent
"""They are inside an installed package, and beside it in a clone."""
MODELS, CALIBRATION = _ROOT / "models", _ROOT / "calibration"
