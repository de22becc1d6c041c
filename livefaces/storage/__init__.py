"""What is kept on disk: the gallery, its archives, recordings and the user's data folder."""
