"""Adding people to the gallery: choosing a capture, admitting it, and importing."""
