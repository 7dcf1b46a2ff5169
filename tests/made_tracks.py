"""Tracks whose right answers are known, for the tests of recognition."""

import numpy as np

import facesim
from facesim.expressions import levels_of, time_course


def track_of(seconds, *episodes, fps=30, **columns):
    """Each episode is (start [s], expression), and lasts 2 s. Other columns are functions of time."""
    time = np.arange(round(seconds * fps)) / fps
    course = time_course(np.arange(0, 3, 0.01))
    activations = 0 * time[:, None] * levels_of("neutral")
    for start, expression in episodes:
        activations += np.interp(time - start, np.arange(0, 3, 0.01), course)[:, None] * levels_of(expression)
    track = facesim.Track.from_activations(time, activations.clip(0, 1))
    return facesim.Track({**track.columns, **{name: make(time) for name, make in columns.items()}})


def between(start, end, level=1.0):
    """A level that is reached within 0.06 s of the start, and left at the end."""
    return lambda time: level * np.clip(np.minimum(time - start, end - time) / 0.06, 0, 1)


def syllables(time):
    return 0.35 * np.sin(np.pi * 4 * time) ** 2 * (0.7 + 0.3 * np.sin(2.3 * time))


def write_study(folder, labels, subjects=3, repeats=1):
    """Tracks of labels (name -> expression) at varying intensity, with noise, and their labels CSV."""
    random, lines = np.random.default_rng(0), ["file,label,subject"]
    for subject in range(subjects):
        for number, (label, expression) in enumerate([*labels.items()] * repeats):
            track = track_of(2, (0, expression), fps=15)
            activations = track.activations * random.uniform(0.65, 0.9) + random.uniform(0, 0.02, (30, 58))
            facesim.Track.from_activations(track.time, activations).save(folder / f"p{subject}" / f"{number}.csv")
            lines.append(f"p{subject}/{number}.csv,{label},p{subject}")
    (folder / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder / "labels.csv"


def together(*tracks, across=(-150, 150), **columns):
    """One track of several faces, which stand so many millimetres to the picture's right."""
    faces = np.repeat(range(len(tracks)), len(tracks[0]))
    joined = {name: np.concatenate([track[name] for track in tracks]) for name in tracks[0].columns}
    joined |= {
        "face": faces,
        "head_x": np.array(across, float)[faces],
        "head_y": 0.0 * faces,
        "head_z": 900.0 + 0 * faces,
    }
    return facesim.Track(joined | columns).rows(np.argsort(joined["time"], kind="stable"))


def talking(track, start, end):
    """The track, with the jaw moving as in speech between those seconds."""
    jaw = syllables(track.time) * (track.time >= start) * (track.time < end)
    return facesim.Track({**track.columns, "jaw_open": track["jaw_open"] + jaw})


def examined(left=1.0, synkinesis=0.0, droop=0.0, **others):
    """The millimetres of an examination, in which the left side goes that share as far as the right.

    Each second has a movement: none, the brows, gentle and tight closure, a smile, a snarl and a pucker.
    """
    time = np.arange(140) / 20
    brow, gentle, tight, smile, snarl, pucker = (between(second + 0.1, second + 0.9)(time) for second in range(1, 7))
    columns = {"neutral_given": 1.0}
    for side, share, stray, low in (("left", left, synkinesis, droop), ("right", 1, 0, 0)):
        values = {
            "brow_rise": 8 * share * brow,
            "lid_gap": (10 - 10 * share * (gentle + 1.2 * (tight == 1)) - (1 + stray) * smile).clip(0),
            "corner_out": share * (8 * smile - 5 * pucker) + 0.6 * stray * gentle,
            "corner_rise": share * (6 * smile + 3 * snarl) + 0.8 * stray * gentle,
            "lip_rise": share * (4 * smile + 6 * snarl),
            "lip_gap": 6 * share * smile,
            "commissure": 28 + 9 * share * smile,
            "rest_brow": 24 - low,
            "rest_lid": 10.0,
            "rest_mouth_corner": -70 - low,
        }
        columns |= {f"{name}_{side}_mm": value for name, value in values.items()}
        columns[f"smile_angle_{side}"] = 105 + 15 * share * smile
    columns |= {"rest_brow_mm": -droop, "rest_lid_mm": 0.0, "rest_mouth_corner_mm": -droop} | others
    columns = {name: value + 0 * time for name, value in columns.items()}
    return facesim.Track.from_activations(time, np.outer(tight, levels_of("AU06")), **columns)
