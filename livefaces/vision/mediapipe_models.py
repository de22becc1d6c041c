"""MediaPipe's face detector and landmark model. No other module imports it, and none of its types leave.

The stock solutions cannot look at a region of our choice and ignore their score threshold, so the models run in
small graphs of our own, on 192x192 squares that we cut ourselves.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import mediapipe
import numpy as np
from google.protobuf import text_format

# Importing the protocol buffers that the graphs below use lets their options be parsed.
from mediapipe.calculators.core import split_vector_calculator_pb2  # noqa: F401
from mediapipe.calculators.tensor import image_to_tensor_calculator_pb2, inference_calculator_pb2  # noqa: F401
from mediapipe.framework.calculator_pb2 import CalculatorGraphConfig
from mediapipe.python import CalculatorGraph, ImageFormat, packet_creator, packet_getter, resource_util

from livefaces.parallel import Pool
from livefaces.quiet import mediapipe_messages_logged
from livefaces.vision.face import FRAMING, MESH_POINTS, Face, Region
from livefaces.vision.warp import warp

INPUT_SIZE = 192
MIN_DETECTION_SCORE = 0.3
"""Low, to catch small faces: the landmark model has the last word on each detection."""

_DETECTOR = f"""
output_stream: "detections"
node {{
  calculator: "FaceDetection" input_stream: "IMAGE:image" output_stream: "DETECTIONS:detections"
  node_options {{ [type.googleapis.com/mediapipe.FaceDetectionOptions] {{
    model_path: "mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite"
    tensor_width: 192 tensor_height: 192 x_scale: 192 y_scale: 192 w_scale: 192 h_scale: 192
    num_layers: 1 strides: 4 interpolated_scale_aspect_ratio: 0 num_boxes: 2304
    min_score_thresh: {MIN_DETECTION_SCORE} delegate {{ xnnpack {{ num_threads: 1 }} }}
  }} }}
}}"""


def _landmark_graph(model: str, tensors: Sequence[int]) -> str:
    """A graph that gives the listed output tensors of a landmark model as plain floats."""
    streams = " ".join(f'output_stream: "tensor_{i}"' for i in tensors)
    ranges = " ".join(f"ranges {{ begin: {i} end: {i + 1} }}" for i in tensors)
    as_floats = "".join(
        f"""output_stream: "floats_{i}"
        node {{ calculator: "TensorsToFloatsCalculator"
                input_stream: "TENSORS:tensor_{i}" output_stream: "FLOATS:floats_{i}" }}"""
        for i in tensors
    )
    return f"""
    node {{ calculator: "ImageToTensorCalculator" input_stream: "IMAGE:image" output_stream: "TENSORS:input"
            options {{ [mediapipe.ImageToTensorCalculatorOptions.ext] {{
              output_tensor_width: 192 output_tensor_height: 192 output_tensor_float_range {{ min: 0 max: 1 }}
            }} }} }}
    node {{ calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:operations" }}
    node {{ calculator: "InferenceCalculator" input_stream: "TENSORS:input" output_stream: "TENSORS:output"
            input_side_packet: "OP_RESOLVER:operations"
            options {{ [mediapipe.InferenceCalculatorOptions.ext] {{
              model_path: "mediapipe/modules/face_landmark/{model}" delegate {{ xnnpack {{ num_threads: 1 }} }}
            }} }} }}
    node {{ calculator: "SplitTensorVectorCalculator" input_stream: "output" {streams}
            options {{ [mediapipe.SplitVectorCalculatorOptions.ext] {{ {ranges} }} }} }}
    {as_floats}"""


class _Graph:
    """A graph that runs in the calling thread, one square at a time."""

    def __init__(self, nodes: str) -> None:
        warnings.filterwarnings("ignore", r"SymbolDatabase\.GetPrototype", UserWarning)  # MediaPipe's own call
        resource_util.set_resource_dir(str(Path(mediapipe.__file__).parents[1]))
        text = f'input_stream: "image" executor {{ type: "ApplicationThreadExecutor" }} {nodes}'
        config = text_format.Parse(text, CalculatorGraphConfig())
        packets: dict[str, Any] = {}
        self._packets, self._outputs, self._calls = packets, list(config.output_stream), 0
        self._graph = CalculatorGraph(graph_config=config)
        for name in self._outputs:
            self._graph.observe_output_stream(name, packets.__setitem__)
        with mediapipe_messages_logged():
            self._graph.start_run()
            self._graph.wait_until_idle()

    def run(self, square_bgr: np.ndarray) -> list[Any]:
        """One packet for each output stream, or None where it gave nothing."""
        square_rgb = cv2.cvtColor(square_bgr, cv2.COLOR_BGR2RGB)
        self._calls += 1
        packet = packet_creator.create_image_frame(square_rgb, image_format=ImageFormat.SRGB)
        self._graph.add_packet_to_input_stream("image", packet.at(self._calls))
        self._graph.wait_until_idle()
        return [self._packets.pop(name, None) for name in self._outputs]


_detectors = Pool(lambda: _Graph(_DETECTOR))
_MESH_AND_PRESENCE_TENSORS, _IRIS_TENSORS = (0, 1), (4, 5)
_meshes = Pool(lambda: _Graph(_landmark_graph("face_landmark.tflite", _MESH_AND_PRESENCE_TENSORS)))
_irises = Pool(lambda: _Graph(_landmark_graph("face_landmark_with_attention.tflite", _IRIS_TENSORS)))


@dataclass(frozen=True, eq=False)
class Detection:
    """A likely face: its box, the square to look for its landmarks in, and the detector's confidence."""

    xyxy: np.ndarray
    region: Region
    score: float


def detect(image_bgr: np.ndarray, view: Region) -> list[Detection]:
    """The faces in an upright square of the picture. It finds those from a tenth to half of the square's side."""
    matrix = view.to_square(INPUT_SIZE)
    with _detectors.borrow() as graph:
        (packet,) = graph.run(warp(image_bgr, matrix, INPUT_SIZE, replicate=False))
    origin = np.array(view.centre_xy) - view.side / 2
    detections = []
    for found in packet_getter.get_proto_list(packet) if packet else ():
        box, (left, right) = (
            found.location_data.relative_bounding_box,
            found.location_data.relative_keypoints[:2],
        )
        corner = origin + np.array([box.xmin, box.ymin]) * view.side
        extent = np.array([box.width, box.height]) * view.side
        x, y = corner + extent / 2
        region = Region((x, y), FRAMING * extent.max(), float(np.arctan2(right.y - left.y, right.x - left.x)))
        detections.append(Detection(np.concatenate([corner, corner + extent]), region, found.score[0]))
    return detections


def find_landmarks(image_bgr: np.ndarray, region: Region, min_presence: float = 0.0) -> Face | None:
    """The face in the region, if the model's log-odds that there is one reach `min_presence`."""
    matrix = region.to_square(INPUT_SIZE)
    with _meshes.borrow() as graph:
        mesh, presence = graph.run(warp(image_bgr, matrix, INPUT_SIZE, replicate=False))
    if packet_getter.get_float_list(presence)[0] < min_presence:
        return None
    points = np.array(packet_getter.get_float_list(mesh)).reshape(MESH_POINTS, 3) - (0.5, 0.5, 0)
    return Face(image_bgr, points).moved(cv2.invertAffineTransform(matrix), image_bgr)


def with_irises(face: Face) -> Face:
    """The face with the centres of its irises, which take a model of their own."""
    if face.irises is not None:
        return face
    matrix = face.region.to_square(INPUT_SIZE)
    with _irises.borrow() as graph:
        packets = graph.run(warp(face.image_bgr, matrix, INPUT_SIZE, replicate=True))
    centres = np.array([packet_getter.get_float_list(packet)[:2] for packet in packets]) - 0.5
    back = cv2.invertAffineTransform(matrix)
    return replace(face, irises=centres @ back[:, :2].T + back[:, 2])
