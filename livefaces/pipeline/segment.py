"""A stretch of a track that shows one face, with all the evidence about that face."""

from collections.abc import Sequence

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.reading import Readings
from livefaces.identity.matcher import Matcher
from livefaces.identity.votes import Votes
from livefaces.vision.tracker import Sighting


class Segment:
    def __init__(self, sighting: Sighting, attributes: Sequence[Attribute]) -> None:
        self.sighting = sighting
        self.votes, self.readings = Votes(), Readings(attributes)
        self.checked: Sighting | None = None
        """The sighting of the latest check."""

    def see(self, sighting: Sighting) -> None:
        """Moves on to the next frame. After an abrupt change the evidence waits for a check to confirm it."""
        self.sighting = sighting
        if sighting.abrupt:
            self.votes.is_withheld = True
            self.readings.doubt()

    def check(self, probe: np.ndarray, matcher: Matcher) -> None:
        """Compares the face with the gallery, and counts the outcome."""
        self.votes.add(matcher.check(probe))
        self.checked = self.sighting

    def gallery_changed(self, matcher: Matcher) -> None:
        """A name stands only if it is still in the gallery, and is confirmed."""
        if self.votes.name in matcher.people:
            self.votes.is_withheld = True
        else:
            self.votes, self.checked = Votes(), None
