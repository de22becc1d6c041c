"""Protocols, metrics and reports behind `livefaces evaluate`."""
