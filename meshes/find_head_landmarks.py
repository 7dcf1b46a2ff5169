"""Write head_landmarks.csv, which ties the landmarks to the bundled head's skin. Run it when that mesh changes.

The landmark model looks at a plain render. Its answer is made symmetric, and the contours of the lids and lips are
moved onto the mesh's own edge loops.
"""

import numpy as np
import trimesh
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from facesim.anatomy import contours
from facesim.anatomy.bundled import person_of
from facesim.anatomy.bundled.eyes import eyeball
from facesim.anatomy.bundled.skin import IRIS_SHARE, Skin, make_skin
from facesim.anatomy.raster import rasterise
from facesim.files import MESHES
from facesim.vision.detection import find_faces

PIXELS = 701
SCALE = np.array([2000.0, -2000.0, 2000.0])  # [px/m]
CENTRE = np.array([350, 300, 0])
FLIP = np.array([-1, 1, 1])


def portrait(skin: Skin) -> np.ndarray:
    x, y, z = skin.vertices.T
    lips = np.clip(5 - 2 * (x / 0.027) ** 2 - skin.layout.lip_ring, 0, 1) * np.clip(skin.layout.lip_ring + 0.3, 0, 1)
    brows = np.exp(-(((y - 0.0215 + 9 * (abs(x) - 0.036) ** 2) / 0.0035) ** 2) - ((abs(x) - 0.033) / 0.022) ** 8) * (
        z > 0
    )
    dark = np.maximum(brows, np.exp(-((skin.layout.lid_ring - 0.7) ** 2)))
    colours = (np.array([228, 180, 155]) - lips[:, None] * [35, 65, 45]) * (1 - 0.7 * dark[:, None])
    colours[skin.layout.lip_ring <= 0] = 50, 20, 20

    eye = eyeball(skin)
    white = np.clip((np.linalg.norm(eye.uv - 0.5, axis=1) * 2 - IRIS_SHARE) * 10, 0, 1)[:, None]
    meshes = [
        skin_mesh(skin),
        *(trimesh.Trimesh(e.vertices, e.triangles, process=False) for e in (eye, eye.mirrored())),
    ]
    whole = trimesh.util.concatenate(meshes)
    colours = np.concatenate([colours, *[[60, 40, 30] + white * [160, 175, 180]] * 2])
    lit = colours * (0.3 + 0.7 * np.clip(whole.vertex_normals @ [0, 0.3, 0.95], 0, 1))[:, None]
    raster = rasterise(whole.vertices * SCALE + CENTRE, whole.faces, (PIXELS, PIXELS))
    return raster.interpolate(whole.faces, lit, 110).astype(np.uint8)


def skin_mesh(skin: Skin) -> trimesh.Trimesh:
    return trimesh.Trimesh(skin.vertices, skin.layout.triangles, process=False)


def symmetric_landmarks(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points [m] (468, 3), of which depth is only rough, and each one's twin."""
    points = (find_faces(image, least_presence=0)[0][:468] - CENTRE) / SCALE * [1, 1, -1]
    points[:, 0] -= points[:, 0].mean()
    twins = linear_sum_assignment(cdist(points, points * FLIP, "sqeuclidean"))[1]
    assert np.array_equal(twins[twins], np.arange(468))
    return (points + points[twins] * FLIP) / 2, twins


def onto_line(points: np.ndarray, line: np.ndarray) -> np.ndarray:
    """A contour (point, 3) stretched along x to the ends of a line (point, 3), and laid on it."""
    x = np.interp(points[:, 0], np.sort(points[[0, -1], 0]), line[[0, -1], 0])
    return np.column_stack([np.interp(x, line[:, 0], column) for column in line.T])


def placed(skin: Skin, points: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """The landmarks on the skin [m], (468, 3)."""
    lines = {contours.UPPER_LID["left"]: skin.lid_line(1), contours.LOWER_LID["left"]: skin.lid_line(-1)}
    lines |= {contours.UPPER_LIP_INNER: skin.lip_line(1), contours.LOWER_LIP_INNER: skin.lip_line(-1)}
    exact = np.full_like(points, np.nan)
    for contour, line in lines.items():
        exact[list(contour)] = onto_line(points[list(contour)], line)
        exact[twins[list(contour)]] = exact[list(contour)] * FLIP
    known = np.isfinite(exact[:, 0])
    pull = (
        1 / (cdist(points[:, :2], points[known, :2]) + 1e-5) ** 4
    )  # neighbours follow, so that none crosses a contour
    points = points.copy()
    points[:, :2] += pull @ (exact - points)[known, :2] / (pull.sum(axis=1, keepdims=True) + 0.006**-4)

    outside = (skin.layout.lip_ring >= 0) & (skin.layout.lid_ring >= 0)
    ear = (abs(skin.vertices[:, 0]) > 0.06) & (skin.vertices[:, 2] < -0.058)
    triangles = skin.layout.triangles[(outside & ~ear)[skin.layout.triangles].all(axis=1)]
    raster = rasterise((skin.vertices * SCALE + CENTRE) * 2, triangles, (2 * PIXELS, 2 * PIXELS))
    column, row = np.round((points * SCALE + CENTRE)[:, :2] * 2).astype(int).T
    depth = raster.interpolate(triangles, skin.vertices[:, 2])[row, column]
    inner = np.isfinite(depth) & ~np.isin(np.arange(468), contours.OVAL)
    points[:, 2] += np.median((depth - points[:, 2])[inner])
    points[:, 2] = np.where(inner & (abs(depth - points[:, 2]) < 0.015), depth, points[:, 2])

    # At the outline a ray grazes the skin, so there the model's depth decides.
    samples = trimesh.sample.sample_surface(trimesh.Trimesh(skin.vertices, triangles), 2_000_000, seed=0)[0]
    nearest = samples[KDTree(samples * [1, 1, 0.5]).query(points * [1, 1, 0.5])[1]]
    points = np.where((points[:, 2] == depth)[:, None], points, nearest)
    return np.where(known[:, None], exact, (points + points[twins] * FLIP) / 2)


def main() -> None:
    skin = make_skin(person_of(None, None, None))
    points, twins = symmetric_landmarks(portrait(skin))
    points, mesh = placed(skin, points, twins), skin_mesh(skin)
    near = KDTree(mesh.triangles_center).query(points, 40)[1]
    candidates = trimesh.triangles.closest_point(mesh.triangles[near.ravel()], np.repeat(points, 40, axis=0))
    candidates = candidates.reshape(468, 40, 3)
    best = np.arange(468), np.linalg.norm(candidates - points[:, None], axis=2).argmin(axis=1)
    weights = trimesh.triangles.points_to_barycentric(mesh.triangles[near[best]], candidates[best])
    corners = mesh.faces[near[best]]
    right = points[:, 0] < -1e-9
    corners[right], weights[right] = skin.layout.twins[corners[twins[right]]], weights[twins[right]]

    header = "# Written by find_head_landmarks.py: three skin vertices and their weights for each landmark.\n"
    header += "landmark,twin,a,b,c,weight_a,weight_b,weight_c"
    table = np.column_stack([np.arange(468), twins, corners, np.abs(weights)])
    np.savetxt(MESHES / "head_landmarks.csv", table, ["%d"] * 5 + ["%.6f"] * 3, ",", header=header, comments="")


if __name__ == "__main__":
    main()
