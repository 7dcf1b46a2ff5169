"""Which of a visit's frames show each of the movements that a clinic asks for, and how far each side goes in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facesim import facs
from facesim.recognition.signals import held
from facesim.rotations import turn_from_camera
from facesim.track import Track

MOST_TURN = 25.0
"""Of the head from the camera [degrees]. Beyond it, the far side's millimetres are not to be trusted."""
LEAST = {"brow": 2.0, "lid": 3.0, "tight_lid": 3.0, "mouth_corner": 3.0, "snarl": 2.5, "pucker": 2.0}
"""How far one side must go for a movement to count as made [mm]."""
_HOLD = 0.3  # [s]; a syllable or a blink is briefer
_SHORTEST_CLIP = 1.0  # [s]; the frames of anything briefer count as photos
_NEAR_PEAK = 0.9
_SHUT, _FULL_BLINK = 0.6, 0.85  # of the resting gap
_TIGHT = 0.3  # the activation of the outer rings of orbicularis oculi
_USUAL_GAP = 9.0  # [mm], for lids that were never seen open
_SMILE = np.array([0.7, 0.7])  # out and up


@dataclass(frozen=True)
class Frames:
    """All the rows of a visit's clips and photos. Arrays are (row, side), and NaN where a side cannot be measured."""

    tracks: Sequence[Track]
    facing: np.ndarray
    """(row,)."""

    @classmethod
    def of(cls, tracks: Sequence[Track]) -> "Frames":
        return cls(tracks, np.concatenate([~(turn_of(track) > MOST_TURN) for track in tracks]))

    def column(self, name: str, unit: str = "_mm", anyhow: bool = False) -> np.ndarray:
        """Unless `anyhow`, only the frames that face the camera have values."""
        values = np.concatenate([_sides(track, name, unit) for track in self.tracks])
        return values if anyhow else np.where(self.facing[:, None], values, np.nan)

    def lasting(self, values: np.ndarray) -> np.ndarray:
        """Of values (row, side), what is held in a clip. A photo's count as they are."""
        parts = np.split(np.nan_to_num(values), np.cumsum([len(track) for track in self.tracks])[:-1])
        for number, track in enumerate(self.tracks):
            if np.ptp(track.time) >= _SHORTEST_CLIP:
                parts[number] = held(parts[number], 2 * int(_HOLD / 2 * len(track) / np.ptp(track.time)) + 1)
        return np.concatenate(parts)


@dataclass(frozen=True)
class Movement:
    amount: np.ndarray
    """How far each side has gone [mm], (row, side)."""
    apex: np.ndarray | None
    """The rows at which each side is measured, (row, side). None if it was not made."""
    brief: bool = False
    """It is a blink."""

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of values (row, side) at the apex, (side,)."""
        assert self.apex is not None
        chosen = self.apex & np.isfinite(values)
        return np.where(chosen, values, 0).sum(axis=0) / np.where(chosen.any(axis=0), chosen.sum(axis=0), np.nan)


def turn_of(track: Track) -> np.ndarray:
    """From the line to the camera [degrees], (row,); from its axis, if the track does not say where the head is."""
    known = {"head_x", "head_y", "head_z"} <= set(track.columns)
    place = np.column_stack([track[f"head_{axis}"] for axis in "xyz"]) if known else np.array([0, 0, 1])
    return turn_from_camera(track.head_angles, place)


def _sides(track: Track, name: str, unit: str) -> np.ndarray:
    names = [f"{name}_{side}{unit}" for side in facs.SIDES]
    return np.column_stack([track[name] if name in track else np.full(len(track), np.nan) for name in names])


def corner_travel(frames: Frames) -> np.ndarray:
    """[mm], (row, side). It is negative where a corner has gone against the way of a smile."""
    moved = np.stack([frames.column("corner_out"), frames.column("corner_rise")], axis=-1)
    return np.copysign(np.linalg.norm(moved, axis=-1), moved @ _SMILE)


def resting_gap(frames: Frames) -> np.ndarray:
    """[mm], (row, side)."""
    return np.nan_to_num(frames.column("rest_lid", anyhow=True), nan=_USUAL_GAP).clip(1)


def find_movements(frames: Frames) -> dict[str, Movement]:
    """They are told apart by their shape, so that they may come in any order."""
    out, rise, lip = (frames.column(name) for name in ("corner_out", "corner_rise", "lip_rise"))
    corner, closure = corner_travel(frames), resting_gap(frames) - frames.column("lid_gap")
    shut = (closure > _SHUT * resting_gap(frames)).any(axis=1)
    squeeze = np.fmax(frames.column("AU06", ""), frames.column("AU07", "") / 2).max(axis=1)
    # A weak corner may move as the eyes shut, and must not pass for the only one that smiles.
    awake = ~(closure > 0.8 * resting_gap(frames)).any(axis=1)
    smiling = ((out > 0.25 * rise) & (corner > lip) & (corner >= corner.max(axis=1, keepdims=True))).any(axis=1)
    puckered = out.sum(axis=1) < -LEAST["pucker"]
    wide = out.max(axis=1) > 0.6 * lip.max(axis=1)
    tight = shut & (squeeze > _TIGHT)
    gentle = shut & ~tight & ~(smiling & (corner.min(axis=1) > 2 * LEAST["mouth_corner"]))
    candidates = {
        "brow": (frames.column("brow_rise"), frames.facing),
        "lid": (closure, gentle),
        "tight_lid": (closure, tight),
        "mouth_corner": (corner, smiling & awake),
        "snarl": (lip, ~smiling & ~wide & (out.sum(axis=1) > -lip.max(axis=1)) & awake),
        "pucker": (-out, puckered & (-out.sum(axis=1) > lip.max(axis=1))),
    }
    return {name: _at_apex(frames, name, *candidate) for name, candidate in candidates.items()}


def _at_apex(frames: Frames, name: str, amount: np.ndarray, rows: np.ndarray) -> Movement:
    """Where the two sides together go furthest; or for a side that goes much further by itself, there."""
    eligible = np.where((rows & np.isfinite(amount).all(axis=1))[:, None], amount, 0)
    lasting = frames.lasting(eligible)
    if brief := name == "lid" and bool(lasting.max() < LEAST[name]):  # the eyes were never held shut
        lasting = eligible * (eligible > _FULL_BLINK * resting_gap(frames)).any(axis=1, keepdims=True)
    if lasting.max() < LEAST[name]:
        return Movement(amount, None)
    both = lasting.clip(0).sum(axis=1)
    together = both >= _NEAR_PEAK * both.max()
    alone = lasting >= _NEAR_PEAK * lasting.max(axis=0)
    in_turn = lasting.max(axis=0) > np.maximum(2 * lasting[together].mean(axis=0), lasting.max() / 2)
    return Movement(amount, np.where(in_turn, alone, together[:, None]), brief)
