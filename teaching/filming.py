"""What cameras, rooms, hair and glasses do to a picture of a face."""

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.rendering.scene import BACKGROUND

_FULL_BEARD = [93, 207, 164, 427, 323, 288, 365, 378, 152, 149, 136, 58]
_GOATEE = [212, 165, 164, 391, 432, 379, 377, 148, 150]


def filmed(image: np.ndarray, landmarks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """An RGB picture with these landmarks [px] (478, 3), spoilt and resized."""
    picture, span = image.astype(np.float32) / 255, float(np.linalg.norm(landmarks[263] - landmarks[33]))
    backdrop = (abs(image.astype(int) - BACKGROUND) < 3).all(axis=2, keepdims=True)
    if random.random() < 0.12:
        picture = _with_beard(picture, landmarks, span, random)
    if random.random() < 0.25:
        picture = _with_shaded_eyes(picture, landmarks, span, random)
    if random.random() < 0.15:
        picture = _with_fringe(picture, landmarks, span, random)
    if random.random() < 0.15:
        picture = _with_glasses(picture, landmarks, span, random)

    shading = random.exponential(0.17) * np.tanh(1.5 * clouds(random, image.shape, 3)) + 0.04 * clouds(
        random, image.shape, 24
    )
    picture = picture ** random.uniform(0.6, 1.6) * np.exp(shading + random.normal(0, 0.07, 3))
    x, y = landmarks[:468, :2].astype(int).clip(0, np.array(image.shape[1::-1]) - 1).T
    level = np.exp(random.uniform(np.log(0.13), np.log(0.85)))  # from the darkest skin to the palest
    picture *= level / (picture[y, x].mean() + 0.02)
    picture += random.exponential(0.08) * np.maximum(clouds(random, image.shape, 12) - 0.8, 0)  # sheen
    room = random.uniform(0.1, 0.9) + random.uniform(0, 0.35) * clouds(random, image.shape, 7)
    picture = np.where(backdrop, room, picture).clip(0, 1) + max(random.normal(0, 0.05), 0)
    if random.random() < 0.3:
        picture = picture.mean(axis=2, keepdims=True).repeat(3, axis=2)

    scale = random.uniform(0.45, 1.3)
    picture = cv2.resize(picture.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    picture += random.uniform(-0.8, 1.0) * (picture - cv2.GaussianBlur(picture, (0, 0), 1.2))
    noisy = 255 * picture + random.normal(0, random.uniform(0, 3), (*picture.shape[:2], 1))
    saved = cv2.imencode(
        ".jpg", noisy.clip(0, 255).astype("u1"), [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 98))]
    )
    return cv2.imdecode(saved[1], cv2.IMREAD_COLOR)


def clouds(random: np.random.Generator, shape: tuple[int, ...], cells: int) -> np.ndarray:
    """Smooth noise of about unit size, (row, column, 1)."""
    return cv2.resize(random.normal(size=(cells, cells)).astype("f4"), shape[1::-1], interpolation=cv2.INTER_CUBIC)[
        ..., None
    ]


def _with_beard(picture: np.ndarray, landmarks: np.ndarray, span: float, random: np.random.Generator) -> np.ndarray:
    outline = landmarks[_FULL_BEARD if random.random() < 0.6 else _GOATEE, :2]
    outline += random.uniform(0, 0.25) * (outline - landmarks[2, :2]) * (outline[:, 1:] > landmarks[17, 1])
    hair = cv2.fillPoly(np.zeros(picture.shape[:2], np.float32), [outline.astype(np.int32)], 1)
    hair = cv2.GaussianBlur(hair, (0, 0), 0.04 * span)
    cv2.fillPoly(hair, [landmarks[contours.OUTER_LIPS, :2].astype(np.int32)], 0)
    strands = cv2.GaussianBlur(random.normal(size=hair.shape).astype("f4"), (0, 0), 0.6, sigmaY=1.6)
    cover = (cv2.GaussianBlur(hair, (0, 0), 1) * (random.uniform(0.3, 1) + 0.7 * strands)).clip(0, 1)[..., None]
    return picture + cover * (random.uniform(0.15, 0.8) ** 3 - picture)


def _with_shaded_eyes(
    picture: np.ndarray, landmarks: np.ndarray, span: float, random: np.random.Generator
) -> np.ndarray:
    """As under deep brows, a light from above or make-up."""
    y, x = np.indices(picture.shape[:2], np.float32)
    across, down = span * random.uniform((0.12, 0.06), (0.22, 0.13))
    shade = sum(np.exp(-0.5 * (((x - u) / across) ** 2 + ((y - v) / down) ** 2)) for u, v, _ in landmarks[[468, 473]])
    return picture * np.exp(-random.uniform(0.1, 0.7) * shade)[..., None]


def _with_fringe(picture: np.ndarray, landmarks: np.ndarray, span: float, random: np.random.Generator) -> np.ndarray:
    picture, down = np.ascontiguousarray(picture), (landmarks[168] - landmarks[10])[:2]
    across, colour = (landmarks[263] - landmarks[33])[:2], random.uniform(0.03, 0.4) * np.array([1.2, 0.9, 0.7])
    length, slant, sweep = random.uniform(0.25, 0.65), random.normal(0, 0.2), random.normal(0, 0.15)
    for place in random.uniform(-0.65, 0.65, 160):
        root = landmarks[10, :2] + place * across - 0.35 * down
        tip = (
            root + (0.35 + length + slant * place + random.normal(0, 0.07)) * down + random.normal(sweep, 0.04) * across
        )
        shade = (colour * random.uniform(0.6, 1.4)).tolist()
        cv2.line(picture, root.astype(int).tolist(), tip.astype(int).tolist(), shade, max(1, int(span / 60)))
    return picture


def _with_glasses(picture: np.ndarray, landmarks: np.ndarray, span: float, random: np.random.Generator) -> np.ndarray:
    frames = np.zeros(picture.shape[:2], np.uint8)
    across, turn = (landmarks[263] - landmarks[33])[:2], np.linspace(0, 2 * np.pi, 32)[:, None]
    down, roundness = np.array([-1, 1]) * across[::-1], random.uniform(0.45, 1)
    x, y = (np.sign(wave) * abs(wave) ** roundness for wave in (np.cos(turn), np.sin(turn)))
    rim = 0.28 * x * across + (random.uniform(0.16, 0.25) * y + random.uniform(0.03, 0.1)) * down
    lines = [landmarks[168, :2] + side * 0.37 * across + rim for side in (1, -1)]
    lines.append(landmarks[168, :2] + np.array([[-0.09], [0.09]]) * across)
    thickness = max(1, round(span * random.uniform(0.005, 0.04)))
    cv2.polylines(frames, [(16 * line).astype(np.int32) for line in lines], False, 255, thickness, cv2.LINE_AA, 4)
    lenses = cv2.fillPoly(np.zeros_like(frames), [line.astype(np.int32) for line in lines[:2]], 1)[..., None]
    glare = random.exponential(0.12) * np.maximum(clouds(random, picture.shape, 20), 0)
    picture = picture + lenses * (glare - random.uniform(0, 0.2) * picture)
    return picture + frames[..., None] / 255 * (random.uniform(0, 0.9) ** 2 - picture)
