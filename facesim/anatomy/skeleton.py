"""The rigid parts that tissue is anchored to: the skull, the jaw, and the tarsal plates of the lids."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from facesim.anatomy.chart import Layout
from facesim.anatomy.geometry import smoothstep
from facesim.anatomy.head import Head
from facesim.anatomy.tables import MM, Table
from facesim.facs import INDEX, JAW, SIDES
from facesim.rotations import about_axis

LID_OVERLAP = 0.8 * MM
"""Shut lids press this far into each other, so that no chink is left between the lattice's columns."""
_BLINK = "orbicularis_oculi_palpebral"
_JAWLINE = [132, 58, 172, 136, 150, 149, 176, 148, 152, 377, 400, 378, 379, 365, 397, 288, 361]


@dataclass(frozen=True, eq=False)
class Jaw:
    table: Table
    size: float

    def _vector(self, name: str) -> np.ndarray:
        return np.array([0, *self.table[name]]) * MM * self.size

    @property
    def hinge(self) -> np.ndarray:
        """Midway between the condyles [m], (3,)."""
        return self._vector("hinge")

    def opening(self, activations: np.ndarray) -> float:
        """[rad]."""
        return np.radians(self.table["open"]) * activations[INDEX["jaw_open"]]

    def transforms(self, activations: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rotations (n, 3, 3) and translations (n, 3) of things that follow the jaw by a share (n,)."""
        opened, forward, left, right = (activations[INDEX[name]] for name in JAW)
        swing = np.radians(self.table["sideways"]) * (left - right)
        # Gliding and protruding share the condyle's travel.
        travel = opened * self._vector("glide") + forward * (1 - opened / 2) * self._vector("forward")
        rotation = about_axis(1, share * swing) @ about_axis(0, share * self.opening(activations))
        return rotation, self.hinge - rotation @ self.hinge + share[:, None] * travel


@dataclass(frozen=True, eq=False)
class Skeleton:
    """How the ground under each column of the lattice moves."""

    jaw: Jaw
    lids: Table
    jaw_share: np.ndarray
    """0 on the skull and 1 on the mandible, (column,)."""
    throat: np.ndarray
    """0 on the face and 1 on the neck, (column,)."""
    plate: np.ndarray
    """1 within a tarsal plate, (eye, upper or lower, column)."""
    sweep: np.ndarray
    """The turn about the eyeball that carries a lid across the opening [rad], (eye, upper or lower, column)."""
    eye_centres: np.ndarray
    """Of the nearer eye [m], (column, 3)."""

    @classmethod
    def of(cls, head: Head, layout: Layout, uv: np.ndarray, skin: np.ndarray, table: Table) -> Self:
        """For columns at chart positions (column, 2), whose skin nodes are (column, 3)."""
        plates, sweeps = zip(*(_plates(head, layout, uv, skin, side, table["lids"]) for side in (0, 1)), strict=True)
        beyond = _beyond_jawline(head, layout, uv, skin) / layout.chart.size
        share = (
            layout.mouth.lowerness(uv) * (1 - smoothstep(beyond / (60 * MM) - 0.1)) * (np.sum(plates, axis=(0, 1)) == 0)
        )
        share *= 1 - smoothstep((layout.chart.outwardness(uv) - 0.8) / 0.27)
        throat = smoothstep(beyond / (15 * MM)) * layout.mouth.lowerness(uv)
        centres = head.eye_centres[(uv[:, 0] < 0).astype(int)]
        return cls(
            Jaw(table["jaw"], layout.chart.size),
            table["lids"],
            share,
            throat,
            np.array(plates),
            np.array(sweeps),
            centres,
        )

    def lid_angles(self, activations: np.ndarray) -> np.ndarray:
        """[rad], (column,)."""
        shares, closure = self.lids["closure"], []
        for side in SIDES:
            levels = {name: activations[INDEX[f"{name}_{side}"]] for name in shares}
            blink = levels.pop(_BLINK)
            narrowed = np.array([*levels.values()]) @ [shares[name] for name in levels]
            # A blink overrides the other muscles, and meets the lower lid wherever they have put it.
            shut = shares[_BLINK] + narrowed[1] * np.array([-0.6, 0.6])
            closure.append((1 - blink) * narrowed + blink * shut)
        return np.tensordot(closure, self.sweep, 2)

    def transforms(self, activations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rotations (column, 3, 3) and translations (column, 3) of the ground under each column."""
        rotation, translation = self.jaw.transforms(activations, self.jaw_share)
        angles = self.lid_angles(activations)
        lids = np.flatnonzero(angles)
        rotation[lids] = about_axis(0, angles[lids])
        translation[lids] = self.eye_centres[lids] - np.einsum("cij,cj->ci", rotation[lids], self.eye_centres[lids])
        return rotation, translation


def _beyond_jawline(head: Head, layout: Layout, uv: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """How far each column lies onto the neck [m], (column,)."""
    stations = np.linspace(0, len(_JAWLINE) - 1, 161)
    jawline = np.column_stack([np.interp(stations, range(len(_JAWLINE)), c) for c in head.landmarks[_JAWLINE].T])
    distance, nearest = KDTree(jawline).query(skin)
    centre = layout.landmarks[14, :2]
    edge = layout.chart.locate(jawline)[nearest, :2]
    return distance * (((uv - edge) * (edge - centre)).sum(axis=1) > 0)


def _plates(
    head: Head, layout: Layout, uv: np.ndarray, skin: np.ndarray, side: int, lids: Table
) -> tuple[np.ndarray, np.ndarray]:
    """One eye's `plate` and `sweep`, each (upper or lower, column)."""
    eye, tree = layout.eyes[side], KDTree(uv)
    margins = [
        skin[tree.query(np.column_stack([eye.u, v]))[1]] - head.eye_centres[side] for v in (eye.upper, eye.lower)
    ]
    beside = np.abs(uv[:, 0] - np.clip(uv[:, 0], eye.u[0], eye.u[-1]))
    above = uv[:, 1] >= np.mean(eye.margins(uv[:, 0]), axis=0)
    plates, sweeps = [], []
    for lid, (margin, toward) in enumerate(zip(margins, (-eye.gap - LID_OVERLAP, eye.gap + LID_OVERLAP), strict=True)):
        radius = np.hypot(margin[:, 1], margin[:, 2])
        sweep = np.arcsin(margin[:, 1] / radius) - np.arcsin(np.clip((margin[:, 1] + toward) / radius, -1, 1))
        height = lids["tarsus"][lid] * MM * layout.chart.size
        outside = np.maximum(np.abs(eye.height(uv)) / height - 0.5, beside / (2 * MM))
        plates.append((above != lid) * (1 - smoothstep(outside)) ** 2)
        sweeps.append((plates[-1] > 0) * np.interp(uv[:, 0], eye.u, sweep))
    return np.array(plates), np.array(sweeps)
