"""Packs: data sets of aligned face crops, small enough to keep in memory.

`NAME.npz` holds the crops as AVIF sheets (`s000`, `s001`, ...) and their source files (`f`). The labels of
all the packs in a folder are in its `meta.npz`, row for row, as `NAME.id`, `NAME.soft` and `NAME.held`.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

LABEL_COLUMNS: dict[str, tuple[str, ...]] = {
    "expression": ("neutral", "happy", "surprised", "sad", "angry", "disgusted", "fearful"),
    "gender": ("female", "male"),
    "age": ("0-12", "13-19", "20-29", "30-44", "45-59", "60+"),
    "glasses": ("no", "yes"),
    "makeup": ("no", "yes"),
}
LABEL_COUNT = sum(map(len, LABEL_COLUMNS.values()))
PACK_SIDE = 80

_META = "meta"
_SHEET_COLUMNS = 32
_SHEET_CROPS = 1024
_AVIF_QUALITY = 80


class PackError(ValueError):
    """A pack is malformed, or a folder's packs cannot serve what was asked of them."""


@dataclass(frozen=True, eq=False)
class Pack:
    """One data set. A kind of label that it lacks is None.

    Attributes:
        crops_bgr: (n, 80, 80, 3). The networks' 64x64 crop with 8 more pixels on each side.
        files: The source of each crop.
        person: (n,). One numbering runs through all of a folder's packs; -1 keeps a crop out of identity
            training.
        soft_labels: (n, 19), in the order of `LABEL_COLUMNS`. An unlabelled attribute's columns are zero.
        held_out: (n,). True for the test split: of the attributes if the pack has any, otherwise of identity.
    """

    crops_bgr: NDArray[np.uint8]
    files: list[str]
    person: NDArray[np.int64] | None = None
    soft_labels: NDArray[np.float32] | None = None
    held_out: NDArray[np.bool_] | None = None

    def __post_init__(self) -> None:
        n = len(self.files)
        if n == 0:
            raise PackError("A pack needs at least one crop.")
        if self.crops_bgr.dtype != np.uint8:
            raise PackError(f"crops_bgr must be uint8, not {self.crops_bgr.dtype}.")
        for name, array, shape in (
            ("crops_bgr", self.crops_bgr, (n, PACK_SIDE, PACK_SIDE, 3)),
            ("person", self.person, (n,)),
            ("soft_labels", self.soft_labels, (n, LABEL_COUNT)),
            ("held_out", self.held_out, (n,)),
        ):
            if array is not None and array.shape != shape:
                raise PackError(f"{name} has shape {array.shape}, but {n} files need {shape}.")


def label_slice(attribute: str) -> slice:
    """The columns of `Pack.soft_labels` that belong to one key of `LABEL_COLUMNS`."""
    names = list(LABEL_COLUMNS)
    start = sum(len(LABEL_COLUMNS[name]) for name in names[: names.index(attribute)])
    return slice(start, start + len(LABEL_COLUMNS[attribute]))


def pack_names(folder: Path) -> list[str]:
    """The packs in a folder, sorted."""
    return sorted(path.stem for path in folder.glob("*.npz") if path.stem != _META)


def read_meta(folder: Path) -> dict[str, NDArray[Any]]:
    """Every label in a folder, by key such as `orl.id`, without decoding any crop."""
    path = folder / f"{_META}.npz"
    if not path.exists():
        return {}
    with np.load(path) as archive:
        return dict(archive)


def read_pack(folder: Path, name: str) -> Pack:
    """Decode a pack and attach its labels."""
    with np.load(folder / f"{name}.npz") as archive:
        files = [file.decode() for file in archive["f"]]
        sheets = [_decode_sheet(archive[key]) for key in sorted(archive) if key.startswith("s")]
    meta = read_meta(folder)
    held_out = meta.get(f"{name}.held")
    return Pack(
        crops_bgr=np.concatenate(sheets)[: len(files)],
        files=files,
        person=meta.get(f"{name}.id"),
        soft_labels=meta.get(f"{name}.soft"),
        held_out=None if held_out is None else held_out.astype(bool),
    )


def check_pack_name(name: str) -> None:
    """Refuse a name that would clash with meta.npz or its keys."""
    if name == _META or not name.replace("-", "_").replace("_", "").isalnum():
        raise PackError(f"{name!r} cannot name a pack: use letters, digits, - and _, and not {_META!r}.")


def write_pack(folder: Path, name: str, pack: Pack) -> None:
    """Write a pack and its labels, in place of any pack of that name. The crops' compression is lossy."""
    check_pack_name(name)
    meta = {key: value for key, value in read_meta(folder).items() if not key.startswith(f"{name}.")}
    for suffix, labels, dtype in (
        ("id", pack.person, np.int64),
        ("soft", pack.soft_labels, np.float32),
        ("held", pack.held_out, np.uint8),
    ):
        if labels is not None:
            meta[f"{name}.{suffix}"] = labels.astype(dtype)
    sheets = {
        f"s{number:03}": _encode_sheet(pack.crops_bgr[start : start + _SHEET_CROPS])
        for number, start in enumerate(range(0, len(pack.files), _SHEET_CROPS))
    }
    folder.mkdir(parents=True, exist_ok=True)
    _save(folder / f"{name}.npz", {"f": np.array([file.encode() for file in pack.files]), **sheets})
    _save(folder / f"{_META}.npz", meta)


def _save(path: Path, arrays: dict[str, NDArray[Any]]) -> None:
    # meta.npz holds every other pack's labels too, so an interrupted write must leave the old file whole.
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
    partial.replace(path)


def _decode_sheet(encoded: NDArray[np.uint8]) -> NDArray[np.uint8]:
    sheet = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    if sheet is None:
        raise PackError("OpenCV could not decode one of the pack's AVIF sheets.")
    cells = np.asarray(sheet, np.uint8).reshape(-1, PACK_SIDE, _SHEET_COLUMNS, PACK_SIDE, 3)
    return cells.swapaxes(1, 2).reshape(-1, PACK_SIDE, PACK_SIDE, 3)


def _encode_sheet(crops_bgr: NDArray[np.uint8]) -> NDArray[np.uint8]:
    whole_rows = np.pad(crops_bgr, [(0, -len(crops_bgr) % _SHEET_COLUMNS), (0, 0), (0, 0), (0, 0)])
    cells = whole_rows.reshape(-1, _SHEET_COLUMNS, PACK_SIDE, PACK_SIDE, 3)
    sheet = cells.swapaxes(1, 2).reshape(-1, _SHEET_COLUMNS * PACK_SIDE, 3)
    encoded, data = cv2.imencode(".avif", sheet, [cv2.IMWRITE_AVIF_QUALITY, _AVIF_QUALITY])
    if not encoded:
        raise PackError("OpenCV could not encode an AVIF sheet.")
    return np.asarray(data, np.uint8).ravel()
