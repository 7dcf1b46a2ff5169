"""The simulator teaches the tracker's appearance reader. docs/reader.md describes it."""
