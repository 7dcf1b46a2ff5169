"""Oriented-edge landmarks on `photos/`: how many regions hold the landmark model's point, for people left out."""

import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LogisticRegression

from facesim.person_analysis.locate import NAMES, by_edges, by_groups, by_mesh
from facesim.person_analysis.locate.edges import DIRECTIONS, resized
from facesim.person_analysis.locate.portraits import CELL, LAYOUT, PUPILS, STRIDE, histograms, mirrored
from facesim.vision.footage import open_footage, read_photo

SIDES = 150, 300, 675


def points_of(regions):
    return np.array([[region.x, region.y] for region in regions])


def cells_of(grey):
    """(row, column, cell, direction), less a margin of CELL places."""
    windows = sliding_window_view(histograms(grey), (2 * CELL + 1,) * 2, (0, 1))[..., ::CELL, ::CELL]
    return windows.reshape(*windows.shape[:2], DIRECTIONS, 9).swapaxes(2, 3)


def roughened(grey, points, random):
    """A studio photo as a webcam might take it: tilted, wider or narrower, soft, flat, and lit from one side."""
    turn = cv2.getRotationMatrix2D(points.mean(0).tolist(), random.normal(0, 4), 1) * [
        [random.uniform(0.92, 1.08)],
        [1],
    ]
    image = cv2.warpAffine(grey, turn, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE) / 255
    image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 4)) ** random.uniform(0.5, 1.5)
    relief = cv2.Sobel(cv2.GaussianBlur(image, (0, 0), 6), -1, 1, 0) * random.normal(0, 1.5)
    light = np.exp(relief + random.normal(0, 1) * np.linspace(-1, 1, image.shape[1]))
    return np.clip(200 * image * light, 0, 255).astype(np.uint8), points @ turn[:, :2].T + turn[:, 2]


def samples(rgb, points, random):
    """Cells at each landmark (4, cell, direction), and at other places in the photo and in the photo turned over."""
    grey, points = roughened(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), points, random)
    pupils = np.linalg.norm(points[1] - points[0])
    scale = PUPILS / pupils * random.uniform(0.88, 1.14)
    centres = points + np.array([[0, 1], [0, 1], [0, 0], [0, 0]]) * LAYOUT[0, 1] * pupils
    x, y = (np.round((centres + 0.5) * scale / STRIDE - 0.5).astype(int) - CELL).T
    cells, turned = (cells_of(resized(np.rot90(grey, turns).copy(), scale)) for turns in (0, random.integers(1, 4)))
    return cells[y, x], random.choice(np.vstack([cells, turned]).reshape(-1, 9, DIRECTIONS), 70)


def clutter(random):
    """Heaped boxes and discs, in place of the furniture that the photos' plain backdrop lacks."""
    image = np.full((200, 200), 128, np.uint8)
    for size in np.sort(4 / random.uniform(0.03, 1, random.integers(60, 900)))[::-1]:
        sides = (size * np.exp(random.normal(0, 0.8, 2))).tolist()
        box = random.uniform(0, 200, 2).tolist(), sides, random.normal(0, random.choice([3, 40]))
        shade = int(random.integers(20, 240))
        if random.random() < 0.7:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), shade, cv2.LINE_AA)
        else:
            cv2.ellipse(image, box, shade, -1, cv2.LINE_AA)
    return cells_of(image)[::2, ::2].reshape(-1, 9, DIRECTIONS)


def portraits(taken, scenery):
    """Logistic weights against everything else, in tenths, made the same in a mirror."""
    landmarks, others = np.array([one for one, _ in taken]), np.vstack([scenery, *(one for _, one in taken)])
    found = {}
    for name, (own, twin) in {"eye": (0, 1), "nose": (2, 2), "mouth": (3, 3)}.items():
        cells = np.vstack([landmarks[:, own], mirrored(landmarks[:, twin]), others])
        is_landmark = np.arange(len(cells)) < 2 * len(landmarks)
        model = LogisticRegression(C=0.03, class_weight={True: 5, False: 1}, max_iter=300)
        weights = model.fit(cells.reshape(len(cells), -1), is_landmark).coef_.reshape(9, DIRECTIONS)
        weights = (weights + mirrored(weights)) / 2 if own == twin else weights
        found[name] = {
            "bias": round(10 * model.intercept_.item()),
            "cells": np.round(10 * weights).astype(int).tolist(),
        }
    return found


def hits(regions, points):
    boxes = np.array([region.box for region in regions] or np.zeros((4, 4)))
    return ((boxes[:, :2] < points) & (points < boxes[:, 2:])).all(axis=1)


def video_frames(data, pattern, each):
    return [
        frame.rgb for clip in sorted(data.glob(pattern)) for frame in islice(open_footage(clip), 20, 20 + 15 * each, 15)
    ]


def run(data: Path) -> dict:
    files = sorted((data / "photos").glob("*/*.jpg"), key=lambda file: (file.stem, file.parent.name))
    photos = [(rgb, points_of(by_mesh(rgb))) for rgb in map(read_photo, files)]
    random = np.random.default_rng(0)
    taken = [samples(*photo, random) for photo in photos for _ in range(3)]
    scenery = np.vstack([clutter(random) for _ in range(20)])
    folds = np.arange(len(files)) // 2 % 4  # a person's two photos share a fold
    learnt = [
        portraits([one for one, own in zip(taken, folds.repeat(3), strict=True) if own != fold], scenery)
        for fold in range(4)
    ]
    for method, find in {
        "edges": lambda rgb, fold: by_edges(rgb, learnt[fold]),
        "groups": lambda rgb, _: by_groups(rgb),
    }.items():
        for side in SIDES:
            small = [
                (cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA), (points + 0.5) * side / len(rgb) - 0.5)
                for rgb, points in photos
            ]
            start = time.process_time()
            found = np.array([hits(find(rgb, fold), points) for (rgb, points), fold in zip(small, folds, strict=True)])
            spent = (time.process_time() - start) / len(small)
            parts = ", ".join(f"{name} {share:.0%}" for name, share in zip(NAMES, found.mean(0), strict=True))
            print(f"  {method}, {side} px: neutral {found[::2].mean():.1%}, smiling {found[1::2].mean():.1%}", end="")
            print(f" ({parts}); {spent * 1000:.0f} ms a photo")

    shipped = portraits(taken, scenery)
    frames = [
        rgb
        for pattern in ("acted/*/clip0[0-3]*.mp4", "speech/*.mpg", "crema/*.flv")
        for rgb in video_frames(data, pattern, 1)
    ]
    found = [hits(by_edges(rgb, shipped), points_of(truth)) for rgb in frames if (truth := by_mesh(rgb))]
    refused = sum(not by_edges(rgb, shipped) for rgb in frames)
    print(f"  edges, {len(found)} video frames of other people: {np.mean(found):.1%}, with {refused} refused")
    scenes = [rgb for pattern in ("walkers/*.mp4", "postures/*.mp4") for rgb in video_frames(data, pattern, 1)]
    refused = sum(not by_edges(rgb, shipped) for rgb in scenes)
    print(f"  edges, scenes with no portrait refused: {refused} of {len(scenes)}")
    return {"portraits": shipped}
