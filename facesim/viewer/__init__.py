"""The interactive viewer. One `Viewer` turns input into pictures; a window or a web page only carries them."""
