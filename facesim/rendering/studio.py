"""What is slow to set up for drawing a face, kept from one picture to the next."""

from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.face import Face
from facesim.rendering.hair import without_hair
from facesim.rendering.look import Look

if TYPE_CHECKING:
    from facesim.physics.simulator import Simulator
    from facesim.rendering.portrait.sitter import Sitter


class Stage(Protocol):
    def draw(self, vertices: np.ndarray, angles: np.ndarray, alpha: bool) -> np.ndarray:
        """RGB, or with `alpha` premultiplied RGBA, (row, column, 3 or 4), uint8."""

    def outline(self, angles: np.ndarray) -> np.ndarray:
        """Round the face at rest [px], (point, 2)."""

    def close(self) -> None: ...


class Bust:
    """A head under studio light."""

    def __init__(self, face: Face, look: Look, still: bool) -> None:
        from facesim.rendering.scene import Scene

        head = face.head if look.hair else without_hair(face.head)
        self.scene = Scene(head, look.pixels, look.yaw, None, 2 if still else 1.5, look.light, look.view)
        self.close = self.scene.close

    def draw(self, vertices: np.ndarray, angles: np.ndarray, alpha: bool) -> np.ndarray:
        self.scene.show(vertices, angles)
        return self.scene.cutout() if alpha else self.scene.image()

    def outline(self, angles: np.ndarray) -> np.ndarray:
        return self.scene.project(self.scene.posed(self.scene.head.landmarks[list(contours.OVAL)], angles))

    def drawn_vertices(self) -> np.ndarray:
        """Column, row and nearness [m], (vertex, 3)."""
        return np.column_stack([self.scene.project(self.scene.vertices), self.scene.vertices[:, 2]])


class Studio:
    """Holds the last stage and the last simulator. Use it in a `with` block."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._staged: tuple[object, Stage] | None = None
        self._cast: tuple[object, Sitter, Face] | None = None
        self._simulated: tuple[object, Simulator] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def cast(self, face: Face, look: Look) -> Face:
        """The face to simulate: this one, or one of the photo's shape that is as strong and as stiff."""
        if not look.photo:
            return face
        if not self._cast or self._cast[0] != (face, look.photo):
            from facesim.rendering.portrait.sitter import Sitter

            sitter = Sitter.of(look.photo)
            self._cast = (face, look.photo), sitter, replace(face, head=sitter.head, name=str(look.photo))
        return self._cast[2]

    def stage(self, face: Face, look: Look, still: bool) -> Stage:
        """For a face that was `cast`."""
        key = face.head, look.drawing, still
        if not self._staged or self._staged[0] != key:
            self._staged = None
            self._open.close()
            if look.photo and self._cast:
                from facesim.rendering.portrait.stage import Portrait

                self._staged = key, Portrait(self._cast[1])
            else:
                self._staged = key, Bust(face, look, still)
            self._open.callback(self._staged[1].close)
        return self._staged[1]

    def simulator(self, face: Face, device: str) -> "Simulator":
        from facesim.physics.simulator import Simulator

        if not self._simulated or self._simulated[0] != (face, device):
            self._simulated = (face, device), Simulator(face, device)
        return self._simulated[1]
