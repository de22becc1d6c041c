"""Running the ONNX networks with OpenCV."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from livefaces.parallel import Pool
from livefaces.quiet import quieten_opencv


def shipped_file(name: str) -> Path:
    return Path(str(files("livefaces.models") / name))


def standardised(crop_rgb: np.ndarray) -> np.ndarray:
    """The input of the project's own networks: one mean and one variance for the whole crop."""
    scaled = crop_rgb * np.float32(1 / 255)
    scaled -= scaled.mean()
    return scaled / np.sqrt(np.vdot(scaled, scaled) / scaled.size + np.float32(1e-4))


class Network:
    """An ONNX network from crops to vectors, which any number of threads may use."""

    def __init__(
        self, path: Path, input_name: str = "crop", prepare: Callable[[np.ndarray], np.ndarray] = standardised
    ) -> None:
        quieten_opencv()
        self._nets = Pool(lambda: cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8)))
        self._input_name, self._prepare = input_name, prepare

    def embed(self, crops_bgr: Iterable[np.ndarray]) -> np.ndarray:
        """The crops' (n_crops, n_features), one at a time: a batch would make a result depend on its company."""
        vectors = []
        with self._nets.borrow() as net:
            for crop in crops_bgr:
                planes_rgb = np.ascontiguousarray(crop.transpose(2, 0, 1)[::-1], np.float32)
                net.setInput(self._prepare(planes_rgb)[None], self._input_name)
                vectors.append(net.forward()[0].copy())
        return np.array(vectors)


@cache
def shipped_network(name: str) -> Network:
    return Network(shipped_file(f"{name}.onnx"))
