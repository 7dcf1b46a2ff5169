"""Examinations of simulated patients, filmed, with where their landmarks truly were. `weakness.py` measures them."""

from pathlib import Path

import numpy as np

import facesim
from facesim import facs
from facesim.rendering.scene import Scene
from facesim.rendering.video import open_video
from facesim.rigging.photo import head_from_photo
from facesim.tracking.template import _bind_landmarks

MOVEMENTS = {
    "brow": {"AU01": 0.9, "AU02": 0.9},
    "lid": {"AU45": 1.0},
    "tight_lid": {"AU45": 1.0, "AU06": 0.9, "AU07": 0.9, "AU04": 0.3},
    "mouth_corner": {"AU12": 0.8, "AU06": 0.3, "AU10": 0.25, "AU16": 0.25, "AU26": 0.07},
    "snarl": {"AU09": 0.8, "AU10": 0.6},
    "pucker": {"AU18": 0.9},
}
SYNKINESIS = {"mouth_corner": {"AU45": 0.7, "AU07": 0.8}, "lid": {"AU12": 0.6}, "tight_lid": {"AU12": 0.7}}
"""What the weak side does besides."""
CONDITIONS = {"even": 1.0, "mild": 0.7, "severe": 0.35}
"""The strength that the weak side keeps. A severe weakness comes with synkinesis."""
FPS = 8
_COURSE = (0, 0, 1, 2, 2, 2, 1)  # rest, halfway and apex


def film(photo: Path, side: str, folder: Path) -> None:
    """For each condition, a clip on a swaying head, and the landmarks [mm] at rest and at each movement's apex."""
    healthy, random = facesim.Face(head := head_from_photo(photo)), np.random.default_rng(int(photo.stem))
    corners, weights = _bind_landmarks(head)
    with Scene(head, (480, 600), oversampling=1.25) as scene:
        for condition, share in CONDITIONS.items():
            levels = [facs.activations_of({})]
            for name, units in MOVEMENTS.items():
                extra = SYNKINESIS.get(name, {}) if condition == "severe" else {}
                apex = facs.activations_of(units | {f"{unit}_{side}": level for unit, level in extra.items()})
                levels += [apex / 2, apex]
            script = facesim.Track.from_activations(np.arange(len(levels)), np.array(levels))
            motion = facesim.simulate(script, healthy.weakened({side: share}), static=True)
            poses = [pose.vertices for pose in motion.poses()]
            order = [step and 2 * movement + step for movement in range(len(MOVEMENTS)) for step in _COURSE] + [0, 0]
            posture, phases = random.uniform(-4, 4, 3), random.uniform(0, 6, 3)
            with open_video(folder / f"{photo.stem}_{condition}.mp4", FPS) as write:
                for frame, pose in enumerate(order):
                    scene.show(poses[pose], posture + 2 * np.sin(frame / 6 + phases))
                    write(scene.image())
            moved = np.einsum("pk,fpkx->fpx", weights, (np.array(poses[::2]) - head.vertices)[:, corners])
            truth = {"landmarks": 1000 * (head.landmarks + moved), "pupils": 1000 * np.ptp(head.eye_centres[:, 0])}
            np.savez(folder / f"{photo.stem}_{condition}.npz", side=side, **truth)
