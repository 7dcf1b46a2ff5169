"""The files of other tools: tables and meshes."""
