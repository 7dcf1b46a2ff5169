"""The page about one clip or one set of photos, with a part for each face."""

import base64
import warnings
from collections import Counter

import numpy as np

import facesim
from facesim import facs
from facesim.clinic.comparison import Doubt
from facesim.clinic.examination import Examination, examine_tracks
from facesim.clinic.visits import Visit
from facesim.errors import FacesimError, FacesimWarning
from facesim.recognition.model import Recognition
from facesim.reporting import company, wording
from facesim.reporting.charts import Chart, Timeline, status_of
from facesim.reporting.energy import RAMP, energy_picture, motion_energy
from facesim.reporting.wording import counted, listed
from facesim.study.quality import track_faults
from facesim.study.signals import mean_of
from facesim.study.speech import speaking
from facesim.track import Track

QUIET = 0.1
"""A muscle that stays under this activation is named, and not drawn."""
_MOST_PEOPLE = 8
_REGIONS = {
    "brow": "Brow",
    "eye": "Eyes",
    "cheek": "Cheeks and upper lip",
    "lips": "Lips",
    "chin": "Chin and lower lip",
}
_DISTANCES = {
    "brow_rise": ("Brow", "above rest"),
    "lid_gap": ("Lids", "the gap"),
    "corner_out": ("Mouth corner", "outward from rest"),
    "corner_rise": ("Mouth corner", "above rest"),
}


def contents(visit: Visit) -> dict[str, object]:
    if len(visit.tracks) > 1:
        return {"company": None, "people": [_person("", visit.examination, [])]}
    track = visit.tracks[0] if visit.face_id is None else visit.patient[0]
    faces = track.each_face()
    if not faces:
        raise FacesimError(f"{visit.name}: this face is lost in every frame; choose another")
    longest = sorted(faces, key=lambda number: -faces[number].seen.sum())[:_MOST_PEOPLE]
    order = [number for number in dict.fromkeys([*track.company, *longest]) if number in longest]
    people = [_in_clip(company.name_of(number, track), faces[number]) for number in order]
    return {"company": company.contents(track, len(order)) if len(faces) > 1 else None, "people": people}


def _person(name: str, examination: Examination, findings: list[str]) -> dict[str, object]:
    return {
        "name": name,
        "findings": wording.findings(examination) + findings,
        "sides": wording.rows_of(examination),
        "advice": wording.advice(examination),
        "sided": examination["mouth_corner"].doubt is not Doubt.NO_SIDES,
        "clip": None,
    }


def _in_clip(name: str, track: Track) -> dict[str, object]:
    timeline, activations, status, talk = Timeline(track.time), track.activations, status_of(track), speaking(track)
    with warnings.catch_warnings(action="ignore", category=FacesimWarning):  # the page leaves out what is not measured
        recognition = facesim.recognize(track)
    marked = {"partial": status == "partial", "lost": status == "lost", "speech": talk == 1}
    marked["episode"] = np.zeros(len(track), bool)
    for episode in recognition.episodes:
        marked["episode"][track.time.searchsorted(episode.start) : track.time.searchsorted(episode.end, "right")] = True

    energy = motion_energy(activations[track.seen])
    most = max(0.5, np.ceil(2 * np.quantile(energy, 0.995)) / 2)
    strongest = int(np.nanargmax(activations @ (1 - facs.RECIPES["AU45"])))  # a blink is no expression
    clip = {
        "frames": len(track),
        "timeline": timeline,
        "shares": {name: 100 * np.mean(status == name) for name in ("tracked", "partial", "lost")},
        "marks": {name: timeline.spans(rows) for name, rows in marked.items()},
        "episodes": recognition.episodes,
        "picture": base64.b64encode(energy_picture(energy / most, activations[strongest])).decode(),
        "picture_time": track.time[strongest],
        "most_energy": most,
        "ramp": ", ".join("rgb({} {} {})".format(*colour) for colour in RAMP),
        "has_bands": f"{facs.ACTUATORS[0]}_sd" in track,
        "quiet_level": QUIET,
        **_muscle_charts(track, timeline),
        "distance_charts": _distance_charts(track, timeline),
        "pose_charts": _pose_charts(track, timeline),
        "quality_charts": _quality_charts(track, timeline),
    }
    findings = [_recognised(track, recognition)]
    findings += [f"The person speaks for {share:.0%} of the time."] if (share := mean_of(talk)) > 0 else []
    findings += list(track_faults(track).values()) or [
        f"The whole face is seen in {np.mean(status == 'tracked'):.0%} of the frames."
    ] * (len(track) > 1)
    return _person(name, examine_tracks([track]), findings) | {"clip": clip}


def _recognised(track: Track, recognition: Recognition) -> str:
    if not track.has_levels:
        return "This file holds only the head's pose, so no expression can be told."
    length = np.ptp(track.time)
    span = f" over {length:.1f} s" if 0 < length < 300 else f" over {length / 60:.1f} min" * bool(length)
    counts = Counter(episode.label.replace("_", " ") for episode in recognition.episodes).most_common()
    kinds = listed(label + f" ({count})" * (count > 1) for label, count in counts) if len(counts) > 1 else ""
    episodes = (
        f", in {counted(len(recognition.episodes), 'episode')}" + f": {kinds}" * bool(kinds)
        if counts and length
        else ""
    )
    return f"Recognised{span}: {recognition.label.replace('_', ' ')}{episodes}."


def _distance_charts(track: Track, timeline: Timeline) -> list[Chart]:
    charts = []
    for stem, (title, note) in _DISTANCES.items():
        series = {side: track.columns.get(f"{stem}_{side}_mm", np.full(1, np.nan)) for side in facs.SIDES}
        if all(np.isfinite(values).any() for values in series.values()) and len(track) > 1:
            values = np.nan_to_num(list(series.values()))
            low, high = min(2 * np.floor(values.min() / 2 + 0.25), 0) + 0, max(2 * np.ceil(values.max() / 2), 6)
            curves = [timeline.curve(side, side, own, None, low, high) for side, own in series.items()]
            charts.append(Chart(title, f"{note}, in mm", low, high, "", curves))
    return charts


def _muscle_charts(track: Track, timeline: Timeline) -> dict[str, object]:
    panels = {
        _REGIONS[region]: {muscle: {side: f"{muscle}_{side}" for side in facs.SIDES} for muscle in muscles}
        for region, muscles in facs.REGIONS.items()
    }
    panels["Jaw"] = {name: {"both": name} for name in ("jaw_open", "jaw_forward")}
    panels["Jaw"]["jaw_sideways"] = {side: f"jaw_{side}" for side in facs.SIDES}

    active: list[Chart] = []
    quiet: list[str] = []
    for region, muscles in panels.items():
        for muscle, columns in muscles.items():
            if track.unknown & set(columns.values()):
                if muscle not in facs.RECIPES or muscle in track.unknown:
                    continue
                columns = {"both": muscle}
            curves, peaks = [], [float(np.nanmax(track[name])) for name in columns.values()]
            for (side, name), peak in zip(columns.items(), peaks, strict=True):
                spread = 2 * track[f"{name}_sd"] if f"{name}_sd" in track else None
                label = f"{'peak' if side == 'both' else side} {peak:.2f}"
                curves.append(timeline.curve(side, label, track[name], spread, 0, 1))
            chart = Chart(muscle.replace("_", " ").capitalize(), _role(muscle) or region.lower(), 0, 1, "", curves)
            if max(peaks) >= QUIET:
                active.append(chart)
            else:
                quiet.append(chart.title.lower())
    return {"active_charts": active, "quiet": quiet}


def _role(muscle: str) -> str:
    """The action unit that the muscle stands for."""
    units = [f"{unit} {name}" for unit, (name, recipe) in facs.ACTION_UNITS.items() if recipe.get(muscle) == 1]
    return units[0] if units else ""


def _chart(timeline: Timeline, title: str, note: str, unit: str, series: dict[str, np.ndarray], step: float) -> Chart:
    """Scaled to whole steps: about zero, or from zero if nothing is negative."""
    values = np.nan_to_num(list(series.values()))
    high = step * max(1, np.ceil(np.abs(values).max() / step))
    low = -high if unit == "°" else 0
    styles = ("first", "second", "third")
    curves = [
        timeline.curve(s, label, v, None, low, high) for s, (label, v) in zip(styles, series.items(), strict=False)
    ]
    return Chart(title, note, low, high, unit, curves)


def _pose_charts(track: Track, timeline: Timeline) -> list[Chart]:
    notes = {"head": "+ is left, nose up, left ear up", "gaze": "relative to the head"}
    charts = []
    for part, note in notes.items():
        if series := {
            angle: track[f"{part}_{angle}"] for angle in ("yaw", "pitch", "roll") if f"{part}_{angle}" in track
        }:
            charts.append(_chart(timeline, part.capitalize(), note, "°", series, 10))
    return charts


def _quality_charts(track: Track, timeline: Timeline) -> list[Chart]:
    charts = []
    if all(f"{name}_sd" in track for name in facs.ACTUATORS):
        upper = {f"{name}_{side}" for name in facs.REGIONS["brow"] + facs.REGIONS["eye"] for side in facs.SIDES}
        halves = {"brow and eyes": upper, "mouth and jaw": set(facs.ACTUATORS) - upper}
        series = {half: np.mean([track[f"{name}_sd"] for name in sorted(names)], 0) for half, names in halves.items()}
        charts.append(_chart(timeline, "Uncertainty", "mean standard deviation", "", series, 0.05))
    if "residual" in track:
        charts.append(_chart(timeline, "Misfit", "of the skin, in mm", "", {"residual": track["residual"]}, 0.5))
    return charts
