"""A head as a glTF model with morph targets, in the vertex order, units and axes of the file that was rigged."""

from typing import Any

import numpy as np

from facesim.anatomy.geometry import vertex_normals
from facesim.anatomy.head import Head
from facesim.anatomy.plain import appearance_of
from facesim.export.source import rewound, source_triangles
from facesim.formats.gltf import INDICES, VERTICES, Document, smallest_indices, to_linear

_STILL = 1e-5  # smaller movements [m] are left out of a morph target
_UNTURNED = 0.01  # and so are smaller turns of a normal [rad]
_ROUGHNESS = {"eye": 0.15, "wet": 0.3, "cloth": 0.9}


class Model:
    """glTF gives a vertex one place in a texture, so copies of those on seams follow the file's own vertices."""

    def __init__(self, head: Head) -> None:
        self.head, self.document = head, Document()
        looks, triangles = appearance_of(head), rewound(head, source_triangles(head))
        # A mesh that we paint keeps its own coordinates too, as the first set.
        sets = {id(uv): uv[: len(triangles)] for uv in (head.appearance.get("uv"), looks.get("uv")) if uv is not None}
        uv = np.concatenate([np.zeros((len(triangles), 3, 0)), *sets.values()], axis=2)
        sources, triangles, uv = _split_at_seams(triangles, uv, len(head.source_index))
        self.index = head.source_index[sources]
        """The head's vertex for each of the model's."""
        self._normals = vertex_normals(head.vertices, head.triangles)
        self._linear = head.to_source[:3, :3]
        self.turn = self._linear / np.linalg.norm(self._linear[:, 0])
        """From the head's axes to the file's, (3, 3)."""

        normals = np.where(np.linalg.norm(self._normals, axis=1, keepdims=True) > 0.9, self._normals, (0, 0, 1))
        arrays = {"POSITION": head.in_source_frame(head.vertices)[sources], "NORMAL": normals[self.index] @ self.turn.T}
        arrays |= {f"TEXCOORD_{number}": uv[:, 2 * number : 2 * number + 2] for number in range(len(sets))}
        if "colours" in looks:
            arrays["COLOR_0"] = to_linear(looks["colours"][self.index])
        self.attributes = {name: self.document.array(values, VERTICES) for name, values in arrays.items()}
        self.targets: list[dict[str, int]] = []
        material = looks.get("material", np.zeros(len(triangles), int))[: len(triangles)]
        self._primitives = [
            {
                "indices": self.document.array(smallest_indices(triangles[material == number].ravel()), INDICES),
                "material": self._material(looks, number, len(sets) - 1),
            }
            for number in np.unique(material)
        ]

    def _material(self, looks: dict[str, np.ndarray], number: int, uv_set: int) -> int:
        finish = str(looks["finishes"][number]) if "finishes" in looks else f"material_{number}"
        surface: dict[str, Any] = {"metallicFactor": 0.0, "roughnessFactor": _ROUGHNESS.get(finish, 0.6)}
        texture = looks.get(f"texture_{number}")
        if texture is not None:
            surface["baseColorTexture"] = {"index": self.document.texture(texture), "texCoord": uv_set}
        mode = "BLEND" if texture is not None and texture.shape[2] == 4 else "OPAQUE"
        return self.document.add(
            "materials", name=finish, pbrMetallicRoughness=surface, alphaMode=mode, doubleSided=True
        )

    def target_of(self, displacement: np.ndarray, shaded: bool = True) -> np.ndarray:
        """Offsets of positions and normals (2, vertex, 3), for a displacement [m] of the head's vertices (vertex, 3).

        The normals turn only if `shaded`.
        """
        turning = np.zeros_like(self._normals)
        if shaded:
            turning = vertex_normals(self.head.vertices + displacement, self.head.triangles) - self._normals
        moves, turns = _beyond(displacement[self.index], _STILL), _beyond(turning[self.index], _UNTURNED)
        return np.array([moves @ self._linear.T, turns @ self.turn.T])

    def add_target(self, target: np.ndarray) -> None:
        self.targets.append({"POSITION": self.document.offsets(target[0]), "NORMAL": self.document.offsets(target[1])})

    def add_mesh(self, target_names: list[str]) -> int:
        """Once every attribute and target is there."""
        primitives = [{"attributes": self.attributes, "targets": self.targets, **own} for own in self._primitives]
        weights, extras = [0.0] * len(self.targets), {"targetNames": target_names}
        return self.document.add("meshes", name="face", primitives=primitives, weights=weights, extras=extras)


def _beyond(vectors: np.ndarray, least: float) -> np.ndarray:
    return vectors * (np.linalg.norm(vectors, axis=1, keepdims=True) > least)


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
