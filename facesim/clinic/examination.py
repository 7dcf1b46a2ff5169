"""What Emotrics, the eFACE and the Sunnybrook scale look at, for one face at one visit. docs/weakness.md cites them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from facesim import facs
from facesim.clinic.activations import MUSCLES, compare_activations
from facesim.clinic.comparison import Comparison, Doubt, asymmetry_of, other_side
from facesim.clinic.movements import LEAST, Frames, Movement, corner_travel, find_movements, resting_gap
from facesim.track import Track

MOVEMENTS = tuple(LEAST)
RESTING = ("rest_brow", "rest_lid", "rest_mouth_corner")
SYNKINESES = ("eye_synkinesis", "mouth_synkinesis")
DETAILS = {
    "lid_gap": ("lid", "lid_gap", "_mm"),
    "tight_lid_gap": ("tight_lid", "lid_gap", "_mm"),
    "commissure": ("mouth_corner", "commissure", "_mm"),
    "smile_angle": ("mouth_corner", "smile_angle", ""),
    "dental_show": ("mouth_corner", "lip_gap", "_mm"),
}
"""Taken at a movement's apex: that movement, and the stem and ending of the track's columns."""

UNEVEN = 0.1
"""The asymmetry from which a side is called weaker, if the difference is also over its error."""
_LEAST_ERROR, _LID_ERROR, _USUAL_MISFIT = 1.0, 1.8, 0.28  # [mm]
_ERROR_A_MISFIT = 8.0
_MARKED, _SEVERE = 1 / 3, 0.5  # asymmetries
_UNEVEN_AT_REST = {"rest_brow": 3.0, "rest_lid": 1.5, "rest_mouth_corner": 3.0}  # [mm]; few healthy faces go beyond
_SYNKINESIS = 1.0  # [mm] more than on the other side
_FROM_NEAR_REST = 2.5  # times the least movement: then the most restful moment can stand for rest
_SMILING = (None, Doubt.NO_REST, Doubt.NOISY)  # what the muscles' comparison says of a smile that was made
_PART = {"brow": "brow", "lid": "lid", "tight_lid": "lid"}  # the other movements are the mouth's
_COLUMN = {"brow": "brow_rise", "lid": "lid_gap", "tight_lid": "lid_gap"}


@dataclass(frozen=True)
class Examination:
    measures: dict[str, Comparison]
    """The RESTING, the MOVEMENTS, the DETAILS and the SYNKINESES."""
    weaker: str | None
    """Over all movements: `left`, `right` or `neither`; or None if they disagree, or too little was seen."""

    def __getitem__(self, name: str) -> Comparison:
        return self.measures[name]

    def as_row(self) -> dict[str, object]:
        """The table's columns."""
        row: dict[str, object] = {"weaker": self.weaker}
        for name, pair in self.measures.items():
            unit = "" if name == "smile_angle" else "_mm"
            row |= {f"{name}_left{unit}": pair.left, f"{name}_right{unit}": pair.right}
            if name in RESTING:
                row[f"{name}_mm"] = pair.difference
            elif name in MOVEMENTS:
                row |= {f"{name}_ratio": pair.ratio, f"{name}_asymmetry": pair.asymmetry, f"{name}_weaker": pair.side}
            elif name in SYNKINESES:
                row[f"{name}_side"] = pair.side
        return row


def examine_tracks(tracks: Sequence[Track]) -> Examination:
    """From one face's tracks: a clip, or several clips or photos."""
    frames = Frames.of(tracks)
    found = find_movements(frames)
    measures = {name: _at_rest(frames, name) for name in RESTING}
    for name, movement in found.items():
        rested = measures[f"rest_{_PART.get(name, 'mouth_corner')}"].doubt is not Doubt.NO_REST
        if not rested and "lid" not in name and np.nanmax(movement.amount, initial=0) < _FROM_NEAR_REST * LEAST[name]:
            movement = found[name] = replace(movement, apex=None)
        measures[name] = (
            _unmeasured(frames, name, movement, rested) if movement.apex is None else _compared(frames, name, movement)
        )
        if movement.apex is None and name == "mouth_corner" and (measures[name].doubt in _SMILING or _is_photo(frames)):
            level = np.nan_to_num(frames.column("AU12", "")).max(axis=1)
            movement = replace(movement, apex=np.tile(level[:, None] >= level.max(), 2))  # its shape needs no rest
        for detail, (during, stem, unit) in DETAILS.items():
            if during == name:
                measures[detail] = _during(movement, frames.column(stem, unit), measures[name])
    weaker = _overall([measures[name] for name in MOVEMENTS])
    closure = "tight_lid" if found["lid"].apex is None or found["lid"].brief else "lid"  # people blink as they talk
    involuntary = (
        _during(found["mouth_corner"], found["lid"].amount, measures["mouth_corner"]),
        _during(found[closure], abs(corner_travel(frames)), measures[closure]),
    )
    measures |= {name: _with_excess(pair, weaker) for name, pair in zip(SYNKINESES, involuntary, strict=True)}
    return Examination(measures, weaker)


def _at_rest(frames: Frames, name: str) -> Comparison:
    """The side is the lower brow or corner, or the wider eye. Tracks of the first release have only the difference."""
    values = frames.column(name)
    if not (known := np.isfinite(values).all(axis=1)).any():
        differences = np.concatenate([track.columns.get(f"{name}_mm", []) for track in frames.tracks])
        if np.isfinite(differences).any() and not _has_distances(frames):
            return Comparison(offset=float(np.nanmedian(differences)))
        turned = np.isfinite(frames.column(name, anyhow=True)).any()
        unseen = Doubt.NO_REST if _has_distances(frames) else Doubt.NO_DISTANCES
        return Comparison(doubt=Doubt.TURNED if turned else unseen)
    left, right = np.median(values[known], axis=0).tolist()
    side = "left" if (left > right) == (name == "rest_lid") else "right"
    return Comparison(left, right, side=side if abs(left - right) >= _UNEVEN_AT_REST[name] else "neither")


def _is_photo(frames: Frames) -> bool:
    """A lone one, with no neutral face to measure it from."""
    return len(frames.facing) == 1 and not frames.tracks[0].columns.get("neutral_given", [0])[0]


def _has_distances(frames: Frames) -> bool:
    return any(name.endswith("_left_mm") for track in frames.tracks for name in track.columns)


def _compared(frames: Frames, name: str, movement: Movement) -> Comparison:
    left, right = reached = movement.mean(movement.amount)
    if name in ("lid", "tight_lid"):  # a wider eye has further to go
        rest = movement.mean(resting_gap(frames))
        reached = reached / rest * rest.mean()
    asymmetry = float(asymmetry_of(*reached))
    if abs(asymmetry) >= UNEVEN and np.ptp(reached) >= _error(frames, name, movement):
        return Comparison(float(left), float(right), asymmetry, "left" if asymmetry < 0 else "right")
    if abs(asymmetry) >= _MARKED:
        return Comparison(float(left), float(right), asymmetry, doubt=Doubt.NOISY)
    return Comparison(float(left), float(right), asymmetry, "neither")


def _error(frames: Frames, name: str, movement: Movement) -> float:
    """Of the difference between the sides [mm]. Skin that folds or blurs is followed less well, and shows a misfit."""
    if "lid" in name:
        return _LID_ERROR * (1.5 if movement.brief else 1)
    residual = np.concatenate([track.columns.get("residual", np.zeros(len(track))) for track in frames.tracks])
    misfit = np.nan_to_num(movement.mean(residual[:, None].repeat(2, axis=1))).max()
    return max(_LEAST_ERROR, _ERROR_A_MISFIT * (misfit - _USUAL_MISFIT))


def _unmeasured(frames: Frames, name: str, movement: Movement, rested: bool) -> Comparison:
    """Why a movement was not found. Where there are no millimetres from rest to find it by, the muscles may tell."""
    column = frames.column(_COLUMN.get(name, "corner_out"), anyhow=True)
    seen, measured = np.concatenate([track.seen for track in frames.tracks]), np.isfinite(column).all(axis=1)
    if _is_photo(frames) or not rested or not _has_distances(frames):
        if name in MUSCLES:
            results = [compare_activations(track, name) for track in frames.tracks]
            return max(results, key=lambda pair: (pair.side is not None, pair.doubt is not Doubt.NOT_MADE))
        return Comparison(doubt=Doubt.NO_REST if _has_distances(frames) else Doubt.NO_DISTANCES)
    if np.isfinite(movement.amount).all(axis=1).sum() >= 0.8 * seen.sum():
        return Comparison(doubt=Doubt.NOT_MADE)
    return Comparison(doubt=Doubt.HIDDEN if measured.sum() < frames.facing[seen].sum() else Doubt.TURNED)


def _during(movement: Movement, values: np.ndarray, itself: Comparison) -> Comparison:
    if movement.apex is None:
        return Comparison(doubt=itself.doubt or Doubt.NO_DISTANCES)
    left, right = movement.mean(values).tolist()
    return Comparison(left, right) if np.isfinite(left + right) else Comparison(doubt=Doubt.HIDDEN)


def _with_excess(pair: Comparison, weaker: str | None) -> Comparison:
    """A sound eye narrows in a smile and a sound cheek rises, so only an excess on the weak side counts.

    With no weak side, it must be twice as large.
    """
    if pair.difference is None:
        return pair
    side = "left" if pair.difference > 0 else "right"
    marked = abs(pair.difference) >= _SYNKINESIS * (1 if side == weaker else 2) and weaker != other_side(side)
    return replace(pair, side=side if marked else "neither")


def _overall(movements: list[Comparison]) -> str | None:
    """Healthy faces are often a little uneven in one movement, so it takes two, or one that is halved."""
    told = [pair for pair in movements if pair.side]
    votes = {
        side: sum(1 + (abs(pair.asymmetry or 0) >= _SEVERE) for pair in told if pair.side == side)
        for side in facs.SIDES
    }
    lesser, greater = sorted(facs.SIDES, key=votes.__getitem__)
    if votes[greater] >= 2:
        return greater if votes[greater] >= 3 * votes[lesser] else None
    return "neither" if len(told) > 2 * sum(votes.values()) else None
