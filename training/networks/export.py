"""Writes a student as the ONNX file that the product loads."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from training.networks.crops import CROP_SIDE
from training.networks.student import Student

_EXAMPLES_AT_ONCE = 16


def export_onnx(student: Student, output: Path, examples: torch.Tensor | None = None) -> None:
    """Write a graph from `crop`, (n, 3, 64, 64) standardised RGB, to `features`, (n, dimensions).

    With `examples` of its input, its arithmetic is in 8-bit integers, which is three times as fast.
    """
    torch.onnx.export(
        student.eval(),
        (torch.zeros(2, 3, CROP_SIDE, CROP_SIDE),),
        output,
        input_names=["crop"],
        output_names=["features"],
        dynamic_shapes=({0: torch.export.Dim("n")},),
        opset_version=18,
        external_data=False,
        verbose=False,
    )
    model = onnx.load(output)
    if examples is None:
        _store_weights_as_float16(model.graph)
    for node in model.graph.node:  # the exporter's stack traces would publish the trainer's file paths
        node.ClearField("metadata_props")
    onnx.checker.check_model(model)
    onnx.save(model, output)
    if examples is not None:
        _quantise(output, examples)


class _Examples(CalibrationDataReader):
    def __init__(self, examples: torch.Tensor) -> None:
        self._batches = ({"crop": batch.numpy()} for batch in examples.split(_EXAMPLES_AT_ONCE))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._batches, None)


def _quantise(path: Path, examples: torch.Tensor) -> None:
    # The convolutions' weights get seven bits, since processors without VNNI overflow on eight.
    quantize_static(
        path,
        path,
        _Examples(examples),
        op_types_to_quantize=["Conv", "Add", "Relu", "Gemm", "Reshape"],
        per_channel=True,
        reduce_range=True,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
        extra_options={"CalibMovingAverage": True},
    )


def _store_weights_as_float16(graph: onnx.GraphProto) -> None:
    """Halve the file. Each weight is cast back when the graph is loaded, so the arithmetic stays float32."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1:
            name, stored = tensor.name, f"{tensor.name}.float16"
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), stored))
            graph.node.insert(0, helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT))
