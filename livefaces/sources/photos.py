"""Photos as people have them, and folders of them."""

import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from livefaces.errors import LivefacesError, NotFound, UnusableInput

MAX_PIXELS = 120_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF", "HEIF", "JPEG2000")

register_heif_opener()
PHOTO_SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in _FORMATS}


class NotAPhoto(UnusableInput):
    """The file is in no photo format, so it may be a video."""


def read_photo(photo: Path | str | bytes) -> np.ndarray:
    """The upright picture in a file, or in a file's bytes, as 8-bit BGR."""
    file, path = (io.BytesIO(photo), "The picture") if isinstance(photo, bytes) else (photo, photo)
    too_large = f"{path} has more than {MAX_PIXELS // 10**6} megapixels. Scale it down first."
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of its own size limit, and of metadata we do not use
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnusableInput(too_large)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith(("I", "F")):  # Pillow would clip deep greys rather than scale them
                grey = cv2.normalize(np.asarray(image, np.float32), np.empty(0), 255, 0, cv2.NORM_INF, cv2.CV_8U)
                return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
            rgb = image if image.mode == "RGB" else image.convert("RGB")
            return cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR)
    except LivefacesError:
        raise
    except Image.DecompressionBombError:
        raise UnusableInput(too_large) from None
    except UnidentifiedImageError:
        raise NotAPhoto(f"{path} is not a photo in a known format, such as JPEG, PNG, HEIC or WebP.") from None
    except FileNotFoundError:
        raise NotFound(f"{path} does not exist.") from None
    except Exception as error:  # decoders meet damaged files with errors of every type
        raise UnusableInput(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def photos_in(folder: Path) -> list[Path]:
    """The photos at any depth, in order, without hidden files and what file managers leave behind."""
    if not folder.is_dir():
        raise UnusableInput(f"{folder} is not a folder.")
    photos = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
            continue
        if entry.is_dir() and not (entry.is_symlink() and entry.resolve() in folder.resolve().joinpath("x").parents):
            photos += photos_in(entry)
        elif entry.suffix.lower() in PHOTO_SUFFIXES and entry.is_file():
            photos.append(entry)
    return photos


def photos_by_folder(folder: Path) -> dict[str, list[Path]]:
    """The photos of each name or label, given as FOLDER/Name/*.jpg or FOLDER/Name.jpg."""
    groups: dict[str, list[Path]] = {}
    for photo in expand([folder]):
        parts = photo.relative_to(folder).parts
        groups.setdefault(parts[0] if len(parts) > 1 else photo.stem, []).append(photo)
    return groups


def expand(paths: Iterable[Path]) -> list[Path]:
    """The given files, and the photos in the given folders."""
    photos = []
    for path in paths:
        if not path.exists():
            raise NotFound(f"{path} does not exist.")
        found = photos_in(path) if path.is_dir() else [path]
        if not found:
            raise UnusableInput(f"There are no photos in {path}.")
        photos += found
    return photos
