"""A Clip: what recognition is given of one face."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from facesim import facs
from facesim.errors import FacesimError
from facesim.recognition import actions
from facesim.recognition.signals import held
from facesim.track import Track

_LONGEST_GAP = 0.5  # [s]; the face may have done anything in a longer one


@dataclass(frozen=True, eq=False)
class Clip:
    track: Track
    """The rows in which the face was seen."""
    watched: Mapping[str, np.ndarray] = field(default_factory=dict)
    """What methods measured in the pictures for themselves, each (frame, ...). A track alone gives none."""
    other_clips: tuple["Clip", ...] = ()
    """Other clips of the same person. They carry no labels."""

    @classmethod
    def of(cls, track: Track, face_id: int | None = None, name: object = "the track") -> Self:
        """The clip of one face: `face_id`, or the living one seen longest."""
        if len(track):
            track = track.one_face(face_id, name)
            track = track.rows(np.isfinite(track.activations).all(axis=1))
        if not len(track):
            raise FacesimError("the face is lost in every row of the track; fit footage in which it can be seen")
        return cls(track)

    def __len__(self) -> int:
        return len(self.track)

    def rows(self, rows: slice) -> Self:
        return replace(self, track=self.track.rows(rows), watched={k: v[rows] for k, v in self.watched.items()})

    @property
    def time(self) -> np.ndarray:
        """[s], (frame,)."""
        return self.track.time

    @property
    def duration(self) -> float:
        """[s]."""
        return float(self.time[-1] - self.time[0])

    @cached_property
    def activations(self) -> np.ndarray:
        """(frame, actuator)."""
        return self.track.activations

    @cached_property
    def sd(self) -> np.ndarray:
        """Of the activations, (frame, actuator); zero where the track gives none."""
        return np.stack([self.column(f"{name}_sd") for name in facs.ACTUATORS], axis=1)

    def column(self, name: str) -> np.ndarray:
        """A column that a track need not have, with zero for what is missing, (frame,)."""
        return np.nan_to_num(self.track.columns.get(name, np.zeros(len(self))), posinf=0, neginf=0)

    @cached_property
    def interval(self) -> float:
        """The usual time between frames [s]."""
        steps = np.diff(self.time)
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1 / 30

    def frames_in(self, seconds: float) -> int:
        """The odd number of frames that lasts about so long."""
        return 2 * int(min(seconds / self.interval / 2, len(self))) + 1

    @cached_property
    def stretches(self) -> list[slice]:
        """The runs of frames between the times when the face was lost."""
        cuts = np.flatnonzero(np.diff(self.time) > max(_LONGEST_GAP, 3 * self.interval)) + 1
        return list(map(slice, [0, *cuts], [*cuts, len(self)]))

    @cached_property
    def levels(self) -> np.ndarray:
        """Of the actions, (frame, action)."""
        return actions.action_levels(self.activations)

    @cached_property
    def held(self) -> np.ndarray:
        """The part of each level that lasts, (frame, action). In speech it must last longer."""
        brief, long = (
            np.concatenate([held(self.levels[rows], self.frames_in(seconds)) for rows in self.stretches])
            for seconds in (actions.HOLD, actions.HOLD_IN_SPEECH)
        )
        return brief + self.talking[:, None] * (long - brief)

    @cached_property
    def talking(self) -> np.ndarray:
        """From 0 to 1, (frame,)."""
        return np.concatenate([actions.talking(self.levels[rows], self.frames_in) for rows in self.stretches])
