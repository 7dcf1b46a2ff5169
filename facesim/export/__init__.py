"""Simulated motion as meshes for other tools, and the truth beside a rendered video."""
