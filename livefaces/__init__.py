"""Real-time face recognition and attributes, robust to makeup and honest about strangers.

    import livefaces

    livefaces.enroll("Ada", "ada.jpg")
    for result in livefaces.run(camera=0):
        for face in result.faces:
            print(face.track, face.name, face.attributes["expression"].label)

The names below are the whole public API. Each is imported on first use, so that the command starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from livefaces.api import Verification, check_replay, enroll, identify, load_pipeline, run, teach, verify
    from livefaces.attributes.teaching import Taught
    from livefaces.errors import LivefacesError, ReplayMismatch
    from livefaces.identity.enrolment import Enrolled
    from livefaces.pipeline import Pipeline
    from livefaces.results import AttributeResult, FaceResult, FrameResult
    from livefaces.settings import Settings
    from livefaces.sources.frame import Frame
    from livefaces.storage.gallery import Gallery, Person
    from livefaces.subspaces.cca import CCA
    from livefaces.subspaces.fass import FASS
    from livefaces.subspaces.verifier import PairVerifier

__all__ = [
    "CCA",
    "FASS",
    "AttributeResult",
    "Enrolled",
    "FaceResult",
    "Frame",
    "FrameResult",
    "Gallery",
    "LivefacesError",
    "PairVerifier",
    "Person",
    "Pipeline",
    "ReplayMismatch",
    "Settings",
    "Taught",
    "Verification",
    "check_replay",
    "enroll",
    "identify",
    "load_pipeline",
    "run",
    "teach",
    "verify",
]

_MODULES = {
    "attributes.teaching": ["Taught"],
    "errors": ["LivefacesError", "ReplayMismatch"],
    "results": ["AttributeResult", "FaceResult", "FrameResult"],
    "settings": ["Settings"],
    "sources.frame": ["Frame"],
    "storage.gallery": ["Gallery", "Person"],
    "subspaces.cca": ["CCA"],
    "subspaces.fass": ["FASS"],
    "subspaces.verifier": ["PairVerifier"],
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'livefaces' has no attribute {name!r}")
    module = next((module for module, names in _MODULES.items() if name in names), "api")
    return getattr(import_module(f"livefaces.{module}"), name)
