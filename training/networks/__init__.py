"""Trains the two 64x64 face networks, both small ResNets that learn from a teacher.

The identity network's teacher is a face recognition network; the attribute network's is a fine-tuned DINOv2-small.
Run it as `python -m training.networks`; docs/training-networks.md has the commands. Images in this package
are RGB tensors of shape (n, 3, side, side).
"""

import livefaces.vision.networks  # noqa: F401  # it turns ONNX Runtime's telemetry off before the library loads
