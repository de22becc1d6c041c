"""From frames to results, visits and events, and the session that runs a source through that."""
