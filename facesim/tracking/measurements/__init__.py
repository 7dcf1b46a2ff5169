"""What is measured in a frame. Each module follows `protocol`."""
