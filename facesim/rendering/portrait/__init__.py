"""A photograph whose face is moved by the simulation, while all else in it stays."""
