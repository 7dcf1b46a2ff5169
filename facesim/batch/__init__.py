"""Fitting clips into files, one clip or a whole study."""
