"""Fitting clips into files, one clip or a whole study, and gathering the tracks into one table."""
