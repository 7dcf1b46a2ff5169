"""The figure of one pair, or of many."""

import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from facesim.files import PathLike
from facesim.plotting import COLOURS, unit_of
from facesim.study.courses import interval_of
from facesim.study.figures import WIDTH, figure_for, title_of
from facesim.study.pairs import Measured
from facesim.study.signals import mean_of


def draw_pairs(measured: Sequence[Measured], signals: Sequence[str], path: PathLike) -> None:
    """For one pair, its signals and every window; for many, the mean over the pairs at each lag."""
    single = len(measured) == 1
    with figure_for(path, (WIDTH if single else 0.65 * WIDTH, (3.9 if single else 2.7) * len(signals))) as figure:
        for number, part in enumerate(figure.subfigures(len(signals), squeeze=False)[:, 0]):
            if single:
                _one_pair(part, measured[0], number, signals[number])
            else:
                _many_pairs(part.subplots(), measured, number, signals[number])


def _name(measured: Measured, letter: str) -> str:
    subject, position, face = (measured.labels[f"{name}_{letter}"] for name in ("subject", "position", "face"))
    fallback = (
        measured.labels["clip" if letter == "a" else "partner"] if "partner" in measured.labels else f"face {face}"
    )
    return f"{letter.upper()}: {subject or fallback}"[:36] + f" ({position})" * bool(position)


def _one_pair(figure: SubFigure, measured: Measured, number: int, signal: str) -> None:
    pair, correlation = measured.pair, measured.correlations[number]
    mosaic = [["signals", "key"], ["speech", "key"], ["windows", "profile"]]
    axes = figure.subplot_mosaic(mosaic, width_ratios=(3, 1), height_ratios=(4, 1, 6))  # type: ignore[arg-type]
    for person, letter in enumerate("ab"):
        colour = COLOURS[person]
        axes["signals"].plot(
            pair.time, pair.values[person, :, number], color=colour, lw=1, label=_name(measured, letter)
        )
        axes["speech"].fill_between(
            pair.time, -person - 0.4, -person + 0.4, where=pair.speaking[person] == 1, color=colour, lw=0
        )
    axes["signals"].set(title=title_of(signal), ylabel=unit_of(signal).capitalize())
    axes["speech"].set(ylim=(-1.5, 0.5), yticks=[0, -1], yticklabels=["A speaks", "B speaks"])
    axes["speech"].tick_params(length=0)
    axes["speech"].spines[:].set_visible(False)
    for name in ("signals", "speech"):
        axes[name].sharex(axes["windows"])
        axes[name].tick_params(labelbottom=False)
    axes["windows"].set(xlabel="Time (s)", ylabel="Lag (s); above 0, B follows A", facecolor="0.85")
    axes["profile"].sharey(axes["windows"])
    axes["profile"].tick_params(labelleft=False)
    if correlation.windows.size:
        cells = axes["windows"].pcolormesh(
            correlation.times, correlation.lags, correlation.windows.T, cmap="RdBu_r", vmin=-1, vmax=1, rasterized=True
        )
        scale = figure.colorbar(cells, cax=axes["key"].inset_axes((0, 0.12, 1, 0.07)), orientation="horizontal")
        scale.ax.set_title("r in a window; grey: none", size=8)
        axes["windows"].set_xlim(pair.time[0], pair.time[-1])
    if len(correlation.shuffled):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a lag may have no value
            low, high = np.nanpercentile(correlation.shuffled, [2.5, 97.5], axis=0)
        axes["profile"].fill_betweenx(correlation.lags, low, high, color="0.8", lw=0, label="95% of shuffles")
    axes["profile"].plot(correlation.profile, correlation.lags, color="k", lw=1.3, label="Mean of windows")
    axes["profile"].axvline(0, color="0.5", lw=0.6)
    axes["profile"].set(xlabel="Mean r", xlim=(-1, 1))
    axes["key"].axis("off")
    handles = [handle for name in ("signals", "profile") for handle in axes[name].get_legend_handles_labels()[0]]
    axes["key"].legend(handles=handles, loc="upper left", borderaxespad=0, fontsize=8)


def _many_pairs(axes: Axes, measured: Sequence[Measured], number: int, signal: str) -> None:
    own = [one.correlations[number] for one in measured]
    profiles = {"shuffled": [mean_of(one.shuffled) for one in own], "at the same time": [one.profile for one in own]}
    for (label, values), colour in zip(profiles.items(), ("0.5", COLOURS[0]), strict=True):
        mean, half = interval_of(np.array(values))
        count = np.isfinite(values).any(axis=1).sum()
        axes.fill_between(own[0].lags, (mean - half).clip(-1), (mean + half).clip(max=1), color=colour, alpha=0.2, lw=0)
        axes.plot(own[0].lags, mean, color=colour, lw=1.3, label=f"{label} (n = {count})")
    axes.axhline(0, color="0.75", lw=0.6)
    axes.set(
        title=title_of(signal), xlabel="Lag (s); above 0, B follows A", ylabel="Mean r, and 95% interval across pairs"
    )
    axes.legend()
