"""Where pictures come from: photos, video files, cameras and streams."""
