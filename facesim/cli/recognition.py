"""The commands that name expressions and gestures."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, BadParameter, Option

from facesim.cli.options import FaceId, Fov, Jobs, Json, Mirrored, Neutral, exit_with, print_json
from facesim.errors import FacesimError

if TYPE_CHECKING:
    from facesim.recognition.model import Recognition

app = typer.Typer()

_NAMES = ("dynamics", "peak", "energy", "rules", "belief", "shape")
Method = StrEnum("Method", _NAMES)  # type: ignore[misc]
MethodOrAll = StrEnum("MethodOrAll", (*_NAMES, "all"))  # type: ignore[misc]


class GestureMethod(StrEnum):
    track = "track"
    retina = "retina"


_Labels = Annotated[Path, Argument(help="A CSV with the columns file, label and subject.")]
_Pose = Annotated[bool, Option("--pose", help="Learn from head pose and gaze too, not only from the muscles.")]
_Model = Annotated[Path | None, Option(metavar="FILE", help="A .model from `facesim train`.")]


@app.command()
def recognize(
    sources: Annotated[list[Path], Argument(help="Videos, photos, tracks, or folders of them.")],
    method: Annotated[
        Method | None, Option(help="Use this method's built-in templates.", show_default="dynamics")
    ] = None,
    model: _Model = None,
    voice: Annotated[bool, Option("--voice", help="Also weigh the labels by how the speech sounds.")] = False,
    as_json: Json = False,
    jobs: Jobs = None,
    neutral: Neutral = None,
    mirrored: Mirrored = False,
    fov: Fov = None,
    face_id: FaceId = None,
) -> None:
    """Name the expression, and time each episode. Labels name facial movements, not feelings."""
    if method and model:
        raise BadParameter("a model holds its own method; leave out --method", param_hint="--model")
    from facesim.recognition.recognising import recognize_each
    from facesim.recognition.sources import find_inputs

    files = find_inputs(sources)
    options: dict[str, Any] = {"neutral": neutral, "mirrored": mirrored, "fov": fov, "face_id": face_id}
    results = list(zip(files, recognize_each(files, method and str(method), model, jobs, **options), strict=True))
    if voice:
        from facesim.person_analysis.voice import with_voice

        results = [(file, r if isinstance(r, FacesimError) else with_voice(r, file)) for file, r in results]
    errors = [result for _, result in results if isinstance(result, FacesimError)]
    if as_json and len(errors) < len(results):
        print_json([{"file": str(file), **_as_object(result)} for file, result in results])
    for file, result in results:
        if not (as_json or isinstance(result, FacesimError)):
            _print_recognition(file, result)
    exit_with(errors)


def _as_object(result: "Recognition | FacesimError") -> dict[str, Any]:
    if isinstance(result, FacesimError):
        return {"label": None, "scores": {}, "episodes": [], "error": str(result)}
    return vars(result) | {"episodes": [episode._asdict() for episode in result.episodes]}


def _print_recognition(file: Path, result: "Recognition") -> None:
    print(f"{file}: {result.label}")
    for label, start, apex, end in (episode for episode in result.episodes if episode.end > episode.start):
        print(f"  {start:7.2f} to {end:.2f} s, apex {apex:.2f}: {label}")
    if result.muscles:
        print("  decided by " + ", ".join(f"{name} {share:.0%}" for name, share in result.muscles.items()))


@app.command()
def train(
    labels: _Labels,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The .model to write.")],
    method: Annotated[Method, Option(help="The method to train.")] = Method("dynamics"),  # noqa: B008
    pose: _Pose = False,
    jobs: Jobs = None,
    mirrored: Mirrored = False,
    fov: Fov = None,
) -> None:
    """Learn your own labels from your own clips or tracks."""
    if pose and method != "dynamics":
        raise BadParameter("only dynamics reads head pose; leave out --method", param_hint="--pose")
    from facesim.recognition import training

    training.train(labels, output, str(method), jobs, pose, mirrored=mirrored, fov=fov)


@app.command()
def evaluate(
    labels: _Labels,
    method: Annotated[MethodOrAll | None, Option(help="The method to measure.", show_default="dynamics")] = None,
    untrained: Annotated[bool, Option("--untrained", help="Score the built-in templates; train nothing.")] = False,
    model: _Model = None,
    pose: _Pose = False,
    plot: Annotated[
        Path | None, Option("--plot", "--output", "-o", metavar="FILE", help="Draw the matrices (.png, .svg, .pdf).")
    ] = None,
    as_json: Json = False,
    jobs: Jobs = None,
    mirrored: Mirrored = False,
    fov: Fov = None,
) -> None:
    """Measure recognition on labelled clips, leaving one subject out, with a confusion matrix."""
    if model and (method or untrained):
        raise BadParameter("it is scored as it is; leave out --method and --untrained", param_hint="--model")
    if pose and (model or untrained or method not in (None, "dynamics", "all")):
        raise BadParameter("it applies only where dynamics is trained", param_hint="--pose")
    from facesim.recognition import confusion, training

    found = training.evaluate(
        labels, method and str(method), model, untrained, plot, jobs, pose, mirrored=mirrored, fov=fov
    )
    evaluations = list(found.values()) if isinstance(found, dict) else [found]
    if as_json:
        objects = [evaluation.to_dict() for evaluation in evaluations]
        print_json(objects if isinstance(found, dict) else objects[0])
    else:
        print("\n\n".join(map(confusion.as_text, evaluations)))


@app.command()
def gestures(
    source: Annotated[Path, Argument(help="A video, a folder of frames or a track.")],
    method: Annotated[GestureMethod, Option(help="From the track, or by a retina filter.")] = GestureMethod.track,
    as_json: Json = False,
    neutral: Neutral = None,
    mirrored: Mirrored = False,
    fov: Fov = None,
    face_id: FaceId = None,
) -> None:
    """Time nods, shakes, blinks, yawns and drowsiness."""
    from facesim.recognition import gesturing

    found = gesturing.gestures(source, method.value, neutral=neutral, mirrored=mirrored, fov=fov, face_id=face_id)
    if as_json:
        print_json([gesture._asdict() for gesture in found])
    else:
        print("\n".join(f"{start:7.2f} to {end:.2f} s: {name}" for name, start, end in found) or "no gestures")
