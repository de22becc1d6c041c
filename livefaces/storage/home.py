"""The user's data folder, and files that only their owner can read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO, Any

import platformdirs

from livefaces.errors import Conflict, UnusableInput


def default_home() -> Path:
    return Path(os.environ.get("LIVEFACES_HOME") or platformdirs.user_data_dir("livefaces", False)).expanduser()


def private_folder(folder: Path) -> Path:
    """Creates the folder and any missing parents, owner-only."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise UnusableInput(f"{path} is a folder. Give the name of a file.")
    if path.is_file() and path.stat().st_size and not overwrite:
        raise Conflict(f"{path} already exists.", remedy="overwrite")


def unused_path(stem: str, suffix: str) -> Path:
    """A path in the current folder that nothing has yet, numbered if need be."""
    paths = (Path(f"{stem}-{number}{suffix}" if number > 1 else f"{stem}{suffix}") for number in count(1))
    return next(path for path in paths if not path.exists())


def open_private(path: Path, mode: str, **options: Any) -> IO[Any]:
    private_folder(path.parent)
    file = open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600), **options)  # noqa: SIM115
    if path.is_file():  # a file that was already there keeps its mode otherwise
        path.chmod(0o600)
    return file


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A private file that takes the place of `path` only once it is complete and on disk."""
    descriptor, partial = tempfile.mkstemp(dir=private_folder(path.parent), prefix=".", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
