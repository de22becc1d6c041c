"""Trains the two 64x64 face networks: fine-tune DINOv2-small, then distil it into a small ResNet.

Run it as `python -m training.networks`; docs/training-networks.md has the commands. Images in this package
are RGB tensors of shape (n, 3, side, side).
"""
