"""The light that a face is drawn in."""

from dataclasses import dataclass

import numpy as np

from facesim.errors import FacesimError
from facesim.rotations import head_rotation


@dataclass(frozen=True)
class Light:
    """A key light, with a fill from the other side. They stand still while the head turns."""

    azimuth: float = -24.0
    """From the camera towards the picture's right, which is the subject's left [degrees]."""
    elevation: float = 30.0
    """Above the camera [degrees]."""
    softness: float = 0.5
    """0 is a bare lamp in a dark room, and 1 an overcast sky."""

    def __post_init__(self) -> None:
        for name, low, high in (("azimuth", -180, 180), ("elevation", -90, 90), ("softness", 0, 1)):
            if not low <= (value := getattr(self, name)) <= high:
                raise FacesimError(f"the light's {name} {value:g} is out of range: give {low} to {high}")

    @property
    def directions(self) -> np.ndarray:
        """Towards the key and the fill, (2, 3)."""
        return head_rotation([self.azimuth, -50 * np.tanh(self.azimuth / 20)], [self.elevation, 0])[..., 2]

    @property
    def powers(self) -> np.ndarray:
        """Of the key, the fill and the ambient light, (3,)."""
        return np.array([1.0, 0.05, 0.07]) + self.softness * np.array([-0.52, 0.22, 0.27])
