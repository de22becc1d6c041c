"""Who came and when: visits from what the pipeline sees, their events, and their history."""
