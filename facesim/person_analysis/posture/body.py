"""Posture measures from Google's body-pose model (BlazePose), which needs no background."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from facesim.vision.frame import Frame, transform
from facesim.vision.landmarks import Box, network_input
from facesim.vision.network import anchors, probability, run_network

SHOULDERS, HIPS, KNEES, ANKLES = [11, 12], [23, 24], [25, 26], [27, 28]
_OUTLINE = [27, 25, 23, 11, 12, 24, 23, 24, 26, 28]

_DETECTOR_PIXELS, _PIXELS = 224, 256
_ANCHORS = anchors(_DETECTOR_PIXELS, ((28, 2), (14, 2), (7, 6)))


@dataclass(frozen=True)
class Sighting:
    """One look at the person."""

    time: float
    measures: dict[str, float]
    """Empty if nobody is seen whole."""
    outline: np.ndarray
    """A line to draw [px], (point, 2)."""
    sure: bool = False
    """Whether this is beyond doubt a person."""


@dataclass(frozen=True)
class _Body:
    pixels: np.ndarray
    """[px], (joint, 2)."""
    metres: np.ndarray
    """Along the picture's axes, so y is down [m], (joint, 3)."""
    box: Box
    """Where to look next."""
    presence: float


def body_sightings(frames: Iterable[Frame]) -> Iterator[Sighting]:
    last = None
    for turn, frame in enumerate(frames):
        body = (last and _body_in(frame, last.box)) or _find_body(frame, _views(frame)[turn % 2 :: 2], last)
        last = body or last
        if body and _legs_in_view(body, frame):
            yield Sighting(frame.time, _measures(body), body.pixels[_OUTLINE], sure=body.presence > 0.97)
        else:
            yield Sighting(frame.time, {}, np.empty((0, 2)))


def _measures(body: _Body) -> dict[str, float]:
    shoulders, hips, knees, ankles = (body.metres[joints] for joints in (SHOULDERS, HIPS, KNEES, ANKLES))
    trunk, thighs, shins = (hips - shoulders).mean(0), hips - knees, ankles - knees
    bend = (thighs * shins).sum(1) / np.linalg.norm(thighs, axis=1) / np.linalg.norm(shins, axis=1)
    seen_shin = np.linalg.norm(body.pixels[ANKLES] - body.pixels[KNEES], axis=1).max()
    return {
        "shoulder_height": float((ankles - shoulders)[:, 1].mean()),  # m above the ankles
        "trunk_slope": float(np.degrees(np.arcsin(trunk[1] / np.linalg.norm(trunk)))),
        # In shin lengths, and in the picture, because the model's depths are much less sure than its pixels.
        "thigh_drop": float((body.pixels[KNEES] - body.pixels[HIPS])[:, 1].mean() / seen_shin),
        "knee_angle": float(np.degrees(np.arccos(np.clip(bend, -1, 1))).max()),
    }


def _legs_in_view(body: _Body, frame: Frame) -> bool:
    """The model makes up legs for a bust."""
    inside = (np.abs(body.pixels / frame.size - 0.5) < 0.52).all(axis=1)
    return bool(inside[KNEES].any() and inside[HIPS].any())


def _views(frame: Frame) -> list[Box]:
    """The detector expects someone upright and near, so the picture is also turned on each side, and cut in three."""
    middle, long, short = (np.array(frame.size) - 1) / 2, max(frame.size), min(frame.size)
    slack = (np.array(frame.size) - 0.8 * short) / 2 * (np.array(frame.size) == long)
    whole = [Box(middle, long, angle) for angle in (0, np.pi / 2, -np.pi / 2)]
    return whole + [Box(middle + shift * slack, short, 0) for shift in (0, -1, 1)]


def _find_body(frame: Frame, views: list[Box], last: _Body | None) -> _Body | None:
    """Coats and curtains can pass for a body, so one in a new place must be clear."""
    for view in views:
        offsets, logits = run_network("pose_detection", _input(frame, view, _DETECTOR_PIXELS) * 2 - 1)
        best = logits.argmax()
        if probability(logits.max()) > 0.3:
            axis = transform(view.to_picture(_DETECTOR_PIXELS), offsets[0, best, 4:8].reshape(2, 2) + _ANCHORS[best])
            rough = _body_in(frame, _box(*axis))
            if rough and (body := _body_in(frame, rough.box, 0.5 if last and last.box.overlaps(rough.box) else 0.9)):
                return body
    return None


def _body_in(frame: Frame, box: Box, least_presence: float = 0.5) -> _Body | None:
    joints, presence, _, _, world = run_network("pose_landmark_full", _input(frame, box, _PIXELS))
    if presence.item() < least_presence:
        return None
    pixels = transform(box.to_picture(_PIXELS), joints.reshape(-1, 5)[:, :2])
    cosine, sine = np.cos(box.angle), np.sin(box.angle)
    metres = world.reshape(-1, 3) @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
    return _Body(pixels, metres, _box(pixels[33], pixels[34]), presence.item())


def _box(hips: np.ndarray, above_head: np.ndarray) -> Box:
    across, down = above_head - hips
    return Box(hips, 2.5 * float(np.hypot(across, down)), float(np.arctan2(across, -down)))


def _input(frame: Frame, box: Box, pixels: int) -> np.ndarray:
    """These models were trained with black beyond the picture's edge."""
    to_picture, steps = box.to_picture(pixels), np.arange(pixels, dtype=np.float32)
    inside = np.ones((pixels, pixels), bool)
    for (across, down, start), length in zip(to_picture[:2].tolist(), frame.size, strict=True):
        inside &= np.abs(across * steps + (down * steps + start - length / 2)[:, None]) < length / 2
    return network_input(frame, box, pixels) * inside[..., None]
