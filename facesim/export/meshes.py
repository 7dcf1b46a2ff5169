"""A Motion as a mesh file, in the vertex order, units and axes of the file that was rigged."""

from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile

import numpy as np

from facesim.anatomy.head import Head
from facesim.export.arrays import store, streamed
from facesim.export.source import rewound, source_triangles
from facesim.files import PathLike, whole_file
from facesim.formats.obj_writing import write_obj
from facesim.formats.surface import Mesh
from facesim.progress import progress

if TYPE_CHECKING:
    from facesim.physics.motion import Motion

MESH_SUFFIXES = (".obj", ".npz", ".glb")


def write_mesh(motion: "Motion", path: PathLike, arkit: bool = False, replace_shapes: bool = False) -> None:
    """An .obj holds the apex, an .npz every frame, and a .glb an animation: if `arkit`, of its 52 shapes."""
    suffix = Path(path).suffix.lower()
    if arkit:
        from facesim.export.arkit import write_performance

        write_performance(motion, path, replace_shapes)
    elif suffix == ".obj":
        (apex,) = deque(motion.lead_up_to_apex().poses(), maxlen=1)
        write_obj(source_mesh(motion.face.head, apex.vertices), Path(path))
    elif suffix == ".npz":
        _write_npz(motion, path)
    else:
        from facesim.export.animation import write_animation

        write_animation(motion, path)


def source_mesh(head: Head, vertices: np.ndarray) -> Mesh:
    """The mesh that was rigged, with its polygons and its own colours, moved to vertices in the head frame."""
    own = {key: head.appearance[key] for key in head.appearance.get("source_keys", head.appearance)}
    triangles = source_triangles(head)
    appearance = {key: values for key, values in own.items() if key.startswith("texture_")}
    if "colours" in own:
        appearance["colours"] = own["colours"][head.source_index]
    for key in own.keys() & {"material", "uv"}:
        uncut = rewound(head, own[key]) if key == "uv" else own[key]
        appearance[key] = head.appearance.get(f"source_{key}", uncut[: len(triangles)])
    return Mesh(head.in_source_frame(vertices), triangles, head.appearance.get("source_polygon_sizes"), appearance)


def _write_npz(motion: "Motion", path: PathLike) -> None:
    head = motion.face.head
    with whole_file(path) as partial, ZipFile(partial, "w") as archive:
        store(archive, faces=source_triangles(head).astype(np.int32), time=motion.time)
        with streamed(archive, "vertices", (len(motion), len(head.source_index), 3), np.float32) as append:
            for pose in progress(motion.poses(), "Simulating", len(motion)):
                append(head.in_source_frame(pose.vertices))
