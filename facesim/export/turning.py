"""The turn of the head in a glTF animation: by the character's own head bone, or by two joints that are added."""

import numpy as np
from scipy.spatial.transform import Rotation

from facesim.anatomy import neck
from facesim.export.character import face_primitive
from facesim.export.model import Curve, Model
from facesim.formats.gltf import VERTICES
from facesim.formats.gltf_scene import node_matrices, primitives_of
from facesim.rotations import head_rotation


def turning_curves(model: Model, angles: np.ndarray) -> list[Curve]:
    """For yaw, pitch and roll [degrees], (frame, 3)."""
    if not angles.any():
        return []
    to_scene, nodes = model.head.to_source[:3, :3], model.document.gltf.nodes
    if (bone := _head_bone(model)) is None:
        bone, to_parent = _add_neck(model), to_scene
    else:
        assert model.source
        world = node_matrices(model.source)
        parent = next((world[k] for k, node in enumerate(nodes) if bone in (node.children or ())), np.eye(4))
        to_parent = np.linalg.solve(parent[:3, :3], to_scene)
    node = nodes[bone]
    if node.matrix:  # which glTF does not let an animated node have
        matrix = np.reshape(node.matrix, (4, 4)).T
        scale = np.linalg.norm(matrix[:3, :3], axis=0) * np.sign(np.linalg.det(matrix))
        node.matrix, node.translation, node.scale = None, matrix[:3, 3].tolist(), scale.tolist()
        node.rotation = Rotation.from_matrix(matrix[:3, :3] / scale).as_quat().tolist()
    turns = Rotation.from_matrix(to_parent @ head_rotation(*angles.T) @ np.linalg.inv(to_parent))
    turns = Rotation.from_quat(turns.as_quat(canonical=True)) * Rotation.from_quat(node.rotation or (0, 0, 0, 1))
    return [(bone, "rotation", turns.as_quat())]


def _head_bone(model: Model) -> int | None:
    """The joint that bears most of the forehead, or else the nearest from which the face hangs."""
    if not (file := model.source):
        return None
    head, nodes, skins = model.head, file.json["nodes"], file.json.get("skins", [])
    face = face_primitive(head, list(primitives_of(file)))
    if "skin" in nodes[face.node]:
        arrays = file.primitive(face.primitive, ["POSITION", "JOINTS_0", "WEIGHTS_0"])[0]
        places = head.vertices[head.source_index[face.first_vertex :][: len(face.vertices)]]
        near = np.argsort(np.linalg.norm(places - head.landmarks[10], axis=1))[: len(places) // 8 + 1]
        borne = np.bincount(arrays["JOINTS_0"][near].ravel(), arrays["WEIGHTS_0"][near].ravel())
        return skins[nodes[face.node]["skin"]]["joints"][borne.argmax()]
    parents = {child: number for number, node in enumerate(nodes) for child in node.get("children", ())}
    above: int | None = face.node
    while above is not None and not any(above in skin["joints"] for skin in skins):
        above = parents.pop(above, None)
    return above


def _add_neck(model: Model) -> int:
    """Two joints, the body's and the head's, between which the neck shares out a turn. Gives the head's."""
    head, document, gltf = model.head, model.document, model.document.gltf
    pivot = head.to_source[:3, :3] @ neck.pivot(head) + head.to_source[:3, 3]
    # They take the face's scale, or Blender would draw a quantised mesh roughly, and a mirrored one inside out.
    nose = head.nearest_skin(head.landmarks[1])
    face = next((own for own in model.shown if any(nose in run.index for run in own.runs)), model.shown[0])
    scale = float(np.cbrt(np.linalg.det(face.to_scene)))
    turning = document.add("nodes", name="head", translation=(pivot / scale).tolist())
    joints = [document.add("nodes", name="body", children=[turning]), turning]
    root = joints[0] if scale == 1 else document.add("nodes", name="neck", children=joints[:1], scale=[scale] * 3)
    for scene in gltf.scenes[gltf.scene or 0 :][:1]:
        scene.nodes.append(root)
    shares = np.append(np.round(255 * neck.share_of_turn(head, head.vertices)), 0)
    for shown in model.shown:
        if gltf.nodes[shown.node].skin is not None or not any(shares[run.index].any() for run in shown.runs):
            continue
        unbinding = np.array([shown.to_scene] * 2)  # a skinned mesh ignores its node's place
        unbinding[1, :3, 3] -= pivot
        unbinding[:, :3] /= scale
        by_columns = document.array(unbinding.swapaxes(1, 2))
        gltf.nodes[shown.node].skin = document.add("skins", joints=joints, inverseBindMatrices=by_columns)
        mesh = model.mesh_to_change(shown.node)
        for run in shown.runs:
            weights = (np.outer(shares[run.index], (-1, 1, 0, 0)) + (255, 0, 0, 0)).astype(np.uint8)
            borne = document.array(weights, VERTICES, normalized=True)
            bearers = document.array(((weights > 0) * [0, 1, 0, 0]).astype(np.uint8), VERTICES)
            for attributes in (mesh.primitives[number].attributes for number in run.primitives):
                attributes.WEIGHTS_0, attributes.JOINTS_0 = borne, bearers
    return turning
