"""What a face is made of: the visible head, the tissue lattice, the muscles and the jaw. NumPy data only."""
