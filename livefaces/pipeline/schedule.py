"""Which faces get an identity check or a reading of their attributes in a frame."""

from collections.abc import Sequence

from livefaces.features.conditions import clarity
from livefaces.identity.evidence import POOL_SIZE
from livefaces.pipeline.segment import Track

_CHECKING_SHARE = 0.6
"""Of the time since the last frame, the share that identity checks may take."""
MOST_CHECKING_MS = 40
"""However long that was. Otherwise a slow frame would earn more checks, and make the next one slower."""
_READINGS_A_FRAME = 3
_READ_EVERY_S = 0.12

# How long the next check waits.
_WHILE_POOLING_S = 0.095
_UNSETTLED_S = 0.3
_SETTLED_S = 1.5
_CLEARLY_CLEARER = 0.03
"""An unknown face with a full pool is checked sooner than a settled one only for a view that is this much clearer."""


def check_budget(since_last_frame_s: float, cost_ms: float) -> int:
    """How many identity checks a frame may spend."""
    return max(1, int(min(1000 * since_last_frame_s * _CHECKING_SHARE, MOST_CHECKING_MS) / cost_ms))


def due_for_check(tracks: Sequence[Track], budget: int) -> list[Track]:
    """The faces to check in this frame: the undecided first, and then the longest waiting."""
    due = [track for track in tracks if _is_due(track)]
    return sorted(due, key=lambda track: (not _is_undecided(track), track.segment.checked_s))[:budget]


def due_for_reading(tracks: Sequence[Track]) -> list[Track]:
    """The faces whose attributes to read in this frame. A new face is always among them."""
    # A face that has not changed since its last reading would only give the same one again.
    due = [
        track
        for track in tracks
        if track.sighting.time_s - track.segment.readings.read_s >= _READ_EVERY_S
        and track.sighting.located_s > track.segment.readings.read_s
    ]
    due.sort(key=lambda track: track.segment.readings.read_s)
    return due[:_READINGS_A_FRAME] + [track for track in due[_READINGS_A_FRAME:] if not track.segment.readings.results]


def _is_undecided(track: Track) -> bool:
    return track.segment.status == "checking" or (track.needs_confirming and track.segment.status == "known")


def _is_due(track: Track) -> bool:
    if _is_undecided(track):
        return True
    segment, now_s = track.segment, track.sighting.time_s
    waited_s = now_s - segment.checked_s
    if segment.status == "known" and not segment.evidence.is_narrow:
        return waited_s >= _SETTLED_S
    if len(segment.evidence) < POOL_SIZE:
        return waited_s >= _WHILE_POOLING_S
    if segment.status == "known":
        return waited_s >= _UNSETTLED_S
    if waited_s < _UNSETTLED_S or not track.has_just_glanced:
        return False
    handicap = 0.0 if waited_s >= _SETTLED_S else _CLEARLY_CLEARER
    return segment.evidence.would_take(clarity(track.sighting.face) - handicap, now_s)
