"""The few things that a user chooses, and how long jobs report their progress."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from livefaces.storage.home import default_home

Item = TypeVar("Item")


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    """"sface", "builtin", "pixels" or "auto". None follows `LIVEFACES_MODEL`, and then "auto"."""
    attributes: str | Sequence[str] = "default"
    """Names, or "default", "all" or "none"."""
    max_false_accept: float = 0.01
    """The largest share of strangers' photos that may be given any name. Lower also names fewer enrolled people."""
    home: Path = field(default_factory=default_home)
    """Holds the gallery, taught attributes, site calibration and SFace. By default, `LIVEFACES_HOME`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "home", Path(self.home))


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], total: int, doing: str) -> Iterator[Item]: ...


def no_progress(items: Iterable[Item], total: int, doing: str) -> Iterator[Item]:
    return iter(items)
