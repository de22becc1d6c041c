"""Rebuilds the shipped models from data. Only `training.networks` needs PyTorch."""
