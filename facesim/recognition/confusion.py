"""Confusion matrices, as text and as a picture."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from facesim.files import FIGURE_SUFFIXES, PathLike, check_output, checked_suffix, whole_file
from facesim.recognition.scoring import Evaluation


def headline(evaluation: Evaluation) -> str:
    low, high = evaluation.interval
    count = len(evaluation.outcomes)
    return f"{evaluation.method}: {evaluation.accuracy:.1%} of {count} clips (95% interval {low:.0%} to {high:.0%})"


def as_text(evaluation: Evaluation) -> str:
    labels, counts = evaluation.labels, evaluation.confusion
    table = [["true \\ called", *labels]]
    table += [
        [label, *(str(count or ".") for count in row)] for label, row in zip(labels, counts, strict=True) if row.any()
    ]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        [
            headline(evaluation),
            f"false alarms: {evaluation.false_alarms}; right and free of them: {evaluation.strict_accuracy:.1%}"
            + f"; files skipped: {len(evaluation.skipped)}" * bool(evaluation.skipped),
            *("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in table),
        ]
    )


def check_plot(path: PathLike, inputs: Iterable[PathLike]) -> None:
    checked_suffix(path, FIGURE_SUFFIXES)
    check_output(path, inputs)


def plot_confusions(evaluations: Sequence[Evaluation], path: PathLike) -> None:
    from matplotlib.figure import Figure

    columns = min(len(evaluations), 3)
    rows = -(-len(evaluations) // columns)
    side = min(max(5.0, 0.35 * max(len(evaluation.labels) for evaluation in evaluations)), 16)
    figure = Figure(figsize=(side * columns, 0.9 * side * rows), layout="constrained")
    for place, evaluation in enumerate(evaluations, 1):
        axes, labels = figure.add_subplot(rows, columns, place), evaluation.labels
        counts = evaluation.confusion[evaluation.confusion.any(axis=1)]
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
        axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right", parse_math=False)
        axes.set_yticks(range(len(counts)), labels[: len(counts)], parse_math=False)
        axes.set(xlabel="called", ylabel="true")
        axes.set_title(headline(evaluation), fontsize=10)
    with whole_file(path) as partial:
        figure.savefig(partial, format=Path(path).suffix[1:].lower(), dpi=110)
