"""The gallery as one feature model sees it, with templates rebuilt where they are missing."""

from itertools import islice

import numpy as np

from livefaces.features.models import FeatureModel
from livefaces.features.table import load_model
from livefaces.identity.calibration import check_false_accept, load_calibration, site_revision
from livefaces.identity.matcher import Matcher
from livefaces.identity.scorer import shipped_scorer
from livefaces.parallel import in_parallel
from livefaces.settings import Progress, Settings, no_progress
from livefaces.storage.formats import reading
from livefaces.storage.gallery import Gallery, TemplateKind
from livefaces.vision.captures import as_face
from livefaces.vision.face import Face

_STORED_AT_ONCE = 64


class Roster:
    """Reads the gallery and the calibration into matchers. It holds no state that changes."""

    def __init__(self, settings: Settings, progress: Progress = no_progress, model: FeatureModel | None = None) -> None:
        check_false_accept(settings.max_false_accept)
        self.settings, self.progress = settings, progress
        self.gallery = Gallery(settings.home)
        self.model = model or load_model(settings.model, settings.home)
        self.kind = TemplateKind(self.model.name, self.model.revision)

    def revision(self) -> tuple[int, bytes]:
        """A value that changes whenever `matcher` would."""
        return self.gallery.revision(), site_revision(self.settings.home, self.model.name)

    def face(self, capture_id: int) -> Face | None:
        """A capture's face, or None if it has just been removed."""
        capture = self.gallery.capture(capture_id)
        with reading("gallery", self.gallery.path):
            return as_face(capture) if capture else None

    def templates(self) -> tuple[list[int], list[str], np.ndarray]:
        """Each capture's id, name and template."""
        size = self.model.template_type.itemsize
        rows = self.gallery.templates(self.kind)
        stored = {id_: data for id_, _, data in rows if data is not None and len(data) == size}
        if missing := [id_ for id_, _, _ in rows if id_ not in stored]:
            built = in_parallel(lambda id_: (id_, self.model.template(self.face(id_)).tobytes()), missing)
            built = self.progress(built, len(missing), f"Building {self.model.name} templates")
            while batch := dict(islice(built, _STORED_AT_ONCE)):  # so that an interrupted rebuild resumes
                self.gallery.store_templates(self.kind, batch)
                stored |= batch
        templates = np.frombuffer(b"".join(stored[id_] for id_, _, _ in rows), self.model.template_type)
        return [id_ for id_, _, _ in rows], [name for _, name, _ in rows], templates

    def matcher(self) -> Matcher:
        """A snapshot of the gallery as it is now."""
        return self.matcher_of(*self.templates()[1:])

    def matcher_of(self, names: list[str], templates: np.ndarray) -> Matcher:
        """A matcher for any templates, at this site's threshold."""
        calibration = load_calibration(self.settings.home, self.model.name)
        threshold = calibration.threshold(self.settings.max_false_accept, len(names))
        return Matcher(names, templates, shipped_scorer(self.model.name, self.model.score), threshold)
