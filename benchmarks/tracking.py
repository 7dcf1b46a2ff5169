"""How well `facesim.fit` measures faces that it did not render itself.

python benchmarks/tracking.py $FACESIM_DATA [coded cut photos actions real awkward openface] [--every N]
"""

import argparse
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

import facesim
from facesim import facs
from facesim.tracking.neutral import learn_person
from facesim.tracking.reader.network import weights
from facesim.tracking.template import GUIDES
from facesim.vision.detection import find_faces
from facesim.vision.footage import footage_of, open_footage
from facesim.vision.landmarks import Box, landmarks_in

POSE = ["head_yaw", "head_pitch", "head_roll"]
UNITS = [name for name in facs.UNIT_COLUMNS if "_" in name or name in facs.UNSIDED_UNITS]


def other_side(name: str) -> str:
    return name.replace("left", "RIGHT").replace("right", "left").lower().replace("au", "AU")


def coded(data: Path, every: int) -> None:
    """Units with five or more positives. A face that is not found reads 0."""
    labels, scores = pd.read_csv(data / "coded/labels.csv"), {}
    people = {name: learn_person(data / "coded" / name) for name in labels.neutral.unique()}
    for mode in ("given", "alone"):
        rows = []
        for (file, neutral), pictures in labels.groupby(["file", "neutral"]):
            with suppress(facesim.FacesimError):
                track = facesim.fit(data / "coded" / file, neutral=people[neutral] if mode == "given" else None)
                rows.append(
                    track.one_face().to_dataframe().set_index("frame").reindex(pictures.frame).set_axis(pictures.index)
                )
        found = pd.concat(rows).reindex(labels.index)
        for unit in (name for name in labels.filter(like="AU") if labels[name].sum() >= 5):
            true = labels[unit].dropna()
            level = found[unit][true.index].fillna(0)
            scores[mode, "area", unit], scores[mode, "F1", unit] = (
                roc_auc_score(true, level),
                f1_score(true, level > 0.2),
            )
    table = pd.Series(scores).unstack()
    print(table.assign(mean=table.mean(axis=1)).round(3).to_string())


def cut(data: Path, every: int) -> None:
    """How far each unit's mean over the rest of a clip moves when its first second is cut off."""
    shifts = {}
    for clip in sorted(data.glob("acted/*/*.mp4"))[::every]:
        footage = open_footage(clip)
        images, first = [frame.rgb for frame in footage], round(footage.fps)
        whole, rest = (facesim.fit(footage_of(part, footage.fps)).one_face() for part in (images, images[first:]))
        shifts[str(clip.relative_to(data))] = {
            unit: abs(np.nanmean(whole[unit][first:]) - np.nanmean(rest[unit])) for unit in facs.UNIT_COLUMNS
        }
    table = pd.DataFrame(shifts).T
    worst = table.max(axis=1)
    print(f"{len(worst)} clips; no unit moves by over 0.1 in {np.mean(worst <= 0.1):.0%}")
    print(f"The unit that moves most: {worst.median():.3f} in the median clip, {worst.max():.3f} at worst")
    print({name: (table.loc[name].idxmax(), round(shift, 2)) for name, shift in worst.nlargest(8).items()})


def score_actions(found: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """For each channel: correlation, gain, the level at rest, and the still side's share in one-sided actions."""
    true = truth.filter(like="AU")
    pose = (found[POSE] - truth[POSE]).pipe(lambda error: (error - error.median()).abs().to_numpy().mean())
    found, still = found[true.columns].fillna(0), {}
    for name in true.filter(like="_"):
        alone = (true[name] > 0.3) & (true[other_side(name)] == 0)
        if alone.any():
            still[name] = found[other_side(name)][alone].mean() / max(found[name][alone].mean(), 1e-6)
    rest = found[true.sum(axis=1) == 0].quantile(0.95)
    gain = (found * true).sum() / (true**2).sum()
    return pd.DataFrame({"r": found.corrwith(true).fillna(0), "gain": gain, "rest": rest, "still": still, "pose": pose})


def actions(data: Path, every: int) -> None:
    for options in ({"measure": "landmarks"}, {"measure": "flow"}, {"fast": True}, {}):
        scores = [
            score_actions(facesim.fit(clip, **options).to_dataframe(), pd.read_csv(clip.with_suffix(".truth.csv")))
            for clip in sorted(data.glob("actions/*.mp4"))[::every]
        ]
        table = pd.concat(scores).groupby(level=0).mean()
        print(
            f"{options or 'default'}: mean r {table.r.mean():.3f}, worst {table.r.min():.2f} ({table.r.idxmin()}), "
            f"gain {table.gain.median():.2f}, rest {table.rest.mean():.3f}, pose {table.pose.mean():.2f} degrees, "
            f"still side {table.still.mean():.2f} (worst channel {table.still.max():.2f})"
        )
    print(table.drop(columns="pose").round(2))


def photos(data: Path, every: int) -> None:
    """Of the people whom the reader was not taught."""
    rows = []
    for neutral in sorted(data.glob("photos/neutral/*.jpg"))[::every]:
        if neutral.stem in weights()["held_out"]:
            smiling = data / "photos/smiling" / neutral.name
            pairs = (smiling, neutral), (neutral, neutral), (smiling, None), (neutral, None)
            tracks = [facesim.fit(photo, neutral=rest) for photo, rest in pairs]
            rows.append(
                [tracks[0]["AU12"][0], tracks[2]["AU12"][0]] + [max(t[u][0] for u in UNITS) for t in tracks[1::2]]
            )
    smile, smile_alone, itself, alone = np.array(rows).T
    print(f"{len(rows)} people. AU12 of the smiling photo is over 0.2 for {np.mean(smile > 0.2):.0%} given the neutral")
    print(f"  (median {np.median(smile):.2f}), and for {np.mean(smile_alone > 0.2):.0%} alone")
    print(f"The neutral photo shows at most {itself.max():.3f} against itself;")
    print(f"  alone, no unit is over 0.2 for {np.mean(alone <= 0.2):.0%} (the largest: {np.sort(alone)[-3:].round(2)})")


def ceiling(data: Path, every: int) -> None:
    """How many real smiles are at full effort."""
    labels = pd.read_csv(data / "coded/labels.csv").query("AU12 == 1")
    smiles = [(photo, photo.parents[1] / "neutral" / photo.name, [0]) for photo in data.glob("photos/smiling/*.jpg")]
    for (file, neutral), rows in labels.groupby(["file", "neutral"]):
        smiles.append((data / "coded" / file, data / "coded" / neutral, rows.frame))
    levels = np.concatenate([facesim.fit(file, rest).one_face()["AU12"][frames] for file, rest, frames in smiles])
    print(f"{len(levels)} smiles: median AU12 {np.nanmedian(levels):.2f}; {(levels >= 0.99).sum()} reach 0.99")


def real_clip(clip: Path) -> dict[str, float]:
    shown, distances = [], []

    def compare(fit) -> None:
        seen = landmarks_in(fit.frame, Box.around(fit.faces[0].landmarks())) if fit.faces else None
        shown.append(bool(fit.faces or find_faces(fit.frame)))
        if seen is not None and fit.index % 3 == 0:
            apart = np.delete(np.linalg.norm(fit.faces[0].landmarks() - seen[:, :2], axis=1)[:468], GUIDES)
            distances.append(apart.mean() / np.linalg.norm(seen[33, :2] - seen[263, :2]))

    track = facesim.fit(clip, on_frame=compare).one_face()
    seen = track["status"] != "lost"
    curves = track.to_dataframe()[UNITS][seen]
    mirrored = facesim.fit(clip, mirrored=True).one_face().to_dataframe()[list(map(other_side, UNITS))][seen].fillna(0)
    images = [frame.rgb for frame in open_footage(clip) if seen[frame.index] and frame.index < 400]
    both_ways = (
        facesim.fit(footage_of(images + images[-2::-1], open_footage(clip).fps)).one_face().to_dataframe()[UNITS]
    )
    return {
        "tracked": seen[np.array(shown)].mean(),
        "partial": np.mean(track["status"] == "partial"),
        "mirror r": np.corrcoef(
            (curves - curves.mean()).to_numpy().ravel(), (mirrored - mirrored.mean()).to_numpy().ravel()
        )[0, 1],
        "return, mean": (both_ways.iloc[0] - both_ways.iloc[-1]).abs().mean(),
        "return, worst": (both_ways.iloc[0] - both_ways.iloc[-1]).abs().max(),
        "landmarks": np.mean(distances),
        "residual": np.nanmean(track["residual"]),
    }


def real(data: Path, every: int) -> None:
    clips = [*sorted(data.glob("acted/*/*.mp4"))[::every], data / "clips/webcam.mp4"]
    table = pd.DataFrame({str(clip.relative_to(data)): real_clip(clip) for clip in clips}).T
    print(pd.concat([table.describe(percentiles=[0.1, 0.5, 0.9]), table.iloc[-1:]]).round(3).to_string())
    print("Largest residuals [mm]:", table.residual.nlargest(5).round(2).to_dict())


def awkward(data: Path, every: int) -> None:
    plain = facesim.fit(data / "clips/smile.mp4")
    for clip in sorted(data.glob("awkward/*")):
        whole = facesim.fit(clip)
        track = whole.one_face()
        apart = np.nanmean(abs(track["AU12"] - np.interp(track.time, plain.time, plain["AU12"])))
        counts = pd.Series(whole["status"]).value_counts().to_dict()
        print(f"{clip.name:28} AU12 differs by {apart:.3f}; {len(set(whole['face']))} face(s); {counts}")


def openface(data: Path, every: int) -> None:
    for clip in sorted(data.glob("openface/*.mp4")):
        ours, theirs = facesim.fit(clip), facesim.read_track(clip.with_suffix(".csv"))
        reported = pd.read_csv(clip.with_suffix(".csv"), skipinitialspace=True).filter(regex=r"AU\d+_r") / 5
        rows = defaultdict(dict)
        for name in [*POSE, "gaze_yaw", "gaze_pitch", *(column[:4] for column in reported)]:
            other = reported[f"{name}_r"].to_numpy() if name.startswith("AU") else theirs[name]
            a, b = pd.Series(ours[name]), pd.Series(other)
            rows[name] = {"ours": a.mean(), "OpenFace": b.mean(), "their sd": b.std(), "r": a.corr(b)}
        print(clip.name, pd.DataFrame(rows).T.round(2), sep="\n")


def main() -> None:
    parts = {part.__name__: part for part in (coded, cut, photos, ceiling, actions, real, awkward, openface)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--every", type=int, default=1, help="use only every Nth clip or photo")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.parts:
        print(f"\n== {name}")
        parts[name](arguments.data, arguments.every)


if __name__ == "__main__":
    main()
