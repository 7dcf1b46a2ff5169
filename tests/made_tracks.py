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
