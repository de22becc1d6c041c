"""Segments: the stretches of a track that show one face. Each owns all the evidence about its face.

A track is not a person, since one face can take another's place. So whenever a track's face may have changed, a
glance with the small identity network decides whether it is still the segment's, an earlier one's, or someone new.
"""

from collections.abc import Sequence

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.reading import Readings
from livefaces.features.conditions import glance
from livefaces.identity.evidence import FEWEST_VIEWS, Evidence
from livefaces.identity.looks import SAME_FACE, SAME_PERSON, Looks
from livefaces.identity.matcher import Matcher
from livefaces.liveness.life import Life
from livefaces.liveness.travel import Travel
from livefaces.results import Status
from livefaces.vision.likeness import may_be_another
from livefaces.vision.tracker import Sighting

_GLANCE_EVERY_S = 0.5
_BEYOND_DOUBT = 0.75
"""After an abrupt change, a glance that is less alike than this also asks for an identity check."""
_CLEAR_BEYOND_DOUBT = 0.7
_RESUME_WITHIN_S = 5.0
_EARLIER_KEPT = 3


class Segment:
    """One face, for as long as there is no doubt that it is that face."""

    def __init__(self, attributes: Sequence[Attribute], since_s: float, expected: str | None = None) -> None:
        self.looks, self.evidence, self.readings = Looks(), Evidence(), Readings(attributes)
        self.life, self.travel = Life(), Travel()
        self.key, self.since_s = object(), since_s
        """The key stands for the segment where its evidence must not be kept alive."""
        self.expected = expected
        """The name that the track had just before. It shows only once this segment's own check bears it out."""
        self.seen_s = self.checked_s = float("-inf")

    @property
    def status(self) -> Status:
        if self.evidence.name is not None:
            return "known"
        return "unknown" if len(self.evidence) >= FEWEST_VIEWS else "checking"

    def may_show(self, glance: np.ndarray) -> bool:
        """Whether a glance may be of this face. A named one asks less of it, since a check must then confirm it."""
        return self.looks.shows_same_face(glance, SAME_PERSON if self.evidence.name else SAME_FACE)

    def watch_for_life(self, sighting: Sighting) -> None:
        """Looks for signs that this is no portrait, until it has shown life."""
        if not self.life.is_live:
            self.life.see(sighting)
            self.travel.see(sighting)


class Track:
    """A followed face with its present segment, and the last few, to one of which it may come back."""

    def __init__(self, sighting: Sighting, attributes: Sequence[Attribute]) -> None:
        self.sighting = self._glanced = sighting
        self._attributes, self._earlier = attributes, list[Segment]()
        self.segment = Segment(attributes, sighting.time_s)
        self.segment.looks.add(glance(sighting.face))
        self.segment.seen_s = sighting.time_s
        self.needs_confirming = False
        """Its name, if it has one, is withheld until a check has not contradicted it."""

    @property
    def has_just_glanced(self) -> bool:
        return self.sighting is self._glanced

    def see(self, sighting: Sighting) -> None:
        """Moves on to the next frame, and to another segment if the face is no longer this one's."""
        self.sighting = sighting
        is_due = sighting.time_s - self._glanced.time_s >= _GLANCE_EVERY_S
        # Against the last glance rather than the last frame, so that a fade to someone else is caught too.
        has_drifted = sighting.thumbnail is not self._glanced.thumbnail and may_be_another(
            sighting.thumbnail, self._glanced.thumbnail
        )
        if sighting.abrupt or is_due or has_drifted:
            self._glance()
        self.segment.seen_s = sighting.time_s

    def check(self, probe: np.ndarray, matcher: Matcher) -> None:
        """Adds a view to the segment's evidence, and judges it. A view that contradicts its name ends it."""
        self._glance()
        if name := self.segment.evidence.name:
            alone = matcher.check(probe)
            is_another = alone.name is not None and alone.name != name
            is_telling = (
                self.needs_confirming or self.segment.evidence.is_narrow or probe["clarity"] >= _CLEAR_BEYOND_DOUBT
            )
            is_refuted = is_telling and (alone.is_unlike or alone.nearest != name)
            if is_another or is_refuted:
                # The view may only have been blurred, so the face can come back to its segment.
                self._earlier = [] if is_another else [*self._earlier, self.segment][-_EARLIER_KEPT:]
                self.segment = Segment(self._attributes, self.sighting.time_s, None if is_another else name)
                self.segment.looks.add(glance(self.sighting.face))
        segment, now_s = self.segment, self.sighting.time_s
        segment.evidence.add(probe, now_s)
        segment.evidence.judge(matcher, segment.expected)
        segment.checked_s = segment.seen_s = now_s
        self.needs_confirming = False

    def gallery_changed(self, matcher: Matcher) -> None:
        for segment in (self.segment, *self._earlier):
            segment.evidence.judge_anew(matcher)

    def _glance(self) -> None:
        sighting, before = self.sighting, self.segment
        if sighting is self._glanced:
            return
        self._glanced, features = sighting, glance(sighting.face)
        recent = [one for one in self._earlier if sighting.time_s - one.seen_s <= _RESUME_WITHIN_S]
        # A named segment goes first: it is the face as it was before a hand or a blur came.
        alike = (one for one in (*recent, before) if one.may_show(features))
        segment = max(alike, key=lambda one: one.evidence.name is not None, default=None)
        if segment is None:
            segment = Segment(self._attributes, sighting.time_s, before.evidence.name or before.expected)
        else:
            is_steady = segment is before and not sighting.abrupt
            self.needs_confirming |= segment.looks.likeness(features) < (SAME_FACE if is_steady else _BEYOND_DOUBT)
        segment.looks.add(features)
        self._earlier = [one for one in (*recent, before) if one is not segment]
        self._earlier.sort(key=lambda one: (one.evidence.name is not None, one.seen_s))
        self._earlier, self.segment = self._earlier[-_EARLIER_KEPT:], segment
