"""Angles of the head and the eyes that are added to a track's own."""

from dataclasses import dataclass, replace

import numpy as np

from facesim.errors import FacesimError
from facesim.rotations import head_rotation
from facesim.track import Track

AT_CAMERA = "camera"
_WIDEST_GAZE = 50.0  # [degrees]


@dataclass(frozen=True)
class Posture:
    """In degrees."""

    pitch: float = 0.0
    """Lifts the nose."""
    roll: float = 0.0
    """Lifts the subject's left ear."""
    gaze: tuple[float, float] | str | None = None
    """Yaw and pitch in the head, or `camera`, which keeps the eyes on the viewer however the head turns."""

    def __post_init__(self) -> None:
        if not (abs(self.pitch) <= 60 and abs(self.roll) <= 60):
            raise FacesimError(f"pitch {self.pitch:g} or roll {self.roll:g} is out of range: give -60 to 60 degrees")
        if self.gaze is None or isinstance(self.gaze, str) and self.gaze == AT_CAMERA:
            return
        if isinstance(self.gaze, str) or len(self.gaze) != 2 or not (np.abs(self.gaze) <= _WIDEST_GAZE).all():
            raise FacesimError(f"the gaze is a yaw and a pitch, each up to {_WIDEST_GAZE:g} degrees, or {AT_CAMERA}")

    def applied_to(self, track: Track, stance: float) -> Track:
        """`stance` is the yaw of the whole bust."""
        angles = track.head_angles + [0, self.pitch, self.roll]
        columns = {"head_pitch": angles[:, 1], "head_roll": angles[:, 2]} if self.pitch or self.roll else {}
        if isinstance(self.gaze, str):
            x, y, z = (head_rotation(stance, 0) @ head_rotation(*angles.T))[:, 2].T
            gaze = np.degrees([np.arctan2(x, z), np.arcsin(y.clip(-1, 1))]).clip(-_WIDEST_GAZE, _WIDEST_GAZE)
            columns |= {"gaze_yaw": gaze[0], "gaze_pitch": gaze[1]}
        elif self.gaze is not None:
            columns |= dict(zip(("gaze_yaw", "gaze_pitch"), (track.gaze + self.gaze).T, strict=True))
        return replace(track, columns={**track.columns, **columns})
