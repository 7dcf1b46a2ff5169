"""The two sides compared by their muscles, for a track that has no millimetres, or a face never seen at rest."""

import numpy as np

from facesim import facs
from facesim.clinic.comparison import Comparison, Doubt, asymmetry_of
from facesim.track import SURE, Track

MUSCLES = {
    "brow": ("frontalis_medial", "frontalis_lateral"),
    "lid": ("orbicularis_oculi_palpebral",),
    "mouth_corner": ("zygomaticus_major",),
}
_LEAST_EFFORT = 0.15  # that one side must reach for a movement to count as made
_NEAR_PEAK = 0.9
_SLIGHT, _MARKED = 0.1, 1 / 3  # differences, as shares of the stronger side
_UNSHARED = 0.7  # of a muscle's error; the rest is the same on both sides, and cancels


def compare_activations(track: Track, movement: str) -> Comparison:
    """A verdict is given only if the error bars support it."""
    pairs = [name for name in MUSCLES[movement] if not {f"{name}_{side}" for side in facs.SIDES} & track.unknown]
    if not pairs:
        return Comparison(doubt=Doubt.NO_SIDES)
    shown = track.in_view([f"{name}_{side}" for name in pairs for side in facs.SIDES]).all(axis=1)
    levels, errors = (
        np.array([np.mean([_column(track, f"{name}_{side}{end}") for name in pairs], axis=0) for side in facs.SIDES])
        for end in ("", "_sd")
    )
    stronger = levels.max(axis=0)
    peak = stronger[shown].max(initial=0)
    # The movement may have been made, or have gone further, while the part was hidden.
    if (track.seen & ~shown).any() and (peak < _LEAST_EFFORT or peak < np.nanmax(stronger) / 2):
        return Comparison(doubt=Doubt.HIDDEN)
    if peak < _LEAST_EFFORT:
        return Comparison(doubt=Doubt.NOT_MADE)

    # Each side at its own peak. One that never stirs is taken at the other's, where it may be dragged along.
    leading = [level if level.max() >= _LEAST_EFFORT else stronger[shown] for level in levels[:, shown]]
    near = np.array([level >= _NEAR_PEAK * level.max() for level in leading])
    (left, right), sd = (np.mean(values[:, shown], axis=1, where=near) for values in (levels, errors))
    most, difference, noise = max(left, right), abs(left - right), 2 * _UNSHARED * np.hypot(*sd)
    asymmetry = float(asymmetry_of(left, right))
    if difference > noise and difference >= _SLIGHT * most:
        return Comparison(asymmetry=asymmetry, side="left" if left < right else "right")
    # With no sight of the face at rest, a side that did not move passes for the person's own shape.
    if stronger[shown].min() > peak / 2 and sd.max() >= SURE:
        return Comparison(doubt=Doubt.NO_REST)
    if difference + noise > _MARKED * most:
        return Comparison(asymmetry=asymmetry, doubt=Doubt.NOISY)
    return Comparison(asymmetry=asymmetry, side="neither")


def _column(track: Track, name: str) -> np.ndarray:
    return track.columns.get(name, np.zeros(len(track)))
