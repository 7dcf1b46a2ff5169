"""How well weakness is found and measured: in heads rigged from photos, and in real photos that were altered.

python benchmarks/weakness.py $FACESIM_DATA [--heads 20] [--photos 68] [--work FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from weak_faces import CONDITIONS, MOVEMENTS, film

import facesim
from facesim.clinic.examination import SYNKINESES, Examination, examine_tracks
from facesim.tracking.neutral import learn_person
from facesim.vision.detection import find_faces
from facesim.vision.footage import read_photo

# Landmarks, the left side's first.
BROW, BROW_TOP, PUPIL = np.array([[334, 296, 282, 295], [105, 66, 52, 65]]), [334, 105], [473, 468]
LIDS, LIPS = ([386, 159], [374, 145]), ([311, 81], [402, 178])
CORNER, UPPER_LIP = [291, 61], [269, 39]


def true_measures(landmarks: np.ndarray, pupils: np.ndarray) -> dict[str, np.ndarray]:
    """Each side's [mm], from the simulated landmarks (pose, 478, 3): at rest, and then at each movement's apex.

    Heights are square to the line through the `pupils` (2, 3).
    """
    x, y, _ = pupils[0] - pupils[1]
    rest, *apexes = landmarks[..., :2] @ np.array([[x, -y], [y, x]]) / np.hypot(x, y)
    poses = dict(zip(MOVEMENTS, apexes, strict=True))
    moved = {name: pose - rest for name, pose in poses.items()}

    def gap(pose: np.ndarray, edges: tuple = LIDS) -> np.ndarray:
        return np.maximum(pose[edges[0], 1] - pose[edges[1], 1], 0)

    return {
        "brow": moved["brow"][BROW, 1].mean(axis=1),
        "mouth_corner": np.linalg.norm(moved["mouth_corner"][CORNER], axis=1),
        "snarl": moved["snarl"][UPPER_LIP, 1],
        "pucker": moved["pucker"][CORNER, 0] * [-1, 1],
        "dental_show": gap(poses["mouth_corner"], LIPS),
        "rest_lid": gap(rest),
        "lid": gap(rest) - gap(poses["lid"]),
        "lid_gap": gap(poses["lid"]),
        "tight_lid_gap": gap(poses["tight_lid"]),
        "eye_synkinesis": gap(rest) - gap(poses["mouth_corner"]),
        "mouth_synkinesis": np.linalg.norm(moved["lid"][CORNER], axis=1),
        "rest_brow": np.diff(rest[BROW_TOP, 1]),
        "rest_mouth_corner": np.diff(rest[CORNER, 1]),
    }


def errors_of(found: Examination, truth: dict[str, np.ndarray]) -> list[tuple[str, float]]:
    """The resting brow's and corner's are of the difference between the sides."""
    pairs = {name: np.array([found[name].left, found[name].right], float) for name in truth}
    return [
        (name, error)
        for name, true in truth.items()
        for error in (pairs[name] if len(true) == 2 else np.diff(pairs[name])) - true
    ]


def rigged(photos: list[Path], work: Path) -> None:
    calls, errors, resting = [], [], {}
    for number, photo in enumerate(photos):
        if not (work / f"{photo.stem}_severe.npz").exists():
            film(photo, ("left", "right")[number % 2], work)
        pupils = np.load(work / f"{photo.stem}_even.npz")["landmarks"][0, PUPIL]
        for condition in CONDITIONS:
            truth, clip = np.load(work / f"{photo.stem}_{condition}.npz"), work / f"{photo.stem}_{condition}.mp4"
            track = facesim.fit_many(clip, work / "tracks", ipd=float(truth["pupils"])).tracks[clip]
            found = examine_tracks([facesim.read_track(track)])
            errors += errors_of(found, true_measures(truth["landmarks"], pupils))
            resting[condition] = dict(errors[-2:])
            sides = {"overall": found.weaker} | {name: found[name].side for name in (*MOVEMENTS, *SYNKINESES)}
            for name, side in sides.items():
                uneven = "weak side" if side == truth["side"] else "other side"
                calls.append((condition, name, uneven if side in ("left", "right") else side or "untold"))
        # The photo's own brow is painted where the rigged head's landmark may not be, and that cancels here.
        errors += [
            (f"{name}, from even to severe", resting["severe"][name] - one) for name, one in resting["even"].items()
        ]
    table = pd.DataFrame(calls, columns=["condition", "measure", "call"])
    print(f"Which side is called, of {len(photos)} heads. In an even face, both are false calls.")
    print(table.groupby(["condition", "measure", "call"], sort=False).size().unstack(fill_value=0), end="\n\n")
    sizes = pd.DataFrame(errors, columns=["measure", "error"]).groupby("measure", sort=False).error
    summary = {"bias": "mean", "mean size": lambda e: e.abs().mean(), "worst": lambda e: e.abs().max()}
    summary["within 1 mm"] = lambda e: (e.abs() <= 1).mean()
    print(sizes.agg(**summary).round(2), end="\n\n")


def drooped(image: np.ndarray, brow: float, corner: float) -> np.ndarray:
    """The photo with its left brow and mouth corner lower by so many millimetres. The eye stays."""
    marks = find_faces(image)[0][:, :2]
    y, x = np.indices(image.shape[:2]) / (pixels := np.linalg.norm(np.subtract(*marks[PUPIL])) / 63)
    (bx, by), (cx, cy), lid = marks[BROW[0]].mean(axis=0) / pixels, marks[291] / pixels, marks[386, 1] / pixels
    down = (
        brow
        * np.clip((32 - abs(x - bx - 3)) / 8, 0, 1)
        * np.interp(y, [by - 45, by - 8, min(by + 9, lid - 2), lid], [0, 1, 1, 0])
    )
    down += corner * np.exp(-((np.hypot(x - cx, y - cy - corner) / 22) ** 3))
    return cv2.remap(image, (x * pixels).astype("f4"), ((y - down) * pixels).astype("f4"), cv2.INTER_LINEAR)


def real(data: Path, photos: list[Path]) -> None:
    smiles, changes, resting = [], [], []
    for photo in photos:
        person = learn_person(photo)
        plain = examine_tracks([facesim.fit(data / "photos" / "smiling" / photo.name, neutral=person)])
        lowered = examine_tracks([facesim.fit(drooped(read_photo(photo), 5, 4)[None])])
        smiles.append((plain["mouth_corner"].side, plain.weaker, plain["eye_synkinesis"].is_uneven))
        resting.append(any(plain[f"rest_{part}"].is_uneven for part in ("brow", "lid", "mouth_corner")))
        changes.append(
            [
                (plain[name].difference or np.nan) - (lowered[name].difference or np.nan)
                for name in ("rest_brow", "rest_mouth_corner")
            ]
        )
    made = pd.DataFrame(smiles, columns=["smile", "overall", "synkinesis"]).dropna(subset="smile")
    uneven = made[["smile", "overall"]].isin(["left", "right"]).sum()
    print(f"Of {len(made)} healthy people's smiles, {uneven.smile} are called uneven, {uneven.overall} markedly,")
    print(f"  and {made.synkinesis.sum()} synkinetic; {sum(resting)} of {len(photos)} are called uneven at rest")
    for name, true, read in zip(("brow", "mouth corner"), (5, 4), np.transpose(changes), strict=True):
        close = np.mean(abs(read - true) <= 1)
        print(f"A {name} lowered by {true} mm reads {np.nanmean(read):.1f}, and is within 1 mm in {close:.0%}")


def cases(data: Path) -> None:
    for person in ("010", "025"):
        for neutral in (data / "photos" / "neutral" / f"{person}.jpg", None):
            photos = [data / "cases" / f"weak_{person}_left{share}.jpg" for share in (0, 30, 60, 100)]
            found = [examine_tracks([facesim.fit(photo, neutral)]) for photo in photos]
            values = np.array(
                [one["mouth_corner"].asymmetry if neutral else one["commissure"].difference for one in found], float
            )
            order = "in order" if (np.diff(values) > 0).all() else "NOT in order"
            what = "with its neutral, the smile's asymmetry" if neutral else "alone, the commissures' difference [mm]"
            print(f"weak_{person} {what}: {values.round(2)}, {order}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--heads", type=int, default=20)
    parser.add_argument("--photos", type=int, default=68)
    parser.add_argument("--work", type=Path, help="keep the clips and tracks here, and reuse them")
    options = parser.parse_args()
    everyone = sorted((options.data / "photos" / "neutral").glob("*.jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        (work := options.work or Path(scratch)).mkdir(exist_ok=True)
        if options.heads:  # the thresholds were set on heads from the other half of the photos
            rigged(everyone[::2][: options.heads], work)
    if options.photos:
        real(options.data, everyone[:: len(everyone) // options.photos][: options.photos])
    cases(options.data)
