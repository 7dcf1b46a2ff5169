"""Whole sets of stimuli, from a table of what `render` is to make."""
