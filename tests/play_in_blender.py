"""Run by Blender's Python: import a GLB with the default settings, and save its vertices at some times [s].

python play_in_blender.py FILE.glb OUT.npy POSE|REST TIME...

REST puts its skeletons in the pose in which the meshes were bound.
If OUT.camera.npy holds a map (4, 4) from the head frame to the file's, the face is also drawn, as OUT.0.png and so on.
"""

import sys
from pathlib import Path

import bpy
import numpy as np

source, output, skeletons, *times = sys.argv[1:]
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.gltf(filepath=source)
scene = bpy.context.scene
for armature in bpy.data.armatures:
    armature.pose_position = skeletons
meshes = [thing for thing in scene.objects if thing.type == "MESH" and thing.visible_get()]
Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])

if drawing := (placing := Path(output).with_suffix(".camera.npy")).exists():
    to_file = np.load(placing)
    scale, matrix = np.linalg.norm(to_file[:3, 0]), np.eye(4)
    matrix[:3] = Z_UP @ np.column_stack([to_file[:3, :3] / scale, to_file[:3] @ (0, -0.03, 0.6, 1)])
    bpy.ops.object.camera_add()
    scene.camera = bpy.context.object
    scene.camera.data.lens, scene.camera.data.clip_start, scene.camera.data.clip_end = 105, 0.1 * scale, 2 * scale
    bpy.ops.object.light_add(type="SUN")
    bpy.context.object.data.energy = 2
    scene.camera.matrix_world = bpy.context.object.matrix_world = matrix.T.tolist()
    scene.world = bpy.data.worlds.new("grey")
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (0.5, 0.5, 0.5, 1)
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 8, False
    scene.render.resolution_x, scene.render.resolution_y, scene.view_settings.view_transform = 280, 320, "Standard"

frames = []
for number, time in enumerate(times):
    frame, part = divmod(float(time) * scene.render.fps / scene.render.fps_base, 1)
    scene.frame_set(int(frame), subframe=part)
    places = []
    for shown in (mesh.evaluated_get(bpy.context.evaluated_depsgraph_get()) for mesh in meshes):
        own, matrix = np.empty((len(shown.data.vertices), 3), np.float32), np.array(shown.matrix_world)
        shown.data.vertices.foreach_get("co", own.ravel())
        places.append((own @ matrix[:3, :3].T + matrix[:3, 3]) @ Z_UP)  # back to glTF's axes
    frames.append(np.vstack(places))
    if drawing:
        scene.render.filepath = str(Path(output).with_suffix(f".{number}.png"))
        bpy.ops.render.render(write_still=True)
np.save(output, frames)
