"""Facial weakness: the two sides compared at rest, in movement and for synkinesis, at one visit or several."""
