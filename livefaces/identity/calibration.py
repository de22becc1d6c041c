"""From a promise about strangers to a threshold on scores. calibration/README.md gives the method."""

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from statistics import NormalDist

from livefaces.errors import UnusableInput
from livefaces.storage.formats import check_version, reading
from livefaces.storage.home import replacing

VERSION = 1
SMALLEST_GALLERY = 10
ANCHOR_RATE = 0.001
_HEAVY_TAIL = 1.8
"""Small sets hold no near doubles, but large galleries do, so beyond what was measured the line is steeper."""


def deviations(rate: float) -> float:
    """How many standard deviations above its mean a normal variable lies with this chance."""
    return -NormalDist().inv_cdf(rate)


@dataclass(frozen=True)
class Tail:
    """The upper tail of one population's stranger scores: a straight line in Fisher's z against normal deviations."""

    anchor: float
    """The z that one comparison in a thousand exceeds."""
    slope: float

    def threshold(self, rate: float) -> float:
        beyond = deviations(rate) - deviations(ANCHOR_RATE)
        return math.tanh(self.anchor + self.slope * beyond * (_HEAVY_TAIL if beyond > 0 else 1))


@dataclass(frozen=True)
class Calibration:
    tails: Mapping[str, Tail]
    tightened_by: float = 0.0
    """What `livefaces calibrate` found this site to need."""

    def threshold(self, max_false_accept: float, gallery_size: int) -> float:
        """The score to reach. A stranger is compared with every capture, so each gets its share of the promise."""
        rate = max_false_accept / max(gallery_size, SMALLEST_GALLERY)
        return min(max(tail.threshold(rate) for tail in self.tails.values()) + self.tightened_by, 0.999)

    def without(self, populations: Collection[str]) -> "Calibration":
        return Calibration({name: tail for name, tail in self.tails.items() if name not in populations})


def check_false_accept(rate: float) -> None:
    if not 1e-9 <= rate <= 0.5:
        raise UnusableInput(
            f"The false-accept rate is a share of strangers, above 0 and at most 0.5 (0.01 is 1 in 100), not {rate}."
        )


def shipped_calibration(model: str) -> Calibration:
    stored = json.loads((files("livefaces.calibration") / f"{model}.json").read_text())
    return Calibration({name: Tail(tail["anchor"], tail["slope"]) for name, tail in stored["populations"].items()})


def site_path(home: Path, model: str) -> Path:
    return home / f"calibration-{model}.json"


def load_calibration(home: Path, model: str) -> Calibration:
    """The shipped calibration, tightened by the site's own if there is one."""
    tails, path = shipped_calibration(model).tails, site_path(home, model)
    if not path.exists():
        return Calibration(tails)
    with reading("calibration", path, "`livefaces calibrate --reset` replaces it."):
        stored = json.loads(path.read_bytes())
        check_version("calibration", path, stored["version"], VERSION)
        if not 0 <= stored["tightened_by"] <= 2:
            raise ValueError("its threshold is out of range")
        return Calibration(tails, float(stored["tightened_by"]))


def save_site_calibration(home: Path, model: str, tightened_by: float) -> None:
    with replacing(site_path(home, model)) as file:
        file.write(json.dumps({"version": VERSION, "tightened_by": tightened_by}).encode())


def site_revision(home: Path, model: str) -> bytes:
    """A value that changes with the site's calibration."""
    path = site_path(home, model)
    return path.read_bytes() if path.exists() else b""
