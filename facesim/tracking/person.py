"""A Person: the bundled head's muscles on one person's resting shape, and how that person looks at rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from facesim import facs
from facesim.anatomy import contours
from facesim.tracking.camera import Camera
from facesim.tracking.estimation import priors
from facesim.tracking.estimation.rest import Rest
from facesim.tracking.model import basis_by_axis, sparse_rows, template_model
from facesim.tracking.template import CUT, LANDMARKS, template
from facesim.vision.flow import Reference


@dataclass(frozen=True, eq=False)
class Person:
    rest: np.ndarray
    """The template's points on the resting face, in the head frame, with 63 mm between the pupils [m], (point, 3)."""
    image: np.ndarray | None = None
    """The resting face's luma as seen through the template's nodes, (row, column), float32."""
    camera: Camera | None = None
    """As fitted to the footage that the person was learnt from."""
    resting: Rest | None = None
    """How the reader sees the resting face, and how well that is known."""
    given: bool = False
    """Whether the resting face was named, and not estimated from the footage that is fitted."""

    @classmethod
    def with_landmarks(cls, landmarks: np.ndarray) -> Self:
        """The person whose resting face has these landmarks [m] (478, 3)."""
        change = (landmarks - template().points[LANDMARKS]).astype(np.float32)
        return cls(template().points + np.vstack([change, template().nodes_from_landmarks @ change]))

    @property
    def rest_landmarks(self) -> np.ndarray:
        """[m], (478, 3)."""
        return self.rest[LANDMARKS]

    @cached_property
    def term_gains(self) -> np.ndarray:
        """What the model's terms are multiplied by (term,): lids have as far to go as this person's eyes are open."""
        gains = np.append(priors.motion_gains(), 1).astype(np.float32)
        for side in facs.SIDES:
            share = _opening(self.rest, side) / _opening(template().points, side)
            gains[facs.INDEX[f"orbicularis_oculi_palpebral_{side}"]] *= np.clip(share, 0.4, 1.4)
        return gains[template_model().factors].prod(axis=1)

    def terms(self, activations: np.ndarray) -> np.ndarray:
        """The model's (term,) at activations (actuator,), but for those that hardly count."""
        terms = template_model().terms(activations) * self.term_gains
        return terms * (abs(terms) > 0.01)

    def displacement(self, activations: np.ndarray) -> np.ndarray:
        """Of the template's points from rest [m], (3, point), at activations (actuator,)."""
        return (sparse_rows(self.terms(activations)[None]) @ basis_by_axis()).reshape(3, -1)

    def shape(self, activations: np.ndarray) -> np.ndarray:
        """The template's points in the head frame [m], (3, point)."""
        return self.displacement(activations) + self.rest.T

    def without(self, activations: np.ndarray) -> Self:
        """This person, if what was taken for their resting shape held these activations (actuator,)."""
        return replace(self, rest=self.rest - self.displacement(activations).T)

    @cached_property
    def reference(self) -> Reference:
        assert self.image is not None
        return Reference(self.image, template().mask, CUT)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.rest, self.image, self.camera, self.resting, self.given)


def _opening(points: np.ndarray, side: str) -> float:
    upper, lower = (list(lid[side][3:6]) for lid in (contours.UPPER_LID, contours.LOWER_LID))
    return float(np.mean(points[upper, 1] - points[lower, 1]))
