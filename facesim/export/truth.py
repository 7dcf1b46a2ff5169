"""The truth beside a rendered video: activations, landmarks and optical flow."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.geometry import area_normals
from facesim.anatomy.head import EYES, Head, Part
from facesim.anatomy.raster import Raster, rasterise
from facesim.export.arrays import store, streamed
from facesim.files import PathLike, whole_file
from facesim.journal import Chosen

if TYPE_CHECKING:
    from facesim.physics.motion import Motion
    from facesim.physics.simulator import Pose

_HIDDEN = 0.004  # a landmark this far [m] behind what its pixel shows is hidden


def truth_paths(video: PathLike) -> tuple[Chosen, Chosen]:
    """`smile.mp4` gets `smile.truth.csv` and `smile.truth.npz`."""
    return Chosen(Path(video).with_suffix(".truth.csv")), Chosen(Path(video).with_suffix(".truth.npz"))


@contextmanager
def open_truth(
    video: PathLike, motion: "Motion", size: tuple[int, int], frames: Sequence[int] | None = None
) -> Iterator[Callable[["Pose", np.ndarray], None]]:
    """Yield a function to call for each frame, with its vertices as drawn: column, row and nearness [m] (vertex, 3)."""
    head, shape = motion.face.head, (size[1], size[0])
    track = motion.track if frames is None else motion.track.rows(np.array(frames))
    track = replace(
        track, columns={**track.columns, "frame": np.arange(len(track)), "time": track.time - track.time[0]}
    )
    solid = _solid(head)
    corners, weights = landmark_anchors(head)
    landmarks, visible = [], []
    before: list[tuple[Raster, np.ndarray]] = []

    def record(pose: "Pose", points: np.ndarray) -> None:
        raster = rasterise(points, solid, shape)
        placed = np.einsum("lk,lkx->lx", weights, points[corners])
        landmarks.append(placed[:, :2])
        visible.append(_in_sight(placed, raster, points[solid, 2]))
        if before:
            earlier, earlier_points = before.pop()
            append_flow(earlier.interpolate(solid, (points - earlier_points)[:, :2], 0.0))
        before.append((raster, points.copy()))

    table_path, arrays_path = truth_paths(video)
    with ExitStack() as outputs:
        partial = outputs.enter_context(whole_file(arrays_path))
        with ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            with streamed(archive, "flow", (len(track) - 1, *shape, 2), np.float16) as append_flow:
                yield record
            store(archive, time=track.time, landmarks=np.array(landmarks, np.float32), visible=visible)
        track.save(table_path)


def _solid(head: Head) -> np.ndarray:
    """The triangles that hide what is behind them, which lashes hardly do."""
    looks = head.appearance
    clear = [
        int(key.removeprefix("texture_"))
        for key, texture in looks.items()
        if key.startswith("texture_") and texture.shape[2] == 4 and texture[..., 3].mean() < 128
    ]
    return head.triangles[~np.isin(looks["material"], clear)] if clear else head.triangles


def landmark_anchors(head: Head) -> tuple[np.ndarray, np.ndarray]:
    """For each landmark, the corners (478, 3) of the triangle it lies on, and its weights there (478, 3)."""
    from scipy.spatial import KDTree
    from trimesh.triangles import closest_point, points_to_barycentric

    triangles = head.triangles_of(Part.SKIN, *EYES)
    triangles = triangles[np.linalg.norm(area_normals(head.vertices, triangles), axis=1) > 1e-12]
    landmarks = _with_lips_apart(head.landmarks)
    near = triangles[KDTree(head.vertices[triangles].mean(axis=1)).query(landmarks, 32)[1]]
    marks, corners = np.repeat(landmarks, 32, axis=0) * 1e3, head.vertices[near].reshape(-1, 3, 3) * 1e3
    nearest = closest_point(corners, marks)  # in millimetres, for its tolerances
    best = 32 * np.arange(len(near)) + np.linalg.norm(nearest - marks, axis=1).reshape(-1, 32).argmin(axis=1)
    return near.reshape(-1, 3)[best], points_to_barycentric(corners[best], nearest[best])


def _with_lips_apart(landmarks: np.ndarray) -> np.ndarray:
    """Where the lips share a point, move each one's landmark a little onto its own lip."""
    upper, lower = (list(lip[1:-1]) for lip in (contours.UPPER_LIP_INNER, contours.LOWER_LIP_INNER))
    shared = np.linalg.norm(landmarks[upper] - landmarks[lower], axis=1, keepdims=True) < 2e-5
    apart = landmarks.copy()
    apart[upper] += shared * (0, 5e-4, 2e-4)
    apart[lower] += shared * (0, -5e-4, 2e-4)
    return apart


def _in_sight(points: np.ndarray, raster: Raster, nearness: np.ndarray) -> np.ndarray:
    """Whether a point (point, 3) is in the picture with nothing before it at one of the four pixels around it."""
    height, width = raster.triangle.shape
    around = np.floor(points[:, None, :2]).astype(int) + [(0, 0), (0, 1), (1, 0), (1, 1)]
    column, row = np.moveaxis(around.clip(0, (width - 1, height - 1)), -1, 0)
    triangle = raster.triangle[row, column]
    front = np.where(triangle < 0, -np.inf, np.sum(raster.barycentric[row, column] * nearness[triangle], axis=-1))
    framed = ((points[:, :2] >= -0.5) & (points[:, :2] <= (width - 0.5, height - 0.5))).all(axis=1)
    return framed & (front.min(axis=1) < points[:, 2] + _HIDDEN)
