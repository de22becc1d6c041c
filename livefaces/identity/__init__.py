"""Whose a face is: enrolling, scoring, calibration, and naming stored visits."""
