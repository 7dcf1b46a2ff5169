"""Things in front of a face: masks, sunglasses, hands and other objects."""

import cv2
import numpy as np

from teaching.filming import clouds


def covered(image: np.ndarray, landmarks: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An RGB picture with something drawn over the face, and that thing's opacity (row, column)."""
    draw = (_mask, _sunglasses, _hand, _patch)[random.choice(4, p=[0.22, 0.15, 0.33, 0.3])]
    shape, shading = np.zeros(image.shape[:2], np.uint8), np.full(image.shape[:2], 128, np.uint8)
    draw(shape, shading, landmarks[:, :2], random)

    x, y = landmarks[[50, 280, 151, 197], :2].astype(int).clip(0, np.array(image.shape[1::-1]) - 1).T
    if draw is _sunglasses:
        colour = random.uniform(5, 60) * random.uniform(0.7, 1.3, 3)
    elif draw is _hand or random.random() < 0.25:
        colour = image[y, x].mean(axis=0) * random.uniform(0.8, 1.2) * random.normal(1, 0.04, 3)
    else:
        colour = random.uniform(10, 250) * random.uniform(1 - random.uniform(0, 0.6), 1, 3)
    pattern = sum(
        clouds(random, image.shape, cells) * random.exponential(size) for cells, size in ((6, 0.1), (40, 0.04))
    )
    thing = (
        colour * np.exp(pattern * (random.random() < 0.85)) * cv2.GaussianBlur(shading, (0, 0), 1.3)[..., None] / 128
    )
    opacity = cv2.GaussianBlur(shape, (0, 0), random.uniform(0.5, 2)) / 255
    solid = opacity[..., None] * (random.uniform(0.85, 1) if draw is _sunglasses else 1)
    return (image + solid * (thing - image)).clip(0, 255).astype(np.uint8), opacity


def _span(points: np.ndarray) -> float:
    return float(np.linalg.norm(points[263] - points[33]))


def _mask(shape: np.ndarray, shading: np.ndarray, points: np.ndarray, random: np.random.Generator) -> None:
    top = [[234, 117, 6, 346, 454], [93, 50, 195, 280, 323], [132, 205, 2, 425, 361]][random.integers(3)]
    outline = points[[*top, 288, 365, 378, 152, 149, 136, 58]]
    outline = outline + 0.06 * (outline - points[2]) + random.normal(0, 0.02 * _span(points), outline.shape)
    cv2.fillPoly(shape, [outline.astype(np.int32)], 255)
    for share in random.uniform(0.1, 0.8, random.integers(0, 6)):  # pleats
        fold = outline[:5] + share * (points[152] - outline[2])
        cv2.polylines(shading, [fold.astype(np.int32)], False, random.uniform(85, 150), 2)


def _sunglasses(shape: np.ndarray, shading: np.ndarray, points: np.ndarray, random: np.random.Generator) -> None:
    axes, (x, y) = (_span(points) * random.uniform((0.25, 0.17), (0.33, 0.26))).astype(int), points[263] - points[33]
    glint = random.normal(0, 0.08 * _span(points), (2, 2))
    for corners in ([33, 133], [263, 362]):
        centre = points[corners].mean(axis=0) + [0, 0.04 * _span(points)]
        cv2.ellipse(shape, centre.astype(int).tolist(), axes.tolist(), np.degrees(np.arctan2(y, x)), 0, 360, 255, -1)
        cv2.line(shading, *(centre + glint).astype(int).tolist(), 255, int(random.integers(1, 8)))
    cv2.line(shape, *points[[33, 263]].astype(int).tolist(), 255, 3)


def _hand(shape: np.ndarray, shading: np.ndarray, points: np.ndarray, random: np.random.Generator) -> None:
    span, angle = _span(points), random.normal(0, 0.9)
    up, across = span * np.array([[np.sin(angle), -np.cos(angle)], [np.cos(angle), np.sin(angle)]])
    knuckles = points[random.choice([13, 13, 61, 291, 199, 50, 280, 4, 159, 386])] - random.uniform(0.1, 0.6) * up
    strokes = [(knuckles - 2 * up, knuckles - 0.2 * up, 0.72)]
    for place in np.linspace(-0.28, 0.28, 4):
        root = knuckles + place * across
        strokes.append((root, root + random.uniform(0.45, 0.85) * up + place * random.uniform(0, 0.5) * across, 0.19))
    for start, end, width in strokes:
        ends = np.array([start, end], int).tolist()
        cv2.line(shape, *ends, 255, int(width * span))
        cv2.line(shading, *ends, random.uniform(60, 110), int(width * span))
        cv2.line(shading, *ends, random.uniform(120, 145), max(int((width - 0.06) * span), 1))


def _patch(shape: np.ndarray, shading: np.ndarray, points: np.ndarray, random: np.random.Generator) -> None:
    centre = points[random.choice([13, 61, 291, 199, 50, 280, 159, 386])] + random.normal(0, 0.12 * _span(points), 2)
    box = (
        centre.tolist(),
        (_span(points) * random.uniform(0.4, 1.6, 2)).tolist(),
        random.choice([0, random.uniform(0, 90)]),
    )
    if random.random() < 0.5:
        cv2.ellipse(shape, box, 255, -1)
    else:
        cv2.fillPoly(shape, [cv2.boxPoints(box).astype(np.int32)], 255)
