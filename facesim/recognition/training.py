"""Learn a model from labelled clips, and measure methods on people whom they have not seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from facesim.archive import archive_of
from facesim.errors import FacesimError
from facesim.evidence import UNKNOWN
from facesim.expressions import EXPRESSIONS, expression_named
from facesim.files import PathLike, check_output
from facesim.formats.labels import Labelled, read_labels
from facesim.progress import progress
from facesim.recognition.confusion import check_plot, plot_confusions
from facesim.recognition.method import DEFAULT, METHODS, Example, method_named
from facesim.recognition.model import Model, Recognition, built_in, load_model
from facesim.recognition.scoring import Evaluation
from facesim.recognition.sources import read_examples

MOST_LABELS = 100
MOST_FOLDS = 30
"""With more subjects than this, each fold leaves several out."""


def train(
    labels: PathLike,
    output: PathLike | None = None,
    method: str = DEFAULT,
    jobs: int | None = None,
    pose: bool = False,
    **options: Any,
) -> Model:
    """A model of the clips or tracks in a labels CSV, saved if `output` is given.

    It reads the face's muscles, and with `pose` also head pose and gaze. The `options` are those of `fit`.
    """
    _check_pose(pose, method == DEFAULT)
    watcher, rows = method_named(method).watcher, _rows(labels, need_subjects=False)
    _require_two(labels, "label", rows)
    if output is not None:
        check_output(output, [labels, *(row.file for row in rows)], archive_of("model"))
    examples, _ = read_examples(rows, [watcher], jobs, **options)
    _require_two(labels, "label", examples)
    model = Model.train(method, examples, pose)
    if output is not None:
        model.save(output)
    return model


def evaluate(
    labels: PathLike,
    method: str | None = None,
    model: Model | PathLike | None = None,
    untrained: bool = False,
    plot: PathLike | None = None,
    jobs: int | None = None,
    pose: bool = False,
    **options: Any,
) -> Evaluation | dict[str, Evaluation]:
    """How a `method` does on a labels CSV when each subject in turn is left out of its training; `all` gives each's.

    An `untrained` method uses its built-in templates instead, and a `model` is scored as it is. `plot` names a picture
    of the confusion matrices. `pose` is as for `train`. Each clip is fitted once, with the `options` of `fit`.
    """
    if model is not None and (method or untrained):
        raise FacesimError("a model holds its own method and templates; give a method or a model, not both")
    fixed = model if model is None or isinstance(model, Model) else load_model(model)
    names = [fixed.name] if fixed else list(METHODS) if method == "all" else [method or DEFAULT]
    watchers, folded = {method_named(name).watcher for name in names}, not (fixed or untrained)
    _check_pose(pose, folded and DEFAULT in names)
    rows = _rows(labels, need_subjects=folded)
    if untrained:
        rows = [row._replace(label=expression_named(row.label) or row.label) for row in rows]
    for column in ("label", "subject") * folded:
        _require_two(labels, column, rows)
    if plot is not None:
        check_plot(plot, [labels, *(row.file for row in rows)])
    examples, skipped = read_examples(rows, watchers, jobs, **options)
    for column in ("label", "subject") * folded:
        _require_two(labels, column, examples)

    files, evaluations = [str(row.file) for row in rows if str(row.file) not in skipped], {}
    for name in progress(names, "Evaluating", len(names)):
        results = (
            left_out(name, examples, pose)
            if folded
            else [(fixed or built_in(name)).recognise(e.clip) for e in examples]
        )
        evaluations[name] = Evaluation.of(name, examples, results, files, skipped)
    if plot is not None:
        plot_confusions(list(evaluations.values()), plot)
    return evaluations if method == "all" else evaluations[names[0]]


def left_out(method: str, examples: Sequence[Example], pose: bool = False) -> list[Recognition]:
    """Each example as recognised by a model that was trained without its subject."""
    folds = np.unique([example.subject for example in examples], return_inverse=True)[1] % MOST_FOLDS
    results: dict[int, Recognition] = {}
    for fold in np.unique(folds):
        others = [example for example, own in zip(examples, folds, strict=True) if own != fold]
        if len({example.label for example in others}) < 2:
            raise FacesimError(
                f"without subject {examples[int(np.argmax(folds == fold))].subject} only one label is left to learn; "
                "give each label for at least two subjects"
            )
        model = Model.train(method, others, pose)
        results |= {index: model.recognise(e.clip) for index, e in enumerate(examples) if folds[index] == fold}
    return [results[index] for index in range(len(examples))]


def _check_pose(pose: bool, possible: bool) -> None:
    if pose and not possible:
        raise FacesimError(f"head pose and gaze are a choice only when `{DEFAULT}` is trained; leave out that option")


def _rows(labels: PathLike, need_subjects: bool) -> list[Labelled]:
    """The rows. The built-in labels are the same in any letter case, for two of them have a meaning of their own."""
    rows = read_labels(labels, need_subjects)
    if (count := len({row.label for row in rows})) > MOST_LABELS:
        raise FacesimError(
            f"{labels}: {count} different labels, over the limit of {MOST_LABELS}; check the label column"
        )
    return [
        row._replace(label=row.label.lower()) if row.label.lower() in (*EXPRESSIONS, UNKNOWN) else row for row in rows
    ]


def _require_two(labels: PathLike, column: str, rows: Sequence[Labelled | Example]) -> None:
    if len({getattr(row, column) for row in rows}) < 2:
        raise FacesimError(f"{labels}: the clips that can be used have only one {column}; at least two are needed")
