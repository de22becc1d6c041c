"""The overlay, picture sheets, and the window that shows them."""
