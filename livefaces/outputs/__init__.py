"""Where results go besides a screen: video files and JSON Lines."""
