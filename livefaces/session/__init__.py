"""A source while it runs: its pace and outages, its recording, and the check of a recording."""
