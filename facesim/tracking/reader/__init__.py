"""The appearance reader: a small network that names action units, and hidden areas, in one picture."""
