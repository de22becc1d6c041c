"""Homes made of plain bytes, for tests of the store that need no face."""

import time
from random import Random

from livefaces import Gallery
from livefaces.storage.gallery import Capture, TemplateKind
from livefaces.storage.history import History, StoredPicture, VisitReport

KIND = TemplateKind("test", "1")


def noise(seed, size=6000):
    return Random(seed).randbytes(size)


def enrol(home, name, seed):
    Gallery(home).add([(Capture(name, noise(seed), b""), b"t")], KIND)


def add_visit(home, number, name=None, size=6000):
    """Returns its id, which is also the seed of its picture."""
    id_, now = f"VISIT{number:021}", time.time()
    person, picture = Gallery(home).directory().ids.get(name), StoredPicture(noise(id_, size), b"", b"")
    History(home).store([VisitReport(id_, "door", person, now - 5, now, pictures=[picture])])
    return id_


def stored_bytes(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def is_left(seed, stored):
    """By several pieces, since a page of the file may end in any one."""
    return any(noise(seed)[start : start + 32] in stored for start in range(0, 5900, 500))
