"""Pixels: video, photos, landmarks and optical flow."""
