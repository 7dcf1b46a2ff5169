"""A study's figures, at the size and in the type that journals ask for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
import pandas
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facesim import facs
from facesim.errors import FacesimError
from facesim.files import PathLike, whole_file
from facesim.plotting import COLOURS, DASHES, unit_of
from facesim.study.courses import Courses, interval_of

WIDTH = 7.0  # [in], of two columns
_STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # so that the text can be edited
    "svg.fonttype": "none",
}
_MOST_NAMED_ROWS, _MOST_PANELS, _MOST_CONDITIONS, _MOST_DOTS = 200, 24, 16, 200


@contextmanager
def figure_for(path: PathLike, size: tuple[float, float], dpi: int = 300) -> Iterator[Figure]:
    """It is saved when the block ends."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(size, layout="constrained")
        yield figure
        with whole_file(path) as partial:
            figure.savefig(partial, format=Path(path).suffix[1:].lower(), dpi=dpi)


def title_of(signal: str) -> str:
    if signal[:4] in facs.ACTION_UNITS:
        return f"{signal.replace('_', ' ')} ({facs.ACTION_UNITS[signal[:4]][0]})"
    return signal.removesuffix("_mm").replace("_", " ").capitalize()


@contextmanager
def _panels(path: PathLike, signals: Sequence[str], conditions: int) -> Iterator[list[Axes]]:
    if not signals:
        raise FacesimError(f"{path}: nothing is measured that could be drawn; choose what to draw with --signal")
    if len(signals) > _MOST_PANELS:
        raise FacesimError(f"{path}: {len(signals)} signals are too many to draw; name up to {_MOST_PANELS}")
    if conditions > _MOST_CONDITIONS:
        raise FacesimError(f"{path}: {conditions} conditions are too many to draw; name another column with --by")
    columns = 1 if len(signals) == 1 else 2 if len(signals) in (2, 4) else 3
    rows = -(-len(signals) // columns)
    with figure_for(path, (WIDTH if columns > 1 else 0.65 * WIDTH, 0.7 + 2.1 * rows)) as figure:
        panels = [figure.add_subplot(rows, columns, number + 1) for number in range(len(signals))]
        for axes, signal in zip(panels, signals, strict=True):
            axes.set_title(title_of(signal))
        yield panels


def _footnote(axes: Axes, text: str) -> None:
    axes.figure.supxlabel(text, size=7.5, color="0.35")


def draw_courses(
    courses: Courses, signals: Sequence[str], baseline: tuple[float, float] | None, path: PathLike
) -> None:
    """Each condition's mean course in its 95% interval, with a panel for each signal."""
    results = {condition: courses.across(condition) for condition in courses.conditions}
    shown = [k for k in range(len(signals)) if any(np.isfinite(mean[:, k]).any() for mean, *_ in results.values())]
    with _panels(path, [signals[k] for k in shown], len(results)) as panels:
        for axes, k in zip(panels, shown, strict=True):
            if baseline:
                axes.axvspan(*baseline, color="0.95", lw=0)
            axes.axvline(0, color="0.5", lw=0.6, ls=":")
            axes.axhline(0, color="0.75", lw=0.6)
            for order, (condition, (mean, half, count)) in enumerate(results.items()):
                colour, label = COLOURS[order % len(COLOURS)], f" {condition[:40] or 'none'} (n = {count})"
                axes.fill_between(
                    courses.times, *(mean + [[[-1]], [[1]]] * half)[..., k], color=colour, alpha=0.18, lw=0
                )
                axes.plot(
                    courses.times, mean[:, k], color=colour, ls=DASHES[order // len(COLOURS)], lw=1.3, label=label
                )
            unit = unit_of(signals[k]) or "value"
            axes.set(xlabel="Time from onset (s)", ylabel=(f"Change in {unit}" if baseline else unit).capitalize())
            axes.margins(x=0)
        _share_scale(panels, [signals[k] for k in shown])
        columns = min(len(results), 4 if len(panels) > 1 else 2)
        panels[0].figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=columns)
        across = "subjects" if len(courses.subjects) > 1 else "trials"
        _footnote(
            panels[0], f"Means and 95% confidence intervals across {across}." + " Grey: the baseline." * bool(baseline)
        )


def _share_scale(panels: list[Axes], signals: Sequence[str]) -> None:
    """Levels get one axis, so that a muscle's noise does not look like another's response."""
    levels = [axes for axes, signal in zip(panels, signals, strict=True) if signal in facs.RECIPES]
    limits = np.array([axes.get_ylim() for axes in levels] + [(0, 0.05)])
    for axes in levels:
        axes.set_ylim(limits.min(), limits.max())


def draw_conditions(summary: pandas.DataFrame, by: Sequence[str], signals: Sequence[str], path: PathLike) -> None:
    """Each subject's mean over their clips in each condition, and the mean of those in its 95% interval."""
    known = summary.subject.notna()
    summary = summary[known] if known.any() else summary
    across = "subjects" if summary.subject.nunique() > 1 else "clips"
    who = summary.subject if across == "subjects" else summary.index
    conditions = summary[list(by)].astype(object).fillna("none").astype(str).agg(", ".join, axis=1)
    shown = [signal for signal in signals if summary[f"{signal}_mean"].notna().any()]
    with _panels(path, shown, conditions.nunique()) as panels:
        for axes, signal in zip(panels, shown, strict=True):
            means = summary[f"{signal}_mean"].groupby([who, conditions]).mean().unstack()
            places, (mean, half) = np.arange(means.shape[1]), interval_of(means.to_numpy(float))
            some = means.to_numpy(float)[:_MOST_DOTS]
            spread = np.linspace(-0.3, -0.1, len(some))[:, None]
            axes.plot((places + spread).T, some.T, "o", color="0.6", ms=2.2, mew=0)
            for place in places:
                colour = COLOURS[place % len(COLOURS)]
                axes.errorbar(place + 0.08, mean[place], half[place], fmt="o", color=colour, ms=4, lw=1.3)
            slanted = sum(map(len, means.columns)) > 30
            style = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            axes.set_xticks(places, [name[:30] for name in means.columns], **style)  # type: ignore[arg-type]
            axes.set(ylabel=f"Mean {unit_of(signal)}".strip(), xlim=(-0.6, len(places) - 0.5))
        _share_scale(panels, shown)
        _footnote(
            panels[0], f"Means and 95% confidence intervals across {len(means)} {across}, which are the grey dots."
        )


def draw_peaks(summary: pandas.DataFrame, signals: Sequence[str], path: PathLike) -> None:
    """Each clip's peak levels, by default of the action units."""
    units = [name for name in signals if name in facs.RECIPES] or sorted(facs.SIDED_UNITS + facs.UNSIDED_UNITS)
    if f"{units[0]}_peak" not in summary:
        raise FacesimError(f"{path}: to draw {signals[0]}, name a column of conditions with --by")
    with figure_for(path, (10, 2.6 + 0.2 * min(len(summary), _MOST_NAMED_ROWS)), dpi=130) as figure:
        axes = figure.subplots()
        peaks = summary[[f"{unit}_peak" for unit in units]].to_numpy(float)
        axes.patch.set(hatch="////", edgecolor="0.75")  # it shows through where a unit was not measured
        cells = axes.imshow(peaks, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        axes.set_xticks(range(len(units)), [*map(title_of, units)], rotation=90)
        if len(summary) <= _MOST_NAMED_ROWS:
            rows, names = range(len(summary)), summary["clip"].str[-40:]
            several = summary.duplicated(["clip", "file"], keep=False)
            axes.set_yticks(rows, names.where(~several, names + " face " + summary["face"].astype(str)))
            axes.secondary_yaxis("right").set_yticks(rows, summary["recognised"].fillna(""))
        else:
            axes.set_ylabel("row of the table")
        label = "Peak level (1 is full effort; hatched is not measured)"
        figure.colorbar(cells, location="top", shrink=0.4, aspect=30, label=label)
