"""A mesh or a photo becomes a Face."""
