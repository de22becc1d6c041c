"""What is kept on disk: the gallery, its exports and the user's data folder."""
