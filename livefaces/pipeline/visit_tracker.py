"""From the faces in each frame to visits and their events. It reads no clock, so a replay repeats them.

Every track starts a visit of its own. That visit is judged as soon as it has a name, or else when its face has stopped
coming nearer, because the person stands or has gone. It then continues an open visit if it can, or is announced.
"""

from collections.abc import Iterator, Sequence

from livefaces.pipeline.events import Event, Kind, clock_time
from livefaces.pipeline.visit import Visit, visit_id
from livefaces.sources.frame import Frame
from livefaces.storage.people import Directory
from livefaces.tracking.observation import Observation
from livefaces.vision.face import Face

STRANGER_WAIT_S, UNCLEAR_WAIT_S = 1.5, 2.8
_SHORTEST_STAY_S = 0.25
"""An unnamed face that is gone sooner was probably none."""
_LONGEST_FRAME_S = 0.5
_NO_CLOCK = 86_400.0


class VisitTracker:
    """The open visits before one camera."""

    def __init__(self, leave_after_s: float, keeps_pictures: bool = False) -> None:
        self._leave_after_s, self._keeps_pictures = leave_after_s, keeps_pictures
        self._visits: list[Visit] = []
        self._ended: list[Visit] = []
        self._time_s, self._directory = 0.0, Directory.of(())

    @property
    def present(self) -> list[Visit]:
        """Those who have been announced, and have not left."""
        return [visit for visit in self._visits if visit.is_announced]

    def pictures_of(self, visit_id: str) -> list[Face]:
        """The best pictures of a visit that is open or has just ended."""
        return next((visit.pictures() for visit in self._visits + self._ended if visit.id == visit_id), [])

    def take_ended(self) -> list[Visit]:
        """Where pictures are kept: the visits that have ended since this was last asked."""
        ended, self._ended = self._ended, []
        return ended

    def follow(self, directory: Directory | None) -> list[Event]:
        """Brings the open visits in line with the gallery, unless that cannot be read."""
        if directory is None or directory is self._directory:
            return []
        self._directory, unnamed = directory, [visit for visit in self.present if not visit.name]
        for visit in self._visits:
            visit.follow(directory)
        return [self._event("named", visit, self._time_s) for visit in unnamed if visit.name]

    def see(self, frame: Frame, observations: Sequence[Observation], directory: Directory | None) -> list[Event]:
        """The events that one more frame brings."""
        events = self.follow(directory)
        events += self.close() if frame.time_s < self._time_s else self.wait_until(frame.time_s)
        frame_s, self._time_s = min(max(frame.time_s - self._time_s, 0), _LONGEST_FRAME_S), frame.time_s
        in_view = [(self._visit_of(one, frame), one) for one in observations]
        for visit, observation in in_view:
            visit.see(observation, self.person_called(observation.match), frame.time_s, frame_s)
            visit.seen_with.update(other for other, _ in in_view if other is not visit)
        for visit in self._waiting():
            # A hand or a blur can hide a face for a moment, and leave a poor track that ends where the face comes back.
            if (
                visit.is_unclear
                and visit.last_s < frame.time_s
                and any(one.was_covered_by(visit) for one, _ in in_view)
            ):
                self._forget(visit)
        for visit, observation in in_view:
            if observation.is_visitor and self._name(visit, observation.name):
                events += [self._event("named", visit, frame.time_s)] if visit.is_announced else []
                events += [] if visit.is_announced else self._judge(visit, frame.time_s)
        return events

    def wait_until(self, time_s: float) -> list[Event]:
        """The events that come of time passing, as when a camera is down. They bear the time when they fell due."""
        events: list[Event] = []
        for visit in self._waiting():
            wait_s = UNCLEAR_WAIT_S if visit.is_unclear else STRANGER_WAIT_S
            if time_s > (due_s := min(visit.approached_s + wait_s, visit.last_s + self._leave_after_s)):
                events += self._judge(visit, max(due_s, visit.last_s))
        for visit in self.present:
            if time_s > visit.last_s + self._leave_after_s and not self._may_be_back(visit):
                events.append(self._end(visit))
        return events

    def close(self) -> list[Event]:
        """Ends every visit, as the source has ended."""
        for visit in self._waiting():  # a face that is gone after one frame has moved, but this one has not gone
            visit.is_visitor &= visit.first_s < self._time_s
        events = [event for visit in self._waiting() for event in self._judge(visit, visit.last_s)]
        return events + [self._end(visit) for visit in self.present]

    def _waiting(self) -> list[Visit]:
        return [visit for visit in self._visits if not visit.is_announced]

    def person_called(self, name: str | None) -> int | None:
        """The id that a name had in the latest frame."""
        return None if name is None else self._directory.ids.get(name)

    def _name(self, visit: Visit, name: str | None) -> bool:
        """Gives a name to a visit that has none, and says whether it did."""
        if visit.name or visit.is_corrected or (person := self.person_called(name)) is None:
            return False
        visit.person, visit.name = person, name
        return True

    def _visit_of(self, observation: Observation, frame: Frame) -> Visit:
        visit = next((visit for visit in self._visits if observation.track in visit.tracks), None)
        is_another = (
            visit and not visit.is_corrected and self.person_called(observation.name) not in (None, visit.person)
        )
        if visit and is_another and (visit.name or len(visit.tracks) > 1):
            del visit.tracks[observation.track]  # it joined by its embedding alone, and a name asks for more
            visit = None
        if visit is None:
            wall_at_zero, camera = _wall_at_zero(frame), frame.camera or frame.source
            id_ = visit_id(wall_at_zero + frame.time_s, camera, observation.track)
            self._visits.append(
                visit := Visit(id_, camera, observation, frame.time_s, wall_at_zero, self._keeps_pictures)
            )
        return visit

    def _judge(self, new: Visit, time_s: float) -> Iterator[Event]:
        """Joins a waiting visit to the one that it continues, announces it, or drops it."""
        if not new.is_visitor:
            self._forget(new)
            return
        self._name(new, new.latest.match)
        others = [visit for visit in self._visits if visit is not new and (visit.is_announced or not new.name)]
        host = max(others, key=lambda visit: (visit.merge_score(new), visit.is_announced), default=None)
        if host and host.merge_score(new) >= 0:
            host.absorb(new)
            self._forget(new)
            if self._name(host, new.name):
                yield self._event("named", host, time_s)
        elif new.name or (new.seen_for_s >= _SHORTEST_STAY_S and (new.last_s > new.first_s or not new.is_unclear)):
            new.is_announced = True
            yield self._event("arrived", new, time_s)
        else:
            self._forget(new)

    def _may_be_back(self, visit: Visit) -> bool:
        return any(other.is_visitor and visit.merge_score(other) >= 0 for other in self._waiting())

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
        return Event(
            kind,
            visit.id,
            visit.camera,
            at=clock_time(visit.wall_at_zero + time_s),
            time=round(time_s, 3),
            name=visit.name,
            live=visit.is_live or None,
            seconds=round(visit.last_s - visit.first_s, 2) if kind == "left" else None,
            unclear=visit.is_unclear,
            box=visit.latest.box,
        )


def _wall_at_zero(frame: Frame) -> float:
    """The clock time of the source's start. A generated clip has none, and counts from a day after 1970."""
    return _NO_CLOCK if frame.wall_time is None else frame.wall_time - frame.time_s
