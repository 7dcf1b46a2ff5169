"""Error bars, dynamics, weakness and head turns, on our own renders. This shows consistency, not accuracy.

python benchmarks/tracking_renders.py [FOLDER]    # the renders are kept in FOLDER, and reused
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

import facesim
from facesim import Track, facs
from facesim.tracking.estimation import process
from facesim.tracking.estimation.kalman import Dynamics
from facesim.vision.footage import footage_of, open_footage

FPS = 30
# The error bars were set on other combinations, at other strengths.
ACTIONS = (
    *("AU04", "AU12+AU26", "AU02", "AU15_left", "AU09", "AU17+AU24", "AU12_right+AU06_right"),
    *("AU20+AU01", "AU45_left", "AU10+AU16", "AU22", "AU05+AU01_left", "AU12", "AU23", "AU18"),
)


def performance(actions: tuple[str, ...], seed: int, yaw: float) -> Track:
    """Each action in turn for 0.8 s, at a random strength, while the head sways."""
    random, time = np.random.default_rng(seed), np.arange(round((0.8 * len(actions) + 0.6) * FPS)) / FPS
    activations = np.zeros((len(time), len(facs.ACTUATORS)))
    for number, action in enumerate(actions):
        phase = np.clip(1.6 - abs(time - 0.9 - 0.8 * number) / 0.22, 0, 1)
        levels = {unit: random.uniform(0.4, 0.9) * (0.5 if unit == "AU26" else 1) for unit in action.split("+")}
        activations += np.outer(phase**2 * (3 - 2 * phase), facs.activations_of(levels))
    return Track.from_activations(
        time, activations, head_yaw=yaw * np.sin(1.6 * time), head_pitch=yaw / 3 * np.sin(time)
    )


def rendered(path: Path, track: Track, face=None) -> Path:
    if not path.exists():
        facesim.render(facesim.simulate(track, face), path)
    return path


def spoilers() -> dict[str, Callable[[int, np.ndarray], np.ndarray]]:
    random = np.random.default_rng(0)

    def covered(index: int, image: np.ndarray) -> np.ndarray:
        return (
            cv2.rectangle(image.copy(), (200, 275), (440, 400), (90, 120, 150), -1) if index // 45 % 3 == 1 else image
        )

    return {
        "clean": lambda _, image: image,
        "noise": lambda _, image: np.clip(image + random.normal(0, 10, (*image.shape[:2], 1)), 0, 255).astype("u1"),
        "blur": lambda _, image: cv2.GaussianBlur(image, (0, 0), 3),
        "mouth covered": covered,
    }


def error_bars(folder: Path) -> None:
    truth = performance(ACTIONS, seed=2, yaw=15)
    clip = rendered(folder / "actions.mp4", truth)
    for name, spoil in spoilers().items():
        found = facesim.fit(footage_of(spoil(frame.index, frame.rgb) for frame in open_footage(clip))).one_face()
        sd = np.stack([found[f"{muscle}_sd"] for muscle in facs.ACTUATORS], axis=1)
        within = abs(found.activations - truth.activations) <= 2 * sd
        true, either = truth.activations > 0.05, np.maximum(truth.activations, found.activations) > 0.05
        units, unit_sd, true_units = (
            np.stack([track[name + end] for name in facs.UNIT_COLUMNS], axis=1)
            for track, end in ((found, ""), (found, "_sd"), (truth, ""))
        )
        covered = (abs(units - true_units) <= 2 * unit_sd)[np.maximum(units, true_units) > 0.05]
        print(
            f"{name:14} units within 2 sd: {covered.mean():.1%}; muscles: "
            f"{within[either].mean():.1%} where a muscle is or seems active "
            f"({within[true].mean():.1%} where it is), {within.mean():.1%} of all; "
            f"median sd there {np.nanmedian(sd[either]):.2f}; partial in {np.mean(found['status'] == 'partial'):.0%}"
        )


def clean_smile(folder: Path) -> None:
    found = facesim.fit(rendered(folder / "smile.mp4", facesim.simulate("smile").track), neutral="0:0.2")
    names = "AU12_sd", "AU12_left_sd", "zygomaticus_major_left_sd"
    smiling = found["AU12"] > 0.2
    spreads = {name: np.percentile(found[name][smiling], [50, 100]).round(3).tolist() for name in names}
    print("A clean smile with its neutral face, median and largest:", spreads)


@contextmanager
def without_dynamics() -> Iterator[None]:
    """The process noise is made so large that each frame stands alone."""
    usual = process.dynamics
    with patch.object(process, "dynamics", lambda dt, *_: Dynamics(usual(dt).transition, 1e4 * usual(dt).noise)):
        yield


def dynamics(folder: Path) -> None:
    truth, random = performance(ACTIONS, seed=2, yaw=15), np.random.default_rng(0)
    images = []
    for frame in open_footage(rendered(folder / "actions.mp4", truth)):
        image = np.clip(frame.rgb + random.normal(0, 10, (*frame.rgb.shape[:2], 1)), 0, 255).astype("u1")
        images.append(
            cv2.rectangle(image, (200, 275), (440, 400), (90, 120, 150), -1) if frame.index % 19 > 14 else image
        )
    errors, smiles = [], []
    for setting in (nullcontext, without_dynamics):
        with setting():
            found = facesim.fit(footage_of(images)).one_face()
        errors.append(np.sqrt(np.nanmean((found.activations - truth.activations) ** 2)))
        smiles.append(np.sqrt(np.nanmean((found["AU12"] - truth["AU12"]) ** 2)))
    print(f"Noisy, mouth covered 4 frames in 19: RMS error {errors[0]:.4f}; {errors[1]:.4f} without dynamics")
    print(f"  of AU12 alone {smiles[0]:.4f}; {smiles[1]:.4f} without dynamics")


def weakness(folder: Path) -> None:
    truth = performance(("AU12", "AU01+AU02"), seed=4, yaw=0)
    face = facesim.load_face().weakened({name: 0.3 for name in facs.MUSCLES if name.endswith("_left")})
    found = facesim.fit(rendered(folder / "weak.mp4", truth, face))
    for unit in ("AU12", "AU01", "AU02"):
        apex = truth[unit] >= 0.99 * truth[unit].max()
        ratio = found[f"{unit}_left"][apex].mean() / found[f"{unit}_right"][apex].mean()
        print(f"{unit} with the left side at 30%: left is measured at {ratio:.0%} of right")


def turns(folder: Path) -> None:
    time = np.arange(100) / FPS
    yaw = 45 * np.sin(2 * np.pi * time / time[-1])
    truth = Track.from_activations(time, np.zeros((len(time), len(facs.ACTUATORS))), head_yaw=yaw)
    found = facesim.fit(rendered(folder / "turns.mp4", truth))
    units = np.array([found[name] for name in facs.UNIT_COLUMNS])
    peaks, error = np.nanmax(units, axis=1), np.nanmean(abs(found["head_yaw"] - yaw))
    print(f"A resting face that turns to 45 degrees is seen in {np.mean(found['status'] != 'lost'):.0%} of frames,")
    print(f"  with the yaw {error:.1f} degrees off; the mean unit peaks at {peaks.mean():.3f}")
    print("  and the largest at", {facs.UNIT_COLUMNS[k]: round(float(peaks[k]), 2) for k in np.argsort(-peaks)[:6]})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (error_bars, clean_smile, dynamics, weakness, turns):
            part(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
