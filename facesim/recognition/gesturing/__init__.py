"""Nods, shakes, blinks, yawns and drowsiness, with their times (Benoit and Caplier)."""

from importlib import import_module
from typing import Any

from facesim.errors import FacesimError, unknown_name
from facesim.files import PathLike
from facesim.formats.tracks import is_track, track_if_dataframe
from facesim.recognition.clip import Clip
from facesim.recognition.gesturing.events import Gesture, drowsiness, gestures_in
from facesim.recognition.sources import Reading, clip_of_track
from facesim.track import Track

METHODS = {"track": "from_track", "retina": "from_retina"}
"""The module of each. It has a WATCHER, and `signals(clip)`."""


def gestures(source: Track | PathLike, method: str = "track", **options: Any) -> list[Gesture]:
    """The gestures in a track, a track's file or footage, in order of their starts. The `options` are those of `fit`.

    The `retina` method works on the pictures, so it needs footage.
    """
    source, watcher = track_if_dataframe(source), module_of(method).WATCHER
    if watcher and (isinstance(source, Track) or is_track(source)):
        raise FacesimError(f"{source}: the {method} method needs the pictures; give it the video")
    if isinstance(source, Track):
        return find_gestures(clip_of_track(source, options.get("face_id"), options.get("neutral")), method)
    return find_gestures(Reading(source, [watcher], options).run(), method)


def module_of(method: str) -> Any:
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    return import_module(f"{__name__}.{METHODS[method]}")


def find_gestures(clip: Clip, method: str) -> list[Gesture]:
    signals = module_of(method).signals
    found = [
        gesture
        for rows in clip.stretches
        if rows.stop - rows.start > 2
        for gesture in gestures_in(signals(clip.rows(rows)))
    ]
    shown = [gesture for gesture in found if gesture.gesture in ("nod", "shake", "blink", "yawn")]
    return sorted(shown + drowsiness(found), key=lambda gesture: gesture.start)
