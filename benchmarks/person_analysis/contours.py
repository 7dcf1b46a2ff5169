"""Snakes beside the other measurements on `actions/`."""

from pathlib import Path

import numpy as np
import pandas as pd

import facesim

POSE = ["head_yaw", "head_pitch", "head_roll"]


def score(clip, measure):
    """Mean correlation, median gain, the mean 95th percentile at rest, and the pose error [degrees]."""
    found, truth = facesim.fit(clip, measure=measure).to_dataframe(), pd.read_csv(clip.with_suffix(".truth.csv"))
    true, error = truth.filter(like="AU"), found[POSE] - truth[POSE]
    units = found[true.columns].fillna(0)
    gains, rest = (units * true).sum() / (true**2).sum(), units[true.sum(axis=1) == 0].quantile(0.95)
    pose = (error - error.median()).abs().mean(axis=None)
    return units.corrwith(true).fillna(0).mean(), gains.median(), rest.mean(), pose


def run(data: Path) -> dict:
    for measure in ("snakes", "landmarks", "flow"):
        scores = np.array([score(clip, measure) for clip in sorted(data.glob("actions/*.mp4"))])
        r, gain, rest, pose = scores[1::2].mean(0)
        print(f"  {measure}: r {r:.2f}, gain {gain:.2f}, rest {rest:.3f}, pose {pose:.1f} degrees", end="")
        print(f" on every second clip; r {scores[:, 0].mean():.2f} on all {len(scores)}")
    return {}
