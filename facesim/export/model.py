"""A glTF file whose meshes show a head, and take morph targets and curves for it."""

import re
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
from pygltflib import Animation, AnimationChannel, AnimationChannelTarget, AnimationSampler, Mesh

from facesim.anatomy.geometry import vertex_normals
from facesim.anatomy.head import Head
from facesim.formats.gltf import Document
from facesim.formats.gltf_file import GltfFile

_STILL = 1e-5  # smaller movements [m] are left out of a morph target
_UNTURNED = 0.01  # and so are smaller turns of a normal [rad]

Curve = tuple[int, str, np.ndarray]
"""A node, its `weights` or `rotation`, and the values at each time (frame, value)."""


@dataclass(frozen=True, eq=False)
class Run:
    """The vertices that some primitives of a mesh share."""

    primitives: list[int]
    index: np.ndarray
    """The head's vertex for each, or -1 for one that is not the head's, (vertex,)."""
    normals: np.ndarray | None = None
    """As the file has them, (vertex, 3)."""


@dataclass(frozen=True, eq=False)
class Shown:
    """A node with a mesh."""

    node: int
    to_scene: np.ndarray
    """From the mesh's coordinates, (4, 4)."""
    runs: list[Run]
    is_ours: bool
    """We made this mesh, so it has no shapes of its own."""
    targets: dict[str, list[dict[str, int]] | None] = field(default_factory=dict)
    """Those to be added, by name: the accessors for each run, or None if it leaves this mesh still."""


def shape_key(name: str) -> str:
    """One spelling for `eyeBlinkLeft`, `EyeBlink_L` and `blendShape1.eye_blink_left`."""
    sided = re.sub(r"[_. -]([lr])$", lambda side: "left" if side[1] == "l" else "right", name.lower())
    return re.sub(r"[_ -]", "", re.split(r"[.:|]", sided)[-1])


def target_names(mesh: Mesh) -> list[str]:
    """One for each morph target. VRM files keep them with the primitives."""
    extras = [own.extras for own in (mesh, *mesh.primitives) if isinstance(own.extras, dict)]
    names: list = next((own["targetNames"] for own in extras if "targetNames" in own), [])
    count = len(mesh.primitives[0].targets or ())
    return [*map(str, names[:count]), *(f"target_{number}" for number in range(len(names), count))]


class Model:
    def __init__(self, head: Head, document: Document, source: GltfFile | None = None) -> None:
        """`source` reads the arrays that the document came with."""
        self.head, self.document, self.source = head, document, source
        self.shown: list[Shown] = []
        self.normals = vertex_normals(head.vertices, head.triangles)
        self._defaults: dict[str, float] = {}

    @property
    def own_shapes(self) -> set[str]:
        """The `shape_key` of each morph target in the user's file that moves something. Many files have empty ones."""
        keys = set()
        for shown in self.shown:
            if self.source and not shown.is_ours:
                mesh, to_head = self._mesh(shown), np.linalg.solve(self.head.to_source, shown.to_scene)[:3, :3]
                stored = self.source.json["meshes"][self.source.json["nodes"][shown.node]["mesh"]]["primitives"]
                for primitive in stored:
                    for name, target in zip(target_names(mesh), primitive.get("targets", ()), strict=False):
                        moves = self.source.array(target["POSITION"]) @ to_head.T if "POSITION" in target else 0
                        keys |= {shape_key(name)} if np.max(np.abs(moves)) > 5 * _STILL else set()
        return keys

    def _mesh(self, shown: Shown) -> Mesh:
        return self.document.gltf.meshes[self.document.gltf.nodes[shown.node].mesh]

    def mesh_to_change(self, node: int) -> Mesh:
        """A node's mesh, or a copy if another node shows it too."""
        gltf = self.document.gltf
        holder = gltf.nodes[node]
        if sum(other.mesh == holder.mesh for other in gltf.nodes) > 1:
            gltf.meshes.append(deepcopy(gltf.meshes[holder.mesh]))
            holder.mesh = len(gltf.meshes) - 1
        return gltf.meshes[holder.mesh]

    def morph_of(self, displacement: np.ndarray, shaded: bool = True) -> np.ndarray:
        """Offsets of positions and normals (2, vertex, 3), for a displacement [m] of the head's vertices (vertex, 3).

        The normals turn only if `shaded`.
        """
        turning = np.zeros_like(self.normals)
        if shaded:
            turning = vertex_normals(self.head.vertices + displacement, self.head.triangles) - self.normals
        return np.array([_beyond(displacement, _STILL), _beyond(turning, _UNTURNED)])

    def add_target(self, name: str, morph: np.ndarray, only_ours: bool = False, default: float = 0.0) -> None:
        """It replaces a target of that name. `only_ours` leaves the user's meshes alone."""
        self._defaults[name] = default
        morph = np.pad(morph, ((0, 0), (0, 1), (0, 0)))  # for the index -1
        for shown in self.shown:
            if shown.is_ours or not only_ours:
                moves = any(morph[0, run.index].any() for run in shown.runs)
                shown.targets[name] = [self._target(shown, run, morph) for run in shown.runs] if moves else None

    def _target(self, shown: Shown, run: Run, morph: np.ndarray) -> dict[str, int]:
        to_mesh = np.linalg.solve(shown.to_scene, self.head.to_source)[:3, :3]
        target = {"POSITION": self.document.offsets(morph[0, run.index] @ to_mesh.T)}
        if run.normals is not None and morph[1, run.index].any():
            ours, turns = (own[run.index] @ np.linalg.inv(to_mesh) for own in (self.normals, morph[1]))
            outward = np.sign(np.sum(ours * run.normals, axis=1)) / (np.linalg.norm(ours, axis=1) + 1e-300)
            target["NORMAL"] = self.document.offsets(outward[:, None] * turns)
        return target

    def attach_targets(self) -> None:
        """Once they are all there. A mesh that any of them moves gets them all, so that its list is whole."""
        for shown in self.shown:
            names = target_names(self._mesh(shown))
            keys, moved = [*map(shape_key, names)], shown.is_ours or any(shown.targets.values())
            targets = {name: own for name, own in shown.targets.items() if moved or shape_key(name) in keys}
            if not targets:
                continue
            mesh, count = self.mesh_to_change(shown.node), len(names)
            still = [{"POSITION": self.document.offsets(np.zeros((len(run.index), 3)))} for run in shown.runs]
            for name, accessors in targets.items():
                place = keys.index(shape_key(name)) if shape_key(name) in keys else len(names)
                names += [name] * (place == len(names))
                for run, target in zip(shown.runs, accessors or still, strict=True):
                    for primitive in (mesh.primitives[number] for number in run.primitives):
                        own = primitive.targets or []
                        primitive.targets = [*own[:place], target, *own[place + 1 :]]
            mesh.extras = (mesh.extras if isinstance(mesh.extras, dict) else {}) | {"targetNames": names}
            for extras in (primitive.extras for primitive in mesh.primitives):
                if isinstance(extras, dict) and "targetNames" in extras:
                    extras["targetNames"] = names
            self._widen_weights(shown.node, count, [self._defaults[name] for name in names[count:]])

    def _widen_weights(self, node: int, count: int, added: list[float]) -> None:
        """Whatever gave weights for `count` targets must now give the added ones too."""
        gltf = self.document.gltf
        mesh = gltf.meshes[gltf.nodes[node].mesh]
        mesh.weights = [*(mesh.weights or [0.0] * count), *added]
        if gltf.nodes[node].weights:
            gltf.nodes[node].weights += added
        for animation in gltf.animations:
            for channel in animation.channels:
                if self.source and added and (channel.target.node, channel.target.path) == (node, "weights"):
                    sampler = deepcopy(animation.samplers[channel.sampler])
                    rows = self.source.array(sampler.output).reshape(-1, count)
                    is_value = np.resize([0, 1, 0] if sampler.interpolation == "CUBICSPLINE" else [1], len(rows))
                    sampler.output = self.document.array(np.hstack([rows, np.outer(is_value, added)]).ravel())
                    channel.sampler = len(animation.samplers)
                    animation.samplers.append(sampler)

    def weight_curves(self, weights: dict[str, np.ndarray]) -> list[Curve]:
        """For the weights (frame,) of some targets by name. The others stay at their defaults."""
        by_key, curves = {shape_key(name): values for name, values in weights.items()}, []
        frames = len(next(iter(weights.values())))
        for shown in self.shown:
            mesh = self._mesh(shown)
            keys = [shape_key(name) for name in target_names(mesh)]
            if by_key.keys() & keys:
                defaults = self.document.gltf.nodes[shown.node].weights or mesh.weights or [0.0] * len(keys)
                usual = zip(keys, defaults, strict=True)
                columns = [by_key.get(key, np.full(frames, float(weight))) for key, weight in usual]
                curves.append((shown.node, "weights", np.column_stack(columns)))
        return curves

    def add_animation(self, time: np.ndarray, curves: list[Curve]) -> None:
        """It goes before any that the file has, since the first is the one that tools play."""
        if not curves:  # glTF has no empty animation
            return
        # glTF's times start at zero and never repeat.
        times, frames = np.unique((time - time[0]).astype(np.float32), return_index=True)
        clock, animation = self.document.array(times), Animation(name="motion")
        for number, (node, path, values) in enumerate(curves):
            output = self.document.array(values[frames].ravel() if path == "weights" else values[frames])
            animation.samplers.append(AnimationSampler(input=clock, output=output))
            target = AnimationChannelTarget(node=node, path=path)
            animation.channels.append(AnimationChannel(sampler=number, target=target))
        self.document.gltf.animations.insert(0, animation)


def _beyond(vectors: np.ndarray, least: float) -> np.ndarray:
    return vectors * (np.linalg.norm(vectors, axis=1, keepdims=True) > least)
