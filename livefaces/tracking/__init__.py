"""Following faces through a video, and telling whether two of them are one person."""
