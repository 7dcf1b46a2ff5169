"""How far each face's track can be trusted, and if not, why."""

from dataclasses import dataclass

import numpy as np

from facesim.clinic.movements import turn_of
from facesim.study.records import Face, Record
from facesim.track import Track

_LEAST_SEEN, _MOST_PARTIAL, _MOST_TURNED = 0.8, 0.25, 0.25  # shares of the frames
_TURNED = 35.0  # [degrees]
_LEAST_RATE = 10.0  # [1/s]
_MOST_RESIDUAL = 1.3  # [mm]
_PARTS = {"brow": "brows", "lid": "lids", "mouth_corner": "mouth"}


@dataclass(frozen=True)
class Quality:
    """None is what the track does not say."""

    seen: float
    partial: float | None
    turned: float | None
    """Shares of the frames."""
    rate: float | None
    """[1/s]."""
    residual: float | None
    """The median [mm]."""
    faults: dict[str, str]
    """A word for each, and a sentence."""


def quality_of(record: Record, face: Face, company: list[int]) -> Quality:
    quality = _measured(face.track)
    if any(row.subject for row in record.listed):
        if len(company) > len(record.listed) and face.number in company:
            quality.faults["who"] = f"{len(company)} faces stay in view, more than are listed; check who is who."
        elif len(company) < len(record.listed):
            quality.faults["who"] = f"{len(record.listed)} people are listed and fewer stay in view, so none is named."
    return quality


def track_faults(track: Track) -> dict[str, str]:
    """Of one face, whatever study it is in."""
    return _measured(track).faults


def _measured(track: Track) -> Quality:
    seen = track.seen
    partial = float(np.mean(track["status"] == "partial")) if "status" in track else None
    turned = float(np.mean(turn_of(track)[seen] > _TURNED)) if "head_yaw" in track else None
    rate = (len(track) - 1) / float(np.ptp(track.time)) if np.ptp(track.time) else None
    residuals = track.columns.get("residual", np.zeros(0))
    residual = float(np.nanmedian(residuals)) if np.isfinite(residuals).any() else None
    faults = {}
    if seen.mean() < _LEAST_SEEN:
        faults["lost"] = f"The face is lost in {1 - seen.mean():.0%} of the frames."
    if partial and partial > _MOST_PARTIAL:
        faults["hidden"] = f"Part of the face is hidden in {partial:.0%} of the frames."
    if turned and turned > _MOST_TURNED:
        faults["turned"] = f"The head is turned over {_TURNED:g}° from the camera in {turned:.0%} of the frames."
    if rate and rate < _LEAST_RATE - 0.1:
        faults["slow"] = f"At {rate:.1f} frames a second, blinks and onsets are missed."
    if residual and residual > _MOST_RESIDUAL:
        causes = "the picture is blurred, the light has changed, or the neutral face is someone else's"
        faults["misfit"] = f"The model lies {residual:.1f} mm from the skin. Perhaps {causes}."
    if unrested := _never_at_rest(track):
        faults["rest"] = f"The {' and the '.join(unrested)} may never have been at rest; name a neutral face."
    if np.ptp(track.time) > 2 and track.is_still:
        faults["still"] = "The face never moves, as in a poster or a frozen picture."
    return Quality(float(seen.mean()), partial, turned, rate, residual, faults)


def _never_at_rest(track: Track) -> list[str]:
    if "neutral_given" not in track:
        return []
    known = {part: np.isfinite(track.columns.get(f"rest_{part}_mm", np.nan)).any() for part in _PARTS}
    return [words for part, words in _PARTS.items() if not known[part]]
