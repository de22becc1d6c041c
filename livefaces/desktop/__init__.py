"""The window on a desktop, and its keys."""
