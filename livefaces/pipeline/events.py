"""What is announced of a visit, and its JSON form."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Kind = Literal["arrived", "named", "left"]


@dataclass(frozen=True)
class Event:
    """Someone arrived, got a name after arriving as a stranger, or left."""

    event: Kind
    visit: str
    """The same for all events of one visit. Ids sort by arrival."""
    camera: str
    at: str
    """The clock time in ISO 8601, with the local offset. For `left` it is when they were last seen."""
    time: float
    """The same moment in seconds since the source's first frame."""
    name: str | None
    live: bool | None
    seconds: float | None = None
    """For `left`: from first seen to last seen."""
    unclear: bool = False
    """The face has not been clear enough to judge, so it may be someone who is enrolled."""
    box: tuple[int, int, int, int] | None = None
    """Where the face was last seen: x, y, width and height. Recordings of earlier releases lack it."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON's types, with `seconds` and `unclear` only where they apply."""
        fields = vars(self) | {"box": self.box and list(self.box)}
        if self.seconds is None:
            del fields["seconds"]
        if not self.unclear:
            del fields["unclear"]
        return fields

    def to_json(self) -> str:
        """One line of ASCII."""
        return json.dumps(self.to_dict())

    def __str__(self) -> str:
        who = self.name or ("Someone not seen clearly" if self.unclear else "A stranger")
        if self.event == "named":
            return f"The unknown visitor is {who}."
        return f"{who} arrived." if self.event == "arrived" else f"{who} left after {self.seconds:.0f} s."


def clock_time(wall_time: float) -> str:
    """Seconds since 1970 as ISO 8601 in the local zone."""
    return datetime.fromtimestamp(wall_time).astimezone().isoformat(timespec="milliseconds")
