"""Running a video file again: its new visits replace the old ones, but for those that someone has corrected."""

from livefaces.identity.visit_pictures import from_stored
from livefaces.pipeline.visit import Visit, redated_id
from livefaces.sources.timing import VideoTiming
from livefaces.storage.history import History
from livefaces.storage.videos import VideoVisit, move_visits, visits_in_video
from livefaces.tracking.same_person import Context, is_same_person

_SAME_MOMENT_S = 1.0


class Rerun:
    """One run of a file into the history. It changes nothing until `finish`."""

    def __init__(self, history: History, timing: VideoTiming) -> None:
        self._history, self.timing = history, timing
        earlier = visits_in_video(history.database, timing.fingerprint)
        self._outdated = {one.visit: one for one in earlier if not one.is_corrected}
        self._corrected = [one for one in earlier if one.is_corrected]
        self._embeddings = history.embeddings([one.visit for one in self._corrected])
        self._unmatched, self._is_stored = list(self._corrected), dict[str, bool]()
        self.reached_s = float("-inf")
        """How far the run has come. If it stops early, the old visits after that stay."""

    def stores(self, visit: Visit) -> bool:
        """Whether a new visit is stored. One that repeats a corrected visit is not."""
        if visit.id not in self._is_stored:
            if repeated := next((one for one in self._unmatched if self._repeats(visit, one)), None):
                self._unmatched.remove(repeated)
            self._is_stored[visit.id] = not repeated and all(one.visit != visit.id for one in self._corrected)
        return self._is_stored[visit.id]

    def finish(self) -> None:
        """Deletes the visits that have been replaced, and moves the corrected ones to this run's time."""
        passed = (id_ for id_, one in self._outdated.items() if one.starts_s <= self.reached_s)
        if replaced := [id_ for id_ in passed if not self._is_stored.get(id_)]:
            self._history.remove(replaced)
        arrivals = (
            (one, self.timing.starts_at + one.starts_s) for one in self._corrected if one.starts_s <= self.reached_s
        )
        if moves := {one.visit: (redated_id(one.visit, at), at - one.arrived) for one, at in arrivals}:
            move_visits(self._history.database, moves)

    def _repeats(self, visit: Visit, earlier: VideoVisit) -> bool:
        if visit.first_s > earlier.ends_s + _SAME_MOMENT_S or visit.last_s < earlier.starts_s - _SAME_MOMENT_S:
            return False
        stored = from_stored(self._embeddings.get(earlier.visit, b""))
        is_alike = stored is not None and is_same_person(visit.latest.embedding, stored, Context.ANYWHERE)
        return is_alike or visit.id == earlier.visit
