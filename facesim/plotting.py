"""A track drawn with Matplotlib, and shown in a notebook."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facesim import facs
from facesim.track import Track

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
DASHES = ("-", "--", ":", "-.")
_MOST_MUSCLES, _ACTIVE = 5, 0.1


def unit_of(name: str) -> str:
    """What a column is measured in, for an axis."""
    if name.endswith("_mm") or name in ("head_x", "head_y", "head_z", "residual"):
        return "mm"
    if name.startswith(("head_", "gaze_")) or "angle" in name:
        return "degrees"
    return "activation" if name.removesuffix("_sd") in facs.RECIPES else ""


def draw_track(track: Track, names: Sequence[str], axes: Axes, face_id: int | None = None) -> Axes:
    """A colour for each column, and a kind of line for each face. What the track does not show is left out."""
    faces = track.each_face() if face_id is None else {face_id: track.one_face(face_id)}
    names = [facs.canonical_name(name) or name for name in names] or _most_active(track)
    for order, (number, own) in enumerate(faces.items()):
        for position, name in enumerate(names):
            colour, values = COLOURS[position % len(COLOURS)], own[name] + (np.nan if name in own.unknown else 0)
            label = name.replace("_", " ") + f", face {number}" * (len(faces) > 1)
            style = DASHES[order % len(DASHES)] + "o" * (len(own) == 1)
            axes.plot(own.time, values, style, color=colour, label=label, lw=1.4)
            if f"{name}_sd" in own:
                low, high = ((values + sign * 2 * own[f"{name}_sd"]).clip(0, 1) for sign in (-1, 1))
                axes.fill_between(own.time, low, high, color=colour, alpha=0.15, lw=0)
    axes.set(xlabel="time [s]", ylabel=", ".join(dict.fromkeys(filter(None, map(unit_of, names)))))
    axes.spines[["top", "right"]].set_visible(False)
    if axes.lines:
        axes.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return axes


def _most_active(track: Track) -> list[str]:
    activations = track.activations[track.seen]
    known = [name for name in facs.MUSCLE_PAIRS + facs.JAW if name not in track.unknown]
    peaks = {name: facs.unit_level(name, activations).max(initial=0) for name in known}
    ranked = sorted(peaks, key=peaks.__getitem__, reverse=True)[:_MOST_MUSCLES]
    return [name for name in ranked if peaks[name] >= _ACTIVE] or ranked[:1]


def notebook_view(track: Track) -> str:
    """HTML: the track's size, and a plot of its most active muscles."""
    faces = len(track.each_face())
    if not faces:
        return f"<code>{track!r}</code>"
    figure, file = Figure((8, 2.6), layout="constrained"), io.BytesIO()
    draw_track(track, (), figure.subplots())
    figure.savefig(file, format="png", dpi=144)
    return (
        f"<p><code>{track!r}</code> {faces} face{'s' * (faces > 1)}, seen in {track.seen.mean():.0%} of the rows</p>"
        f'<img alt="The most active muscles against time" width="768" '
        f'src="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}">'
    )
