"""A person's shape in depth, and the camera's focal length, from views at several head poses (bundle adjustment)."""

from dataclasses import dataclass, replace

import numpy as np

from facesim.tracking.camera import Camera, pose_slopes

_POSE_PRECISION = np.array([100, 100, 100, 1e3, 1e3, 1e3])  # keeps a view with few good points in its place
_FOCAL_SPREAD = 0.15  # of its logarithm


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    pose: np.ndarray
    """(6,)."""
    expression: np.ndarray
    """The displacement of each point from rest [m], (3, point)."""
    positions: np.ndarray
    """Where the points were seen [px], (2, point)."""
    weights: np.ndarray
    """The inverse standard deviation of each coordinate [1/px], (2, point)."""

    def error(self, rest: np.ndarray) -> np.ndarray:
        """[px], (2, point), if the resting points are `rest` (3, point)."""
        return self.positions - self.camera.project(self.pose, rest + self.expression)


def adjust(
    views: list[View], rest: np.ndarray, expected: np.ndarray, spread: np.ndarray, zoomed: float | None
) -> tuple[list[View], np.ndarray]:
    """One robust Gauss-Newton step on all poses and the resting points [m] (3, point).

    The points are held to `expected` within `spread` [m] (3,). The focal length is fitted too, unless `zoomed`,
    the logarithm of how far it has moved from the first guess, is None.
    """
    count, size = rest.shape[1], 6 * len(views) + 1
    own = np.zeros((3, 3, count), np.float32) + np.diag(spread**-2).astype(np.float32)[..., None]
    own_pull = ((expected - rest) / spread[:, None] ** 2).astype(np.float32)
    shared = np.zeros((size, 3, count), np.float32)
    outer = np.diag([*np.tile(_POSE_PRECISION, len(views)), 1e12 if zoomed is None else _FOCAL_SPREAD**-2])
    outer_pull = np.zeros(size)
    outer_pull[-1] = -(zoomed or 0) / _FOCAL_SPREAD**2
    for number, view in enumerate(views):
        by_point, by_view, error = _whitened(view, rest)
        block = [*range(6 * number, 6 * number + 6), size - 1]
        own += np.einsum("rap,rbp->abp", by_point, by_point)
        own_pull += np.einsum("rap,rp->ap", by_point, error)
        shared[block] += np.einsum("srp,rap->sap", by_view, by_point)
        flat = by_view.reshape(7, -1).astype(float)
        outer[np.ix_(block, block)] += flat @ flat.T
        outer_pull[block] += flat @ error.ravel()

    # Each point depends on no other, so the points are eliminated first (the Schur complement).
    unmix = np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(own.T.astype(float))).transpose(1, 2, 0), np.float32)
    coupling = np.einsum("abp,sbp->sap", unmix, shared).reshape(size, -1)
    pull = np.einsum("abp,bp->ap", unmix, own_pull).ravel()
    step = np.linalg.solve(outer - coupling @ coupling.T, outer_pull - coupling @ pull)
    moved = rest + np.einsum("abp,ap->bp", unmix, (pull - step.astype(np.float32) @ coupling).reshape(3, -1)).astype(
        np.float32
    )
    zoom = float(np.exp(np.clip(step[-1], -0.4, 0.4)))
    return [_stepped(view, change, zoom) for view, change in zip(views, step[:-1].reshape(-1, 6), strict=True)], moved


def _whitened(view: View, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Slopes by the points (2, 3, point) and by the pose and zoom (7, 2, point), and errors (2, point)."""
    points, error = rest + view.expression, view.error(rest)
    weights = view.weights / np.sqrt(1 + ((error * view.weights) ** 2).sum(axis=0) / 6)
    by_point = view.camera.slopes(view.pose, points) * weights[:, None]
    by_pose = np.einsum("rap,sap->srp", by_point, pose_slopes(view.pose, points))
    # A zoom is paired with a step back that keeps the face's size, so that it changes only the perspective.
    by_zoom = (view.positions - error - view.camera.centre) * weights + by_pose[5] * np.float32(view.pose[5])
    return by_point, np.concatenate([by_pose, by_zoom[None]]), error * weights


def _stepped(view: View, change: np.ndarray, zoom: float) -> View:
    pose = (view.pose + change) * [1, 1, 1, 1, 1, zoom]
    return replace(view, pose=pose, camera=replace(view.camera, focal=view.camera.focal * zoom))
