"""Analysis: which head pose and muscle activations explain the pixels."""
