"""Run by Blender's Python: import a GLB with the default settings, and save its vertices at some times [s].

python play_in_blender.py FILE.glb OUT.npy TIME...
"""

import sys

import bpy
import numpy as np

source, output, *times = sys.argv[1:]
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.gltf(filepath=source)
scene = bpy.context.scene
(face,) = (thing for thing in scene.objects if thing.type == "MESH" and thing.data.shape_keys)
frames = []
for time in times:
    frame, part = divmod(float(time) * scene.render.fps / scene.render.fps_base, 1)
    scene.frame_set(int(frame), subframe=part)
    shown = face.evaluated_get(bpy.context.evaluated_depsgraph_get())
    x, y, z = np.transpose([shown.matrix_world @ vertex.co for vertex in shown.data.vertices])
    frames.append(np.column_stack([x, z, -y]))  # back to glTF's axes
np.save(output, frames)
