"""From frames to results. Nothing here reads a clock, a file or a device."""
