"""A head's triangles as a new glTF mesh, in the colours in which they are drawn."""

from typing import Any

import numpy as np
from pygltflib import Attributes, Primitive

from facesim.anatomy.head import Head
from facesim.anatomy.plain import appearance_of
from facesim.export.model import Model, Run, Shown
from facesim.export.source import rewound, source_corners
from facesim.formats.gltf import INDICES, VERTICES, Document, as_attribute, smallest_indices, to_linear

_ROUGHNESS = {"eye": 0.15, "wet": 0.3, "cloth": 0.9}


def drawn_model(head: Head) -> Model:
    """The whole head, in its file's units and axes. That file's vertices come first, in their order."""
    model, count = Model(head, Document()), len(head.source_index)
    corners = source_corners(head)
    made, numbers = np.unique(head.triangles[corners < 0], return_inverse=True)
    corners[corners < 0] = count + numbers
    everything = np.ones(len(corners), bool)
    shown = add_mesh(model, "face", everything, rewound(head, corners), np.r_[head.source_index, made], np.eye(4))
    model.document.add("scenes", nodes=[shown.node])
    return model


def add_mesh(
    model: Model, name: str, chosen: np.ndarray, triangles: np.ndarray, index: np.ndarray, to_scene: np.ndarray
) -> Shown:
    """A node that shows the head's `chosen` triangles (triangle,), given as corners (chosen, 3) in `index`.

    `index` names vertices of the head. glTF gives a vertex one place in a texture, so copies of those on seams follow.
    """
    head, document, looks = model.head, model.document, appearance_of(model.head)
    # A mesh that we paint keeps its own coordinates too, as the first set.
    sets = {id(uv): rewound(head, uv)[chosen] for uv in (head.appearance.get("uv"), looks.get("uv")) if uv is not None}
    uv = np.concatenate([np.zeros((len(triangles), 3, 0)), *sets.values()], axis=2)
    sources, triangles, uv = _split_at_seams(triangles, uv, len(index))
    index, to_mesh = index[sources], np.linalg.solve(to_scene, head.to_source)
    if np.linalg.det(to_mesh) < 0:  # glTF turns the triangles of a mirrored node over again
        triangles = triangles[:, ::-1]

    normals = as_attribute("NORMAL", model.normals[index] @ np.linalg.inv(to_mesh[:3, :3] / abs(to_mesh[:3, :3]).max()))
    arrays = {"POSITION": as_filed(head)[index] @ to_mesh[:3, :3].T + to_mesh[:3, 3], "NORMAL": normals}
    arrays |= {f"TEXCOORD_{number}": uv[:, 2 * number : 2 * number + 2] for number in range(len(sets))}
    if "colours" in looks:
        arrays["COLOR_0"] = to_linear(looks["colours"][index])
    attributes = {key: document.array(values, VERTICES) for key, values in arrays.items()}
    material = looks.get("material", np.zeros(len(chosen), int))[chosen]
    primitives = [
        Primitive(
            attributes=Attributes(**attributes),
            indices=document.array(smallest_indices(triangles[material == number].ravel()), INDICES),
            material=_material(document, looks, number, len(sets) - 1),
        )
        for number in np.unique(material)
    ]
    node = document.add("nodes", name=name, mesh=document.add("meshes", name=name, primitives=primitives))
    model.shown.append(Shown(node, to_scene, [Run(list(range(len(primitives))), index, normals)], is_ours=True))
    return model.shown[-1]


def as_filed(head: Head) -> np.ndarray:
    """The head's vertices (vertex, 3). In a glTF file that is given back, eyes that rigging opened are shut."""
    return head.vertices - head.appearance.get("source_opening", 0) * ("source_file" in head.appearance)


def _material(document: Document, looks: dict[str, np.ndarray], number: int, uv_set: int) -> int:
    finish = str(looks["finishes"][number]) if "finishes" in looks else f"material_{number}"
    surface: dict[str, Any] = {"metallicFactor": 0.0, "roughnessFactor": _ROUGHNESS.get(finish, 0.6)}
    texture = looks.get(f"texture_{number}")
    if texture is not None:
        surface["baseColorTexture"] = {"index": document.texture(texture), "texCoord": uv_set}
    mode = "BLEND" if texture is not None and texture.shape[2] == 4 else "OPAQUE"
    return document.add("materials", name=finish, pbrMetallicRoughness=surface, alphaMode=mode, doubleSided=True)


def _split_at_seams(triangles: np.ndarray, uv: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The old vertex of each new one, the new triangles, and each new vertex's share of uv (triangle, 3, k)."""
    corners = np.column_stack([triangles.ravel(), uv.reshape(triangles.size, uv.shape[2])])
    order = np.lexsort(corners.T[::-1])
    fresh = np.r_[True, np.diff(corners[order], axis=0).any(axis=1)]
    kinds = corners[order[fresh]]
    vertex = kinds[:, 0].astype(int)
    again = np.r_[False, np.diff(vertex) == 0]
    number = np.where(again, count + np.cumsum(again) - 1, vertex)

    new_triangles, new_uv = np.empty(triangles.size, int), np.zeros((count + again.sum(), uv.shape[2]))
    new_triangles[order], new_uv[number] = number[np.cumsum(fresh) - 1], kinds[:, 1:]
    return np.r_[np.arange(count), vertex[again]], new_triangles.reshape(-1, 3), new_uv
