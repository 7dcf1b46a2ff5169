"""Whether the pictures in a folder are a video's frames, or separate photos that a camera has numbered."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from facesim.errors import FacesimError
from facesim.vision.frame import Frame, similarity

_PAIRS = 16
_FEWEST_WITH_A_CUT = 30  # a video of this many frames may have one cut; among fewer, it is a change of sitter
_UNCHANGED = 10  # levels, at the most changed pixel of a thumbnail
_ALIKE = 0.8  # a face correlates by over 0.9 with itself a frame later, and by under 0.8 with another
_OTHER_FACE = 0.65  # 95% of pairs of people fall under this; a face that only moves or smiles rarely does
_DISTANT = 100  # a face whose box is narrower than this [px], in a wider scene, has too little detail to tell
_PIXELS, _PATCH, _SLACK = 96, 22, 4


def are_continuous(pictures: Sequence[Path], read: Callable[[Path], np.ndarray]) -> bool:
    """Whether the face carries on from each of two or more pictures to the next, by pairs from all through them."""
    firsts = np.unique(np.linspace(0, len(pictures) - 2, _PAIRS).round().astype(int))
    cuts, jumps = int(len(pictures) >= _FEWEST_WITH_A_CUT), max(len(firsts) // 4, 1)  # that are still allowed
    for first in firsts:
        with suppress(FacesimError):  # whoever reads them all will report it
            score = _similarity(*(Frame.from_rgb(read(path)) for path in pictures[first : first + 2]))
            cuts, jumps = cuts - (score < _OTHER_FACE), jumps - (score < _ALIKE)
        if min(cuts, jumps) < 0:
            return False
    return True


def _similarity(earlier: Frame, later: Frame) -> float:
    """The correlation of the most alike faces; 1 if nothing changed, or if there are none to compare."""
    thumbnails = [cv2.resize(frame.grey, (64, 64), interpolation=cv2.INTER_AREA) for frame in (earlier, later)]
    if cv2.absdiff(*thumbnails).max() <= _UNCHANGED:
        return 1.0
    return max((_correlation(*pair) for pair in product(_faces(earlier), _faces(later))), default=1.0)


def _faces(frame: Frame) -> list[np.ndarray]:
    """The detail of each face that is near enough, free of exposure and shading, (_PIXELS, _PIXELS)."""
    from facesim.vision.detection import find_faces
    from facesim.vision.landmarks import Box

    faces = []
    for box in map(Box.around, find_faces(frame)):
        if box.side >= min(_DISTANT, min(frame.size) / 2):
            crop = frame.grey_crop(similarity(box.centre, 0.62 * box.side, box.angle, _PIXELS), _PIXELS)
            light = np.log(crop.astype(np.float32) + 10)
            detail = cv2.GaussianBlur(light, (0, 0), 0.8) - cv2.GaussianBlur(light, (0, 0), 2)
            faces.append(detail / np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 4) + 1e-5))
    return faces


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    """The median over patches, each of which may slide a little."""
    starts = range(_SLACK, _PIXELS - _PATCH, _PATCH)
    scores = [
        cv2.matchTemplate(
            other[y - _SLACK : y + _PATCH + _SLACK, x - _SLACK : x + _PATCH + _SLACK],
            one[y : y + _PATCH, x : x + _PATCH],
            cv2.TM_CCOEFF_NORMED,
        ).max()
        for y in starts
        for x in starts
    ]
    return float(np.median(scores))
