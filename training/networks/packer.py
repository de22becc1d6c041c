"""Turns a plain folder of photos into a pack, with the product's own detection and alignment."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livefaces.errors import LivefacesError
from livefaces.sources.photos import photos_by_folder, read_photo
from livefaces.vision.crops import pack_crop
from livefaces.vision.finder import find_subject
from training.packs import (
    LABEL_COLUMNS,
    LABEL_COUNT,
    Pack,
    PackError,
    check_pack_name,
    label_slice,
    read_meta,
    write_pack,
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Photo:
    file: str
    person: str | None
    label_column: int | None


def pack_folder(
    photos: Path,
    packs: Path,
    name: str,
    *,
    attribute: str | None = None,
    held_out_share: float = 0.1,
    seed: int = 0,
) -> Pack:
    """Write the pack `name` into the folder `packs`. Unreadable and faceless photos are logged and left out.

    Args:
        photos: Holds PERSON/photo; or, with `attribute`, LABEL/photo or LABEL/PERSON/photo.
        attribute: A key of `LABEL_COLUMNS`, whose labels are the names of the folders.
        held_out_share: The share of people to keep for scoring. A photo of nobody named counts as a person.
    """
    check_pack_name(name)
    listed = list(_list_people(photos) if attribute is None else _list_labels(photos, attribute))
    found = [(photo, crop) for photo in listed if (crop := _crop(photos / photo.file)) is not None]
    if not found:
        raise PackError(f"No face was found in {photos}.")
    kept, crops = zip(*found, strict=True)

    people, person = np.unique([photo.person or photo.file for photo in kept], return_inverse=True)
    held_people = np.random.default_rng(seed).permutation(len(people)) < round(held_out_share * len(people))
    columns = [photo.label_column for photo in kept]
    pack = Pack(
        crops_bgr=np.stack(crops),
        files=[photo.file for photo in kept],
        person=person + _first_unused_person(packs, name) if any(photo.person for photo in kept) else None,
        soft_labels=None if attribute is None else np.eye(LABEL_COUNT, dtype=np.float32)[np.array(columns)],
        held_out=held_people[person],
    )
    write_pack(packs, name, pack)
    logger.info("Packed %d of %d photos; %d are held out.", len(kept), len(listed), held_people[person].sum())
    return pack


def _list_people(folder: Path) -> Iterator[_Photo]:
    for person, paths in photos_by_folder(folder).items():
        for path in paths:
            yield _Photo(path.relative_to(folder).as_posix(), person, label_column=None)


def _list_labels(folder: Path, attribute: str) -> Iterator[_Photo]:
    if attribute not in LABEL_COLUMNS:
        raise PackError(f"{attribute!r} is not an attribute. Choose from: {', '.join(LABEL_COLUMNS)}.")
    labels = LABEL_COLUMNS[attribute]
    for label, paths in photos_by_folder(folder).items():
        if label not in labels:
            raise PackError(f"{label!r} is not a label of {attribute}. Name the folders: {', '.join(labels)}.")
        column = label_slice(attribute).start + labels.index(label)
        for path in paths:
            file = path.relative_to(folder)
            yield _Photo(file.as_posix(), file.parts[1] if len(file.parts) > 2 else None, column)


def _crop(path: Path) -> np.ndarray | None:
    try:
        image_bgr = read_photo(path)
    except LivefacesError as error:
        logger.warning("Left out: %s", error)
        return None
    face = find_subject(image_bgr)
    if face is None:
        logger.warning("Left out: %s shows no face.", path)
        return None
    return pack_crop(face)


def _first_unused_person(packs: Path, name: str) -> int:
    """One numbering runs through a folder's packs, so new people are numbered after the other packs'."""
    others = [ids for key, ids in read_meta(packs).items() if key.endswith(".id") and key != f"{name}.id"]
    return 1 + max((int(ids.max()) for ids in others), default=-1)
