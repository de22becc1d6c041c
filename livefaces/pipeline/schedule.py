"""Which faces get an identity check or a reading of their attributes in a frame."""

from collections.abc import Sequence

from livefaces.identity.votes import CLEAR_MARGIN
from livefaces.pipeline.segment import Segment
from livefaces.vision.likeness import has_changed

CHECK_EVERY_S = 0.03
"""A frame may spend one identity check on each such span of video since the last, so that none is slow."""
_READINGS_PER_CHECK = 3
_READ_EVERY_S = 0.12
_UNDECIDED_HEAD_START_S = 0.5
"""Undecided faces go first, but a face that stays undecided must not starve the others."""

# How long the next check may wait.
_AFTER_A_REJECTION_S = 0.06  # the very next frame would only fail for the same cause
_IN_DOUBT_S = 0.25
_LOOKS_CHANGED_S = 0.33
_NAMED_S, _BARELY_NAMED_S = 1.5, 0.75
_UNKNOWN_S, _BARELY_UNKNOWN_S = 1.0, 0.4
_PER_REJECTION_S = 0.08  # a face often arrives blurred or turned, so the first verdicts of unknown are soon reviewed


def check_budget(since_last_frame_s: float) -> int:
    """How many identity checks a frame may spend."""
    return max(1, int(since_last_frame_s / CHECK_EVERY_S))


def due_for_check(segments: Sequence[Segment], budget: int) -> list[Segment]:
    """The faces to check in this frame, the longest waiting first."""

    def checked_s(segment: Segment) -> float:
        if segment.checked is None:
            return float("-inf")
        is_undecided = segment.votes.status == "checking"
        return segment.checked.time_s - (_UNDECIDED_HEAD_START_S if is_undecided else 0)

    return sorted(filter(_is_due, segments), key=checked_s)[:budget]


def due_for_reading(segments: Sequence[Segment], budget: int) -> list[Segment]:
    """The faces whose attributes to read in this frame. A new face is always among them."""
    # A face that has not changed since its last reading would only give the same one again.
    due = [
        segment
        for segment in segments
        if segment.sighting.time_s - segment.readings.read_s >= _READ_EVERY_S
        and segment.sighting.located_s > segment.readings.read_s
    ]
    due.sort(key=lambda segment: segment.readings.read_s)
    allowed = budget * _READINGS_PER_CHECK
    return due[:allowed] + [segment for segment in due[allowed:] if not segment.readings.results]


def _is_due(segment: Segment) -> bool:
    votes, now, checked = segment.votes, segment.sighting, segment.checked
    if checked is None or votes.latest is None:
        return True
    margin = votes.latest.margin
    if votes.status == "checking" or (votes.status == "unknown" and margin >= 0):
        wait_s = _AFTER_A_REJECTION_S if votes.rejections_in_a_row else 0.0
    elif votes.is_withheld or (votes.status == "known" and now.crowded):
        wait_s = _IN_DOUBT_S
    else:
        if has_changed(now.thumbnail, checked.thumbnail):
            wait_s = _LOOKS_CHANGED_S
        elif votes.status == "known":
            wait_s = _NAMED_S if margin >= 0 else _BARELY_NAMED_S
        else:
            wait_s = _BARELY_UNKNOWN_S if margin > -CLEAR_MARGIN else _UNKNOWN_S
        if votes.status == "unknown":
            wait_s = min(wait_s, _PER_REJECTION_S * votes.rejections_in_a_row)
    return now.time_s - checked.time_s >= wait_s
