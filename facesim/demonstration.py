"""The whole of facesim in one run: simulate an expression, film it, measure that film and name what it shows."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import facesim
from facesim import facs
from facesim.batch.job import Job
from facesim.expressions import as_track
from facesim.files import PathLike, whole_file
from facesim.journal import choose
from facesim.progress import progress
from facesim.rendering.gl import require_gl
from facesim.rendering.output import frames
from facesim.rendering.video import open_video
from facesim.track import Track

FILES = {
    "demo_clip.mp4": "the simulated face",
    "demo_side_by_side.mp4": "that clip under its fitted mesh, beside the face made again from the fit",
    "demo_activations.png": "true against recovered activations",
    "demo_track.csv": "every muscle in every frame",
    "demo_report.html": "the report on that track",
}
_FPS = 30
_SWAY = 6  # of the head, either way [degrees]
_PLOTTED_MUSCLES = 6


def demo(folder: PathLike, expression: str = "smile", announce: Callable[[str], object] = lambda step: None) -> str:
    """Write the FILES into a folder, and return the label that was recognised."""
    return run_demo(folder, expression, announce)[0]


def run_demo(folder: PathLike, expression: str, announce: Callable[[str], object]) -> tuple[str, list[Path]]:
    """The label, and where the FILES went: one whose name is taken by a file of the user's gets a number."""
    script = as_track(expression, _FPS)
    require_gl()
    clip, overlay, plot, table, page = paths = [choose(Path(folder, name)) for name in FILES]

    announce(f"1/3 Simulating {expression}, and filming it")
    truth = _film(script, clip)
    announce("2/3 Fitting the film")
    fitted = Job(clip.path, overlay=overlay).run()
    (track := fitted.track).save(table)
    if fitted.overlay_error:
        raise fitted.overlay_error
    announce("3/3 Recognising")
    _plot(truth, track.one_face(), plot)
    facesim.report(track, page, title=clip.path.name)
    return facesim.recognize(track).label, [chosen.path for chosen in paths]


def _film(script: Track, path: PathLike) -> Track:
    """Render the script on a swaying head. Return the muscles' activations, which trail the script's commands."""
    sway = _SWAY * np.sin(np.linspace(0, 2 * np.pi, len(script)))
    motion, activations = facesim.simulate(Track({**script.columns, "head_yaw": sway})), []
    with open_video(path, _FPS) as write:
        images = frames(motion, record=lambda pose, _: activations.append(pose.activations.copy()))
        for image in progress(images, "Rendering", len(motion)):
            write(image)
    return Track.from_activations(motion.time, np.array(activations))


def _plot(truth: Track, found: Track, path: PathLike) -> None:
    """The muscles that are the most active in either, so that what was wrongly found shows too."""
    from matplotlib.figure import Figure

    def columns(name: str) -> dict[str, str]:
        return {"": name} if name in facs.JAW else {side: f"{name}_{side}" for side in facs.SIDES}

    def peak(name: str) -> float:
        return max(np.nanmax(track[column]) for track in (truth, found) for column in columns(name).values())

    figure = Figure((11, 6), layout="constrained")
    grid = figure.subplots(2, _PLOTTED_MUSCLES // 2, sharex=True, sharey=True)
    for axes, name in zip(grid.flat, sorted(facs.MUSCLE_PAIRS + facs.JAW, key=peak, reverse=True), strict=False):
        for (side, column), colour in zip(columns(name).items(), ("#c2570c", "#1769c2"), strict=False):
            level, spread = found[column], 2 * found[f"{column}_sd"]
            axes.plot(truth.time, truth[column], "--", color="0.25", label="true" * (side != "right"), zorder=3)
            axes.plot(found.time, level, color=colour, label=f"recovered {side}")
            axes.fill_between(found.time, (level - spread).clip(0), level + spread, color=colour, alpha=0.15, lw=0)
        axes.set(title=name.replace("_", " "), ylim=(-0.02, 1.05))
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    figure.suptitle("True and recovered activations, ± 2 standard deviations", x=0.01, ha="left")
    figure.supxlabel("time [s]", size="medium")
    figure.supylabel("activation", size="medium")
    with whole_file(path) as partial:
        figure.savefig(partial, format="png", dpi=110)
