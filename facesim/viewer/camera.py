"""Where the head is seen from. Positions in the picture are in pixels from its top left corner."""

import numpy as np
import pyvista as pv

from facesim.rendering.scene import Scene

_ZOOMS = (0.6, 6.0)
_CLOSE_UP = 1.15
_PIVOT_DEPTH = 0.07  # behind the eyes, as a share of the camera's distance


class Camera:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._vtk, self._own = scene, scene.plotter.camera, pv.Camera()
        self._aimed: tuple[float, ...] = ()
        self.size = (640, 480)
        self.reset()

    def reset(self) -> None:
        self._orbit, self.magnification, self._pan = np.zeros(2), 1.0, np.zeros(2)

    @property
    def state(self) -> tuple[float, ...]:
        return (*self.size, *self._orbit, self.magnification, *self._pan)

    def orbit(self, shift: np.ndarray) -> None:
        self._orbit = np.clip(self._orbit + shift * [-200, 200] / self.size[1], [-110, -70], [110, 70])

    def pan(self, shift: np.ndarray) -> None:
        self._pan = np.clip(self._pan + shift * [-2, 2] / self.size, -self.magnification, self.magnification)

    def zoom(self, factor: float, about: np.ndarray) -> None:
        """Zooming in keeps the point under the pointer there; zooming out leads back to the middle."""
        before, self.magnification = self.magnification, float(np.clip(self.magnification * factor, *_ZOOMS))
        point = (about / self.size - 0.5) * [2, -2]
        if factor >= 1:
            self._pan = (self._pan + point) * self.magnification / before - point
        else:
            self._pan = self._pan * (self.magnification - _ZOOMS[0]) / max(before - _ZOOMS[0], 1e-6)

    def aim(self, jitter: np.ndarray | float = 0.0) -> None:
        """Set VTK's camera, which all pages share, shifted by a part of a pixel."""
        if self._aimed != self.state:
            self._aimed, self._scene.size = self.state, self.size
            self._scene.reset_camera()
            self._own.DeepCopy(self._vtk)
            self._own.SetDistance(self._own.GetDistance() * (1 + _PIVOT_DEPTH))
            self._own.Azimuth(self._orbit[0])
            self._own.Elevation(self._orbit[1])
            self._own.Zoom(_CLOSE_UP * self.magnification)
        self._vtk.DeepCopy(self._own)
        self._vtk.SetWindowCenter(*(self._pan + 2 * np.divide(jitter, self.size)))

    @property
    def backward(self) -> np.ndarray:
        """The direction toward the camera, (3,)."""
        self.aim()
        return -np.array(self._vtk.GetDirectionOfProjection())

    def project(self, points: np.ndarray) -> np.ndarray:
        """Column, row and depth (point, 3) of drawn points (point, 3)."""
        return _through(self._projection(), points)

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        return _through(np.linalg.inv(self._projection()), pixels)

    def _projection(self) -> np.ndarray:
        self.aim()
        width, height = self.size
        to_pixels = np.diag([width / 2, -height / 2, 1, 1])
        to_pixels[:2, 3] = width / 2, height / 2
        return to_pixels @ pv.array_from_vtkmatrix(
            self._vtk.GetCompositeProjectionTransformMatrix(width / height, -1, 1)
        )


def _through(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    mapped = points @ matrix[:, :3].T + matrix[:, 3]
    return mapped[:, :3] / mapped[:, 3:]
