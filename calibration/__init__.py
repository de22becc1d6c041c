"""The shipped score calibration of each feature model. README.md gives the method."""
