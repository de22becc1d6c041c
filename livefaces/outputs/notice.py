"""What a receiver is told of an event."""

from collections.abc import Callable
from dataclasses import dataclass, field

from livefaces.pipeline.events import Event


@dataclass(frozen=True)
class Notice:
    event: Event
    picture: bytes | None = field(default=None, repr=False)
    """With an arrival, the visitor's best picture as a JPEG, if any receiver has asked for pictures."""


CurrentNotice = Callable[[], Notice]
"""A notice that waits in a queue. It is called at delivery, so that it follows a rename or a removal meanwhile."""
