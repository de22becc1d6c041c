"""Where results go: the overlay, the window and video files."""
