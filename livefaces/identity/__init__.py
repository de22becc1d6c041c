"""Whose a face is: scoring, calibration, and the gallery as a feature model sees it."""
