"""Every form in which a caller may give a picture."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from livefaces.errors import UnusableInput
from livefaces.sources.photos import expand, read_photo

Picture = str | os.PathLike[str] | bytes | np.ndarray
"""A photo's path, the bytes of its file, or a height x width x 3 array of uint8 in BGR order."""
Pictures = Picture | Iterable[Picture]


def checked_picture(image: np.ndarray) -> np.ndarray:
    """The array, contiguous, if it is a BGR picture."""
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise UnusableInput("A picture must be a height x width x 3 array of uint8, in BGR order as OpenCV gives.")
    return np.ascontiguousarray(image)


def read_picture(picture: Picture) -> np.ndarray:
    """The upright picture as 8-bit BGR."""
    if isinstance(picture, str | os.PathLike):
        return read_photo(Path(picture))
    return read_photo(picture) if isinstance(picture, bytes) else checked_picture(picture)


def picture_name(picture: Picture) -> str:
    """A picture's path, or nothing for one in memory."""
    return os.fspath(picture) if isinstance(picture, str | os.PathLike) else ""


def list_pictures(pictures: Pictures) -> list[Picture]:
    """One or many pictures as a list, with each folder replaced by the photos in it."""
    if isinstance(pictures, str | os.PathLike):
        return list(expand([Path(pictures)]))
    if isinstance(pictures, bytes | bytearray | memoryview):
        return [bytes(pictures)]
    if isinstance(pictures, np.ndarray):
        is_stack = pictures.ndim == 4
        return [checked_picture(one) for one in pictures] if is_stack else [checked_picture(pictures)]
    if not isinstance(pictures, Iterable):
        raise UnusableInput(f"A picture is a path, bytes or a BGR array, not {type(pictures).__name__}.")
    return [picture for one in pictures for picture in list_pictures(one)]
