"""`livefaces serve`: unattended cameras, the HTTP API, and the page."""
