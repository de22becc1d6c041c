"""Whether two sets of photos show one person, and why."""

from dataclasses import dataclass

import numpy as np

from livefaces.attributes.library import choose_attributes
from livefaces.attributes.reading import Readings
from livefaces.errors import LivefacesError, UnusableInput
from livefaces.explanation import Explanation
from livefaces.identity.choosing import choose_face, usable_flaws
from livefaces.identity.index import GalleryIndex
from livefaces.identity.matcher import Check
from livefaces.results import Detailed
from livefaces.sources.pictures import Pictures, list_pictures, read_picture
from livefaces.vision import crops
from livefaces.vision.captures import as_capture, as_views
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces

_BARE, _SHOWN_WIDTH = "The bare photo", 240


@dataclass(frozen=True, eq=False)
class _Comparison:
    index: GalleryIndex
    check: Check
    bare: list[Face]
    other: Face

    def readings(self) -> Readings:
        settings = self.index.settings
        readings = Readings(choose_attributes(settings.attributes, settings.home, self.index.model.on_pixels))
        readings.read(self.other, 0)
        return readings


@dataclass(frozen=True)
class Verification(Detailed[_Comparison]):
    """Whether two sets of photos show one person."""

    same: bool
    score: float
    threshold: float
    model: str

    @property
    def explanation(self) -> Explanation:
        """The numbers behind the verdict on the least alike photo, with that photo's attributes."""
        return Explanation.of(self._source().check, self._source().readings().latest)

    def draw(self) -> np.ndarray:
        """The two faces beside the panel that says why, in BGR."""
        from livefaces.drawing.sheet import pair_sheet
        from livefaces.drawing.why import WhyPanel

        found, readings = self._source(), self._source().readings()
        why, title = Explanation.of(found.check, readings.latest), "Same person" if self.same else "Not the same"
        panel = WhyPanel(found.index.model, lambda place: crops.network_crop(found.bare[place]))
        drawn = panel.draw(title, found.other, why, readings.results)
        faces = found.bare[why.neighbours[0].capture or 0], found.other
        return np.hstack([pair_sheet([face.image_bgr for face in faces], len(drawn)), drawn])


def verify_pictures(index: GalleryIndex, bare: Pictures, other: Pictures) -> Verification:
    """Compares photos with a gallery of one person, and reports the least alike."""
    enrolled = [as_views(as_capture("bare", [face])) for face in _only_faces(bare, "first", must_be_usable=True)]
    matcher = index.matcher_of([_BARE] * len(enrolled), np.array([index.model.template(one) for one in enrolled]))
    matcher.capture_ids = range(len(enrolled))
    faces = _only_faces(other, "second", must_be_usable=False)
    check, face = min(((matcher.check(index.model.probe(one)), one) for one in faces), key=lambda pair: pair[0].margin)
    found = _Comparison(index, check, [views[0] for views in enrolled], crops.portrait(face, _SHOWN_WIDTH))
    return Verification(check.name is not None, check.score, round(check.threshold, 3), index.model.name)._attach(found)


def _only_faces(pictures: Pictures, which: str, must_be_usable: bool) -> list[Face]:
    faces = []
    for image_bgr in map(read_picture, list_pictures(pictures)):
        try:
            faces.append(choose_face(find_faces(image_bgr)))
            if must_be_usable:
                usable_flaws(faces[-1])
        except LivefacesError as error:
            advice = " Crop it to one." if error.remedy == "face" else ""
            raise UnusableInput(f"In the {which} photo: {error}{advice}") from None
    if not faces:
        raise UnusableInput(f"There is no {which} photo.")
    return faces
