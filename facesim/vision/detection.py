"""Finding faces with no hint (Google's BlazeFace), whichever way up they are and however small."""

from collections.abc import Iterable

import numpy as np

from facesim.vision.frame import Frame, transform
from facesim.vision.landmarks import Box, landmarks_in, mesh_in, network_input
from facesim.vision.limits import MAX_FACES
from facesim.vision.network import anchors, probability, run_network

# name: input size [px], and for each layer of anchors the cells across and the anchors in a cell
_NEAR = "face_detection_short_range", 128, ((16, 2), (8, 6))
_FAR = "face_detection_full_range_sparse", 192, ((48, 1),)
_Detector = tuple[str, int, tuple[tuple[int, int], ...]]

SMALLEST_VIEW = 900
"""The side [px] of the largest view in which a face 48 px wide is still found."""
SURE = 14.0
"""The presence that a new face must have. Lower it for a picture that is known to hold a face."""
_CONVINCED = 0.74, 0.84  # the detector's scores, between which a turned face is excused from that
_HOPELESS = -5.0  # a presence that a better box does not mend
_ROOM = 1.5  # around a face, which the detectors need
_UPRIGHT = 0.04  # added to the score of a face that is the right way up
_QUARTER = np.pi / 2


def find_faces(picture: Frame | np.ndarray, least_presence: float = SURE) -> list[np.ndarray]:
    """The landmarks (478, 3) of each face in a frame or an RGB image, largest first."""
    frame = picture if isinstance(picture, Frame) else Frame.from_rgb(picture)
    views = search_views(frame.size)
    return faces_in(frame, views[:1], (), least_presence) or faces_in(frame, views[1:], (), least_presence)


def search_views(size: tuple[int, int]) -> list[Box]:
    """Where to look: the whole picture, then the same turned, then ever smaller tiles of it."""
    middle, side = (np.array(size) - 1) / 2, float(max(size))
    views = [Box(middle, side, turns * _QUARTER) for turns in (0, 2, 1, 3)]
    while side > SMALLEST_VIEW and len(views) < 64:
        side = max(side / 2.5, SMALLEST_VIEW)
        spans = [max(length - side, 0) for length in size]
        offsets = [np.linspace(-span / 2, span / 2, int(np.ceil(span / (0.85 * side))) + 1) for span in spans]
        views += [Box(middle + (x, y), side, 0.0) for y in offsets[1] for x in offsets[0]]
    return views


def faces_in(
    frame: Frame, views: Iterable[Box], known: Iterable[Box] = (), least_presence: float = SURE, least_side: float = 0
) -> list[np.ndarray]:
    """The landmarks (478, 3) of the faces in some views, largest first, but for those in `known` boxes.

    One whose box seems to be under `least_side` [px] is passed over.
    """
    taken, faces = list(known), []

    def confirm(found: list[tuple[float, Box]]) -> None:
        candidates = [box for _, box in found if box.side >= least_side]
        if len(candidates) > MAX_FACES:
            candidates.sort(key=lambda box: -box.side)
        for candidate in candidates:
            if len(taken) >= MAX_FACES or any(candidate.overlaps(box) for box in taken):
                continue
            landmarks = _confirm(frame, candidate, least_presence)
            if landmarks is not None and not any(Box.around(landmarks).overlaps(box) for box in taken):
                taken.append(Box.around(landmarks))
                faces.append(landmarks)

    for view in views:
        confirm(_detect(frame, view, _FAR))
        if not taken and max(frame.size) <= view.side < _ROOM * min(frame.size):  # a face may fill such a picture
            confirm(_detect(frame, Box(view.centre, _ROOM * min(frame.size), view.angle), _NEAR))
    return sorted(faces, key=lambda landmarks: -Box.around(landmarks).side)


def _confirm(frame: Frame, candidate: Box, least_presence: float) -> np.ndarray | None:
    """Ask the other detector, from close by, whether this is a face and which way up: the mesh fits any way."""
    best_score, best = 0.6, None
    for turns in (0, 2, 1, 3):
        close_up = Box(candidate.centre, _ROOM * candidate.side, candidate.angle + turns * _QUARTER)
        for score, box in _detect(frame, close_up, _NEAR):
            score += _UPRIGHT * (turns == 0)
            if score > best_score and box.overlaps(candidate) and np.cos(box.angle - close_up.angle) > 0.7:
                best_score, best = score, box
        if best_score > 0.9:
            break
    convinced = float(np.interp(best_score - _UPRIGHT, _CONVINCED, (0, 1)))
    landmarks = None if best is None else landmarks_in(frame, best, convinced * _HOPELESS)
    mesh = None if landmarks is None else mesh_in(frame, Box.around(landmarks), (1 - convinced) * least_presence)
    return mesh.landmarks if mesh and mesh.presence >= (1 - convinced * mesh.turned) * least_presence else None


def _detect(frame: Frame, view: Box, detector: _Detector) -> list[tuple[float, Box]]:
    """Scores and boxes, best first. Detections of one face are averaged."""
    name, pixels, layers = detector
    offsets, logits = run_network(name, network_input(frame, view, pixels) * 2 - 1)
    scores = probability(logits.ravel())
    likely = np.flatnonzero(scores > 0.4)
    shapes = offsets[0, likely, :8].reshape(-1, 4, 2)  # centre, size, right eye, left eye
    shapes[:, 0] += anchors(pixels, layers)[likely] - 0.5
    scores, found = scores[likely], []
    while len(scores):
        best = shapes[scores.argmax()]
        same = abs(shapes[:, 0] - best[0]).max(axis=1) <= abs(best[1, 0]) / 2
        centre, size, right_eye, left_eye = np.average(shapes[same], axis=0, weights=scores[same])
        angle = view.angle + float(np.arctan2(*(left_eye - right_eye)[::-1]))
        side = 1.5 * float(size.max()) * view.side / pixels
        found.append((float(scores.max()), Box(transform(view.to_picture(pixels), centre), side, angle)))
        shapes, scores = shapes[~same], scores[~same]
    return found
