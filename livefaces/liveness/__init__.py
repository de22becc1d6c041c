"""Whether a face lives, or is a picture of one; and whether it moves through the scene, or hangs in it."""
