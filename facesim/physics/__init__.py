"""The full and the reduced tissue solver. Taichi is used here only."""
