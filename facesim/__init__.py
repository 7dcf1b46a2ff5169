"""One physical model of the human face: muscles synthesise expressions, and video is measured in muscles."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that importing the package starts neither Taichi, VTK nor LiteRT.
_HOMES = {
    "FacesimError": "errors",
    "Track": "track",
    "fit": "tracking.fitting",
    "Tracker": "tracking.live",
    "recognize": "recognition.recognising",
    "train": "recognition.training",
    "evaluate": "recognition.training",
    "gestures": "recognition.gesturing",
    "load_model": "recognition.model",
    "read_track": "formats.tracks",
    "fit_many": "batch.many",
    "report": "reporting.page",
    "table": "study.table",
    "synchrony": "study.pairs",
    "speaking": "study.speech",
    "examine": "clinic.visits",
    "demo": "demonstration",
    "Face": "anatomy.face",
    "load_face": "anatomy.face",
    "Simulator": "physics.simulator",
    "Motion": "physics.motion",
    "simulate": "physics.motion",
    "match": "physics.matching",
    "render": "rendering.output",
    "Light": "rendering.light",
    "stimuli": "stimulus.sets",
    "rig": "rigging.faces",
    "rigged_parts": "rigging.findings",
    "view": "viewer.opening",
    "blendshapes": "export.arkit",
    "locate": "person_analysis.locate",
    "identify": "person_analysis.identify",
    "posture": "person_analysis.posture",
    "gait": "person_analysis.gait",
    "voice": "person_analysis.voice",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "beyond":
        return import_module("facesim.beyond")
    if name not in _HOMES:
        raise AttributeError(f"module 'facesim' has no attribute {name!r}")
    return getattr(import_module(f"facesim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
