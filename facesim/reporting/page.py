"""The report: one HTML page about one face in one clip, which needs no other file and runs no script."""

import base64
import os
from pathlib import Path

import jinja2
import numpy as np

import facesim
from facesim import facs
from facesim.errors import FacesimError
from facesim.files import PathLike, check_output, checked_suffix, whole_file
from facesim.formats.rows import statuses
from facesim.formats.tracks import is_track, read_track
from facesim.journal import choose
from facesim.reporting.charts import Chart, Timeline
from facesim.reporting.energy import RAMP, energy_picture, motion_energy
from facesim.reporting.symmetry import LEAST_EFFORT, Comparison, Doubt, compare_sides
from facesim.track import Track

PAGE_SUFFIXES = (".html", ".htm")
QUIET = 0.1
"""A muscle that stays under this activation is folded away."""
_REGIONS = {
    "brow": "Brow",
    "eye": "Eyes",
    "cheek": "Cheeks and upper lip",
    "lips": "Lips",
    "chin": "Chin and lower lip",
}
_MOVEMENTS = {"brow": "raise the brows", "lid": "shut the eyes", "mouth_corner": "smile"}
_DOUBTS = {
    Doubt.NO_SIDES: "this file does not measure left and right apart. Fit the video in facesim's own format.",
    Doubt.HIDDEN: "the face was partly hidden. Film it uncovered, and ask the person to {}.",
    Doubt.NOT_MADE: "this movement was not seen. Film the face at rest, and then ask the person to {}.",
    Doubt.NO_REST: "the face was not seen at rest. Give a photo of it at rest with --neutral, or film from rest.",
    Doubt.NOISY: "the error is too wide. Film closer, facing the camera in even light, and give --neutral.",
}


def report(
    track: Track | PathLike, path: PathLike | None = None, face_id: int | None = None, title: str | None = None
) -> Path:
    """Write the page for a Track, a track's file or a clip: for `face_id`, or the living face seen longest.

    Returns its path: by default the file's own name with .html, here, and with a number if that name is taken.
    """
    source = None if isinstance(track, Track) else Path(track)
    if path:
        check_output(path, [source])
        checked_suffix(path, PAGE_SUFFIXES)
    if not isinstance(track, Track):
        title = title or os.fsencode(Path(track).absolute().name).decode(errors="replace")
        track = read_track(track) if is_track(track) else facesim.fit(track)
    faces = len(np.unique(track.faces))
    track = track.one_face(face_id, source or "the track")
    if not track.seen.any():
        raise FacesimError(f"{title or 'the track'}: this face is lost in every frame; choose another")
    template = (Path(__file__).parent / "page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(template).render(title=title or "Track", faces=faces, **_contents(track))
    path = path or choose(Path(f"{source.absolute().stem if source else 'track'}.html"), source)
    with whole_file(path) as partial:
        partial.write_text(page, encoding="utf-8")
    return Path(path)


def _contents(track: Track) -> dict[str, object]:
    timeline, activations, seen = Timeline(track.time), track.activations, track.seen
    status = track.columns.get("status", statuses(~seen))
    recognition = facesim.recognize(track)
    marked = {"partial": status == "partial", "lost": status == "lost", "episode": np.zeros(len(track), bool)}
    for episode in recognition.episodes:
        marked["episode"][track.time.searchsorted(episode.start) : track.time.searchsorted(episode.end, "right")] = True

    energy = motion_energy(activations[seen])
    most = max(0.5, np.ceil(2 * np.quantile(energy, 0.995)) / 2)
    strongest = int(np.nanargmax(activations @ (1 - facs.RECIPES["AU45"])))  # a blink is no expression
    sides = compare_sides(track)
    return {
        "version": facesim.__version__,
        "face": int(track["face"][0]) if "face" in track else 0,
        "frames": len(track),
        "timeline": timeline,
        "shares": {name: 100 * np.mean(status == name) for name in ("tracked", "partial", "lost")},
        "marks": {name: timeline.spans(rows) for name, rows in marked.items()},
        "label": recognition.label if track.has_levels else "cannot be told",
        "episodes": recognition.episodes,
        "sides": sides,
        "verdicts": {part: verdict(part, pair) for part, pair in sides.items()},
        "sided": any(pair.doubt is not Doubt.NO_SIDES for pair in sides.values()),
        "least_effort": LEAST_EFFORT,
        "picture": base64.b64encode(energy_picture(energy / most, activations[strongest])).decode(),
        "picture_time": track.time[strongest],
        "most_energy": most,
        "ramp": ", ".join("rgb({} {} {})".format(*colour) for colour in RAMP),
        "has_bands": f"{facs.ACTUATORS[0]}_sd" in track,
        "quiet_level": QUIET,
        **_muscle_charts(track, timeline),
        "pose_charts": _pose_charts(track, timeline),
        "quality_charts": _quality_charts(track, timeline),
    }


def verdict(part: str, pair: Comparison) -> str:
    if pair.doubt:
        return f"Cannot be told: {_DOUBTS[pair.doubt].format(_MOVEMENTS[part])}"
    if pair.weaker == "neither":
        return "Neither side is clearly weaker."
    other = "right" if pair.weaker == "left" else "left"
    return f"The {pair.weaker} side is weaker: it reaches {pair.ratio:.0%} of the {other} side's activation."


def _muscle_charts(track: Track, timeline: Timeline) -> dict[str, object]:
    panels = {
        _REGIONS[region]: {muscle: {side: f"{muscle}_{side}" for side in facs.SIDES} for muscle in muscles}
        for region, muscles in facs.REGIONS.items()
    }
    panels["Jaw"] = {name: {"both": name} for name in ("jaw_open", "jaw_forward")}
    panels["Jaw"]["jaw_sideways"] = {side: f"jaw_{side}" for side in facs.SIDES}

    active: list[Chart] = []
    quiet: list[Chart] = []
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
            (active if max(peaks) >= QUIET else quiet).append(chart)
    return {"active_charts": active, "quiet_charts": quiet}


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
