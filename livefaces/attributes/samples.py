"""From labelled photos to the samples that an attribute is fitted or scored on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from livefaces.attributes.cues import CUES
from livefaces.attributes.fitting import Samples
from livefaces.errors import UnusableInput
from livefaces.sources.photos import photos_by_folder
from livefaces.storage.names import clean_name
from livefaces.vision.face import Face


def read_labelled(folder: Path) -> tuple[list[Path], np.ndarray]:
    """The photos in a label-per-folder set, and their labels. Loose files beside the folders have none."""
    pairs = [
        (path, clean_name(label))
        for label, paths in photos_by_folder(folder).items()
        for path in paths
        if path.parent != folder
    ]
    if not pairs:
        raise UnusableInput(f"{folder} must hold one folder of photos for each label.")
    return [path for path, _ in pairs], np.array([label for _, label in pairs])


def read_cues(face: Face | None, cues: Sequence[str]) -> dict[str, np.ndarray] | None:
    return {cue: CUES[cue](face) for cue in cues} if face else None


def as_samples(
    read: Sequence[dict[str, np.ndarray] | None], labels: np.ndarray, people: np.ndarray | None = None
) -> tuple[Samples, np.ndarray]:
    """The samples that show a face, and which of those given they are."""
    found, usable = np.array([cues is not None for cues in read], bool), [cues for cues in read if cues]
    if not usable:
        raise UnusableInput("No face was found in any of the photos.")
    return Samples(
        {cue: np.array([cues[cue] for cues in usable]) for cue in usable[0]},
        labels[found],
        None if people is None else people[found],
    ), found
