"""Pictures of faces: images, video and the viewer. Only here is PyVista imported."""
