"""Real-time face recognition and attributes, robust to makeup and honest about strangers.

    import livefaces

    livefaces.enroll("Ada", "ada.jpg")
    for result in livefaces.run(camera=0):
        for face in result.faces:
            print(face.track, face.name, face.attributes["expression"].label)

`__init__.pyi` lists the whole public API. Each name is imported on first use, so that the command starts at once.
"""

import logging

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
logging.getLogger(__name__).addHandler(logging.NullHandler())
