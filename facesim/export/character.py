"""The user's own glTF file as a Model. Only what rigging cut is written again; what it added is a mesh of its own."""

from itertools import groupby
from pathlib import Path

import numpy as np
from pygltflib import TRIANGLES
from scipy.spatial import KDTree

from facesim.anatomy.head import Head, Part
from facesim.errors import FacesimError
from facesim.export.drawn import add_mesh, as_filed, drawn_model
from facesim.export.model import Model, Run, Shown
from facesim.export.source import origins, rewound, source_corners
from facesim.formats.gltf import INDICES, VERTICES, Document, as_attribute, smallest_indices
from facesim.formats.gltf_file import GltfFile
from facesim.formats.gltf_scene import Placed, primitives_of

ADDED, EYES_OPEN = "mouth_and_eyes", "eyesOpen"
_BINDINGS = ("JOINTS", "WEIGHTS")


def model_of(head: Head) -> Model:
    """The glTF file that the head was rigged from, or else a new one."""
    if "source_file" not in head.appearance:
        return drawn_model(head)
    try:
        file = GltfFile(Path("the rigged file"), head.appearance["source_file"].tobytes())
        placed, document = list(primitives_of(file)), Document(file.json, file.binary)
    except Exception as error:  # the parsers raise whatever a damaged file leads them into
        raise FacesimError("the glTF file that this face holds is damaged; rig it again") from error
    model, corners = Model(head, document, file), rewound(head, source_corners(head))
    for node, group in groupby(placed, lambda own: own.node):
        primitives = list(group)
        runs: dict[bytes, Run] = {}
        for own in primitives:
            run = _run(model, file, own, corners)
            runs.setdefault(run.index.tobytes(), run).primitives.append(own.number)
        lines = dict(enumerate(file.json["meshes"][file.json["nodes"][node]["mesh"]]["primitives"]))
        others = [
            Run([number], np.full(file.json["accessors"][min(line["attributes"].values())]["count"], -1))
            for number, line in lines.items()
            if number not in [own.number for own in primitives]
        ]
        model.shown.append(Shown(node, primitives[0].matrix, [*runs.values(), *others], is_ours=False))
    if (origins(head) < 0).any():
        _add_what_it_lacked(model, file, face_primitive(head, placed))
    if "source_opening" in head.appearance:
        model.add_target(EYES_OPEN, -model.morph_of(-head.appearance["source_opening"]), default=1.0)
    return model


def face_primitive(head: Head, placed: list[Placed]) -> Placed:
    """The one that has most of the skin around the nose."""
    near = (np.linalg.norm(head.vertices - head.landmarks[1], axis=1) < 0.06) & (head.parts == Part.SKIN)
    return max(placed, key=lambda own: near[head.source_index[own.first_vertex + own.triangles]].sum())


def _run(model: Model, file: GltfFile, own: Placed, corners: np.ndarray) -> Run:
    """`corners` (triangle, 3) are the file's vertices at those of the head's triangles, or -1."""
    head, origin = model.head, origins(model.head) - own.first_triangle
    index = head.source_index[own.first_vertex :][: len(own.vertices)]
    normals = file.primitive(own.primitive, ["POSITION", "NORMAL"])[0].get("NORMAL")
    here = np.flatnonzero((origin >= 0) & (origin < len(own.triangles)))
    if not len(here) or (len(here) == len(own.triangles) and (corners[here] >= 0).all()):
        return Run([], index, normals)

    # A new vertex is a blend of three of the file's. Where a cut crosses a seam, each side gets its own.
    made = corners[here] < 0
    parents = np.broadcast_to(own.triangles[origin[here]][:, None], (len(here), 3, 3))[made]
    shares = rewound(head, head.appearance["source_shares"])[here][made]
    keys = np.column_stack([rewound(head, head.triangles)[here][made], np.sort(np.where(shares > 0, parents, -1))])
    _, first, number = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    triangles = corners[here] - own.first_vertex
    triangles[made] = len(index) + number
    parents, shares, vertices = parents[first], shares[first], keys[first, 0]

    def grown(name: str, values: np.ndarray) -> np.ndarray:
        nearest = parents[np.arange(len(parents)), shares.argmax(axis=1)]
        blend = values[nearest] if name.startswith(_BINDINGS) else np.einsum("vk,vkc->vc", shares, values[parents])
        return np.vstack([values, blend])

    document, primitive = model.document, model.mesh_to_change(own.node).primitives[own.number]
    arrays = {name: grown(name, file.array(accessor)) for name, accessor in own.primitive["attributes"].items()}
    to_mesh = np.linalg.solve(own.matrix, head.to_source)
    arrays["POSITION"][len(index) :] = as_filed(head)[vertices] @ to_mesh[:3, :3].T + to_mesh[:3, 3]
    for name, values in arrays.items():
        setattr(primitive.attributes, name, document.array(as_attribute(name, values), VERTICES))
    primitive.indices, primitive.mode = document.array(smallest_indices(triangles.ravel()), INDICES), TRIANGLES
    primitive.targets = [
        {name: document.offsets(grown(name, file.array(accessor))) for name, accessor in target.items()}
        for target in own.primitive.get("targets", ())
    ]
    return Run([], np.r_[index, vertices], arrays.get("NORMAL"))


def _add_what_it_lacked(model: Model, file: GltfFile, face: Placed) -> None:
    """Teeth, tongue, lining and eyeballs go with the face's node, or with the bones of the skin nearest to them."""
    head, gltf, added = model.head, model.document.gltf, origins(model.head) < 0
    index, triangles = np.unique(head.triangles[added], return_inverse=True)
    shown = add_mesh(model, ADDED, added, triangles.reshape(-1, 3), index, face.matrix)
    node, holder = gltf.nodes[shown.node], gltf.nodes[face.node]
    if holder.skin is None:
        holder.children = [*(holder.children or ()), shown.node]
        return
    node.skin = holder.skin
    for members in (*(other.children for other in gltf.nodes), *(scene.nodes for scene in gltf.scenes)):
        if face.node in (members or ()):
            members.append(shown.node)
    used = np.unique(face.triangles)
    skin = head.vertices[head.source_index[face.first_vertex + used]]
    nearest = used[KDTree(skin).query(head.vertices[shown.runs[0].index])[1]]
    for name, accessor in face.primitive["attributes"].items():
        if name.startswith(_BINDINGS):
            bound = model.document.array(as_attribute(name, file.array(accessor)[nearest]), VERTICES)
            for primitive in gltf.meshes[node.mesh].primitives:
                setattr(primitive.attributes, name, bound)
