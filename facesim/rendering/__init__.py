"""Pictures of faces: images and video. PyVista is imported only here and in the viewer."""
