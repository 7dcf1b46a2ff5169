"""The dissection: skin cut away to show fat, muscle or bone, each in its own colours or a measure's."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from facesim.anatomy.face import Face
from facesim.anatomy.geometry import fade, vertex_normals
from facesim.anatomy.head import EYES, TEETH, Part
from facesim.anatomy.tables import MM
from facesim.rendering.materials import WHITE
from facesim.rendering.scene import Scene
from facesim.rotations import head_rotation
from facesim.viewer.controls import Controls, Layer
from facesim.viewer.fibres import Fibres, strands
from facesim.viewer.measures import ACTIVATION, SCALES, Measures
from facesim.viewer.shading import Piece, Skin
from facesim.viewer.skull import CUT, Skull

_SHEET = {Layer.SKIN: 0, Layer.FAT: 1, Layer.MUSCLE: 2, Layer.BONE: 3}
_FAT = np.array([1.0, 0.86, 0.5])
_MARGIN = np.array([0.5, 0.22, 0.23])
_POINTED_AT = np.array([0.4, 0.95, 0.84])
_VEIL, _VEIL_REACH = np.array([0.56, 0.59, 0.66, 0.88]), 9 * MM
_SPRING = np.array([0.1, 0.36, 0.42])


class Layers:
    """Each piece is made when it is first shown."""

    def __init__(self, scene: Scene, face: Face, controls: Controls) -> None:
        self._scene, self._face, self._lattice, self._controls = scene, face, face.lattice, controls
        self.fibres, self.measures = Fibres(face), Measures(face.lattice)
        self._skin = Skin(scene, face.head)
        self._skin_looks: tuple[object, ...] = ()
        self._shown: list[Piece] = []
        self._nodes = face.lattice.nodes

    def follow(self, nodes: np.ndarray, dt: float) -> None:
        """The lattice has moved to these nodes [m], (sheet, column, 3)."""
        self._nodes = nodes
        self.measures.follow(nodes, dt)

    def fibre_paths(self) -> np.ndarray:
        """As they now lie in the head frame [m], (fibre, point, 3)."""
        return self.fibres.paths((self._nodes - self._lattice.nodes).swapaxes(0, 1).reshape(-1, 3))

    def show(self, pointed_at: np.ndarray) -> None:
        """`pointed_at` (actuator,) says which muscles to light up."""
        for piece in self._shown:
            piece.actor.VisibilityOff()
        self._shown, layer = [], self._controls.layer
        self._show_skin()
        if layer is Layer.FAT:
            self._show_sheet(self._fat, self._tint(_FAT))
        if layer is Layer.MUSCLE:
            self._show_muscles(pointed_at)
            self._show_sheet(self._margins, self._tint(_MARGIN), -0.6 * MM, self._within_margins)
        if layer in (Layer.MUSCLE, Layer.BONE):
            self._show_bone()
        if self._controls.springs:
            self._show_sheet(self._springs, _SPRING, lift=(2.6 if layer is Layer.MUSCLE else 0.9) * MM)

    def _put(self, piece: Piece, points: np.ndarray, normals: np.ndarray, tint: np.ndarray, kept: np.ndarray) -> None:
        angles = self._controls.angles
        if angles.any():
            points, normals = self._scene.posed(points, angles), normals @ head_rotation(*angles).T
        piece.show(points, normals, tint, kept)
        piece.actor.VisibilityOn()
        self._shown.append(piece)

    def _on_peeled_side(self, x: np.ndarray) -> np.ndarray:
        """Below zero under the half of the skin that is left, through which fat and muscle might poke."""
        return x + MM if self._controls.half and self._controls.layer is not Layer.SKIN else np.ones(len(x))

    def _tint(self, natural: np.ndarray) -> np.ndarray:
        """The chosen layer's colours, (column, 3)."""
        colouring, sheet = self._controls.colouring, _SHEET[self._controls.layer]
        return SCALES[colouring].colours(self.measures.of(colouring, sheet)) if colouring in SCALES else natural

    def _show_sheet(self, piece: Piece, tint: np.ndarray, lift: float = 0.0, kept: ArrayLike = 1.0) -> None:
        nodes = self._nodes[_SHEET[self._controls.layer]]
        normals = vertex_normals(nodes, self._lattice.triangles)
        self._put(
            piece, nodes + lift * normals, normals, tint, np.minimum(kept, self._on_peeled_side(self._lattice.uv[:, 0]))
        )

    def _show_skin(self) -> None:
        controls, scale = self._controls, SCALES.get(self._controls.colouring)
        plain = scale is None and not controls.unsure
        if self._skin_looks != (looks := (controls.layer, controls.half, plain)):
            self._skin_looks = looks
            self._skin.wash(np.zeros((len(self._face.head.vertices), 4)))
            if controls.layer is Layer.SKIN and plain:
                self._skin.restore()
            else:
                self._cut_skin()
        if scale:
            values = self._face.binding.turns @ self.measures.of(controls.colouring, 0)
            self._skin.wash(np.column_stack([scale.colours(values), self._washable]))
        elif controls.unsure:
            doubt = self._face.binding.turns @ self._sway[:, np.isin(self.fibres.actuators, controls.unsure)].sum(
                axis=1
            )
            self._skin.wash(np.where([0, 0, 0, 1], (fade(0.8, 0.97, doubt) * self._washable)[:, None], 1) * _VEIL)

    def _cut_skin(self) -> None:
        layer, head = self._controls.layer, self._face.head
        x, teeth = head.vertices[:, 0], np.isin(head.parts, TEETH)
        kept = np.where(teeth | (layer is Layer.SKIN), 1, self._kept)
        kept[np.isin(head.parts, EYES)] = -1 if layer is Layer.BONE else 1
        bared = teeth * float(layer is Layer.BONE)
        if self._controls.half:
            kept, bared = np.maximum(kept, -x), bared * fade(-6 * MM, 0, x)
        self._skin.cut(kept, bared)

    def _show_bone(self) -> None:
        (skull, piece), effort = self._bone, self._face.effort(self._controls.levels)
        (rotation,), translation = self._lattice.skeleton.jaw.transforms(effort, np.ones(1))
        share = skull.jaw_share[:, None]
        points = skull.points + share * (skull.points @ rotation.T + translation - skull.points)
        normals = skull.normals + share * (skull.normals @ rotation.T - skull.normals)
        tint = np.array([1.0, 1.0, 1.0] if self._controls.layer is Layer.BONE else [0.9, 0.85, 0.85])
        self._put(piece, points, normals, tint, self._on_peeled_side(skull.points[:, 0] + 20 * MM))

    def _show_muscles(self, pointed_at: np.ndarray) -> None:
        fibres, activations = self.fibres, self._controls.activations
        points = fibres.rest.shape[1]
        if self._controls.colouring in SCALES:
            tint = self._fibre_columns @ self._tint(_MARGIN)
        else:
            tint = ACTIVATION.colours(activations)[fibres.actuators].repeat(points, axis=0)
        tint += pointed_at[fibres.actuators].repeat(points)[:, None] * (_POINTED_AT - tint)
        tint *= (0.92 + 0.33 * fibres.heights(activations).clip(0, 1)).repeat(points)[:, None]  # the deep lie in shade
        corners = fibres.ribbons(self.fibre_paths(), np.maximum(activations, pointed_at))
        at_corners = (values.repeat(2, axis=0) for values in (tint, self._on_peeled_side(fibres.rest[..., 0].ravel())))
        self._put(self._muscles, corners, fibres.corner_normals, *at_corners)

    @cached_property
    def _located(self) -> tuple[np.ndarray, np.ndarray]:
        """For each vertex: how far it is beyond the cut, and how far under the bone if it is in the mouth [m]."""
        head, chart, surfaces = self._face.head, self._lattice.layout.chart, self._lattice.surfaces
        located = chart.locate(head.vertices)
        beyond = np.maximum((chart.outwardness(located[:, :2]) - CUT) * 0.11, located[:, 2] - 0.14 * chart.size)
        in_mouth = (beyond < 0) & (head.vertices[:, 1] < head.landmarks[2, 1])
        return beyond, np.where(in_mouth, surfaces.sample(surfaces.bone, located[:, :2]) - located[:, 2], -0.02)

    @cached_property
    def _kept(self) -> np.ndarray:
        """The back of the mouth stays, as a ground for the teeth."""
        beyond, under_bone = self._located
        return np.maximum(beyond, under_bone - 14 * MM)

    @cached_property
    def _washable(self) -> np.ndarray:
        """The outer skin takes a measure's colour; eyes, teeth, hair and the dark of the mouth keep theirs."""
        return (self._face.head.parts == Part.SKIN) * 0.9 * fade(0, -4 * MM, self._located[1])

    @cached_property
    def _sway(self) -> np.ndarray:
        """Each fibre's share in the skin near it, (column, fibre)."""
        middles = self.fibres.rest[:, self.fibres.rest.shape[1] // 2]
        near = (((self._lattice.nodes[0][:, None] - middles) ** 2).sum(axis=2) + _VEIL_REACH**2) ** -2
        return (near / near.sum(axis=1, keepdims=True)).astype(np.float32)

    @cached_property
    def _fibre_columns(self) -> sparse.csr_array:
        return self.fibres.weights @ self._lattice.column_of_nodes

    @cached_property
    def _fat(self) -> Piece:
        uv = self._lattice.uv
        return Piece(self._scene, self._lattice.triangles, (uv - uv.min(axis=0)) / np.ptp(uv, axis=0), _lobules())

    @cached_property
    def _within_margins(self) -> np.ndarray:
        """The lids and the lips have no bone behind their muscles, so their own tissue is drawn [m], (column,)."""
        layout = self._lattice.layout
        reaches = zip(layout.openings, np.array([9, 15, 15]) * MM * layout.chart.size, strict=True)
        return np.max([reach - opening.distance(self._lattice.uv) for opening, reach in reaches], axis=0)

    @cached_property
    def _margins(self) -> Piece:
        triangles = self._lattice.triangles
        near = (self._within_margins[triangles] > 0).any(axis=1)
        return Piece(self._scene, triangles[near], np.zeros_like(self._lattice.uv), WHITE)

    @cached_property
    def _muscles(self) -> Piece:
        return Piece(self._scene, self.fibres.triangles, self.fibres.places, strands())

    @cached_property
    def _bone(self) -> tuple[Skull, Piece]:
        skull = Skull.of(self._face)
        return skull, Piece(self._scene, skull.triangles, skull.places, skull.texture)

    @cached_property
    def _springs(self) -> Piece:
        return Piece(self._scene, self._lattice.edges, np.zeros_like(self._lattice.uv), WHITE)


def _lobules() -> np.ndarray:
    """Rounded cells of fat, as shades to multiply a colour by, (row, column, 3), uint8."""
    cells, pitch = 64, 12
    seeds = np.indices((cells, cells)) + np.random.default_rng(0).random((2, cells, cells))
    field = np.ones((cells * pitch, cells * pitch), np.uint8)
    field[tuple((seeds * pitch).astype(int))] = 0
    depth = cv2.GaussianBlur(cv2.distanceTransform(field, cv2.DIST_L2, 5) / pitch, (0, 0), 0.8)[..., None] ** 2
    return (255 * (1 - depth * np.array([0.12, 0.24, 0.32]))).clip(0, 255).astype(np.uint8)
