"""The papers' mathematics on plain vectors. Nothing here knows of images."""
