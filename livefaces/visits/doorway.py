"""From the faces in each frame to visits and their events. It reads no clock, so a replay repeats them.

Every segment starts a visit of its own, which is not announced until it has a name or its verdict is firm. At that
moment it is first offered to the open visits, one of which it may only be continuing.
"""

from collections.abc import Iterator

from livefaces.pipeline.glimpse import Glimpse
from livefaces.pipeline.pipeline import Analysis
from livefaces.sources.frame import Frame
from livefaces.visits.events import Event, Kind, clock_time
from livefaces.visits.visit import Visit, visit_id

LONGEST_WAIT_S = 3.0
_FIRM_AFTER_S = 1.2
"""For a clear face that is nothing like anyone enrolled. A near miss gets the longest wait."""
_SHORTEST_STAY_S, _SHORTEST_FAINT_STAY_S = 0.25, 0.55
"""An unnamed face that is gone sooner was probably none."""
_NO_CLOCK = 86_400.0


class Doorway:
    """The open visits before one camera."""

    def __init__(self, leave_after_s: float, keeps_pictures: bool = False) -> None:
        self._leave_after_s, self._keeps_pictures = leave_after_s, keeps_pictures
        self._visits: list[Visit] = []
        self._ended: list[Visit] = []
        self._time_s = 0.0

    @property
    def present(self) -> list[Visit]:
        """Those who have been announced, and have not left."""
        return [visit for visit in self._visits if visit.is_announced]

    def take_ended(self) -> list[Visit]:
        """Where pictures are kept: the visits that have ended since this was last asked."""
        ended, self._ended = self._ended, []
        return ended

    def see(self, analysis: Analysis) -> list[Event]:
        """The events that one more frame brings."""
        frame = analysis.frame
        events = self.close() if frame.time_s < self._time_s else self.wait_until(frame.time_s)
        self._time_s = frame.time_s
        in_view = [(self._visit_of(one, frame), one) for one in analysis.glimpses if one.is_visitor]
        for visit, glimpse in in_view:
            visit.see(glimpse, frame.time_s)
            visit.seen_with.update(other for other, _ in in_view if other is not visit)
        for visit, glimpse in in_view:
            if glimpse.name and not visit.name:
                visit.name = glimpse.name
                events += [self._event("named", visit, frame.time_s)] if visit.is_announced else []
            is_firm = visit.stranger_since_s is not None and frame.time_s - visit.stranger_since_s >= _FIRM_AFTER_S
            if not visit.is_announced and (visit.name or is_firm):
                events += self._settle(visit, frame.time_s)
        return events

    def wait_until(self, time_s: float) -> list[Event]:
        """The events that come of time passing, as when a camera is down. They bear the time when they fell due."""
        events: list[Event] = []
        for visit in [visit for visit in self._visits if not visit.is_announced]:
            if time_s > (due_s := min(visit.first_s + LONGEST_WAIT_S, visit.last_s + self._leave_after_s)):
                events += self._settle(visit, max(due_s, visit.last_s))
        for visit in self.present:
            if time_s > visit.last_s + self._leave_after_s and not self._may_be_back(visit):
                events.append(self._end(visit))
        return events

    def close(self) -> list[Event]:
        """Ends every visit, as the source has ended."""
        waiting = [visit for visit in self._visits if not visit.is_announced]
        events = [event for visit in waiting for event in self._settle(visit, visit.last_s)]
        return events + [self._end(visit) for visit in self.present]

    def _visit_of(self, glimpse: Glimpse, frame: Frame) -> Visit:
        visit = next((visit for visit in self._visits if visit.holds(glimpse.segment)), None)
        if (
            visit
            and glimpse.name
            and glimpse.name != visit.name
            and (visit.name or not visit.has_only(glimpse.segment))
        ):
            visit.release(glimpse.segment)  # it joined by its looks alone, and a name asks for more
            visit = None
        if visit is None:
            first_s, wall_at_zero = max(glimpse.since_s, frame.time_s - LONGEST_WAIT_S), _wall_at_zero(frame)
            camera = frame.camera or frame.source
            id_ = visit_id(wall_at_zero + first_s, camera, glimpse.track)
            self._visits.append(visit := Visit(id_, camera, first_s, wall_at_zero, self._keeps_pictures))
        visit.wall_at_zero = _wall_at_zero(frame)  # the clock may have been set, or the machine asleep
        return visit

    def _settle(self, new: Visit, time_s: float) -> Iterator[Event]:
        """Joins a waiting visit to the one that it continues, or else announces it."""
        others = [visit for visit in self._visits if visit is not new and (visit.is_announced or not new.name)]
        host = max(others, key=lambda visit: (visit.kinship(new), visit.is_announced), default=None)
        if host and host.kinship(new) >= 0:
            host.absorb(new)
            self._forget(new)
            if not host.is_announced:
                host.first_s = min(host.first_s, new.first_s)
            elif new.name and not host.name:
                host.name = new.name
                yield self._event("named", host, time_s)
        elif new.name or new.seen_for_s >= (_SHORTEST_FAINT_STAY_S if new.is_faint else _SHORTEST_STAY_S):
            new.is_announced = True
            yield self._event("arrived", new, time_s)
        else:
            self._forget(new)

    def _may_be_back(self, visit: Visit) -> bool:
        return any(not other.is_announced and visit.kinship(other) >= 0 for other in self._visits)

    def _end(self, visit: Visit) -> Event:
        self._forget(visit)
        if self._keeps_pictures:
            self._ended.append(visit)
        return self._event("left", visit, visit.last_s)

    def _forget(self, visit: Visit) -> None:
        self._visits.remove(visit)
        for other in self._visits:
            other.seen_with.discard(visit)

    def _event(self, kind: Kind, visit: Visit, time_s: float) -> Event:
        at = clock_time(visit.wall_at_zero + time_s)
        seconds = round(visit.last_s - visit.first_s, 2) if kind == "left" else None
        live = visit.is_live or None
        return Event(kind, visit.id, visit.camera, at, round(time_s, 3), visit.name, live, seconds, visit.is_unclear)


def _wall_at_zero(frame: Frame) -> float:
    """The clock time of the source's start. A generated clip has none, and counts from a day after 1970."""
    return _NO_CLOCK if frame.wall_time is None else frame.wall_time - frame.time_s
