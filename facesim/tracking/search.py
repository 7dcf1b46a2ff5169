"""Where and when to look for faces that are not being followed."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from facesim.tracking.detection import Detection, detect
from facesim.vision.ahead import helper
from facesim.vision.detection import SURE, faces_in, search_views
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box
from facesim.vision.limits import MIN_FACE_WIDTH

_SCOUTING_PAUSE = 0.75  # [s], while nobody is missing
_SCOUT_FRAMES = 12  # that a scout may take, while nobody is missing; waiting for it sooner stalls the fit
_JUST_LOST = 0.3  # [s]
_SURELY_SMALL = 1.2 * MIN_FACE_WIDTH  # a detector's box is about 1.6 times as wide as its face


class Missing(NamedTuple):
    """Where and when [s] someone was seen, or will be."""

    box: Box
    time: float
    followed: bool


class Search:
    def __init__(self) -> None:
        self.left_out = False
        """Whether a face has been passed over for being too small."""
        self._turn = -1
        self._scouted_at = 0.0
        self._scouting: tuple[int, list[Box], Future[list[np.ndarray]]] | None = None

    def skimmed(self, frames: Iterable[Frame]) -> Iterator[list[Detection]]:
        """The faces in each of some frames that are spread through the footage."""
        boxes: list[Box] = []
        for turn, frame in enumerate(frames):
            faces = self._near(frame, boxes)
            if len(faces) < max(len(boxes), 1) or turn % 6 == 0:
                views = search_views(frame.size)
                taken = [face.box for face in faces]
                faces += self._within(frame, views[:1] + views[4:] * (turn % 18 == 0), taken)
                faces = faces or self._within(frame, views[1:])
            yield faces
            boxes = [face.box for face in faces]

    def others(self, frame: Frame, present: list[Box], missing: list[Missing], urgent: bool) -> list[Detection]:
        """Faces in the frame besides those that are present. Most frames are not searched at all."""
        missing = sorted(missing, key=lambda one: abs(one.time - frame.time))
        # The landmark model holds on to a half-covered or blurred face that the detector would pass over.
        just_lost = [one.box for one in missing if one.followed and frame.time - one.time < _JUST_LOST]
        faces = self._near(frame, just_lost, present)
        boxes = present + [face.box for face in faces]
        if urgent or not present:
            views = list(self._views(frame, missing, 16 if urgent else 2))
        else:
            views = self._scout(frame, missing, boxes)
        return faces + self._within(frame, views, boxes)

    def keeps(self, face: Detection, least: float = MIN_FACE_WIDTH) -> bool:
        """Whether a face is wide enough [px] to be measured."""
        self.left_out |= face.width < least
        return face.width >= least

    def _scout(self, frame: Frame, missing: list[Missing], boxes: list[Box]) -> list[Box]:
        """Views that showed someone else a few frames ago. They were looked at meanwhile, in another thread."""
        if self._scouting:
            index, views, faces = self._scouting
            if frame.index < index + (2 if missing else _SCOUT_FRAMES):
                return []
            self._scouting = None
            if faces.result():
                return views
        if missing or frame.time - self._scouted_at > _SCOUTING_PAUSE:
            views, self._scouted_at = list(self._views(frame, missing, 1)), frame.time
            looking = helper("scout", urgent=False).submit(faces_in, frame, views, boxes, SURE, self._least_side)
            self._scouting = frame.index, views, looking
        return []

    def _views(self, frame: Frame, missing: list[Missing], effort: int) -> Iterator[Box]:
        """The whole picture, the places where the missing were seen, and one of the other views in turn."""
        whole, *others = search_views(frame.size)
        turn = self._turn = self._turn + 1
        yield whole
        for box, *_ in missing[:effort]:
            if box.side < 0.2 * whole.side or np.cos(box.angle) < 0.8:  # the whole would not show them
                yield Box(box.centre, min(4 * box.side, whole.side), box.angle)
        if effort > 1 or turn % 3 == 0:
            yield others[(turn if effort > 1 else turn // 3) % len(others)]

    @property
    def _least_side(self) -> float:
        """One small face is enough to warn of, and the rest need not be looked at."""
        return _SURELY_SMALL * self.left_out

    def _near(self, frame: Frame, boxes: list[Box], known: Iterable[Box] = ()) -> list[Detection]:
        faces, taken = [], list(known)
        for box in boxes:
            face = detect(frame, box, SURE)
            if face and np.hypot(*(face.box.centre - box.centre)) > 0.03 * box.side:
                face = detect(frame, face.box, SURE)
            if face and not any(face.box.overlaps(other) for other in taken) and self.keeps(face):
                taken.append(face.box)
                faces.append(face)
        return faces

    def _within(self, frame: Frame, views: Iterable[Box], known: Iterable[Box] = ()) -> list[Detection]:
        found = (detect(frame, Box.around(one), 0) for one in faces_in(frame, views, known, SURE, self._least_side))
        return [face for face in found if face and self.keeps(face)]
