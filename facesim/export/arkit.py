"""ARKit's 52 shapes, simulated on a face and written as named morph targets, with or without curves."""

import warnings
from collections.abc import Collection, Iterator

import numpy as np

from facesim.anatomy.face import Face, load_face
from facesim.anatomy.head import Part
from facesim.errors import FacesimWarning
from facesim.export.character import model_of
from facesim.export.model import Model, shape_key
from facesim.export.turning import turning_curves
from facesim.files import PathLike, check_output, checked_suffix
from facesim.formats.arkit import SHAPES, to_weights
from facesim.physics.motion import Motion, simulate
from facesim.progress import progress
from facesim.track import Track

_EYES = {"left": Part.EYE_LEFT, "right": Part.EYE_RIGHT}
_ON_TOP_OF = {"mouthClose": "jawOpen"}  # ARKit defines it as what closes the lips over an open jaw


def blendshapes(path: PathLike, face: Face | None = None, replace_shapes: bool = False) -> list[str]:
    """Write a .glb with the 52 shapes at full weight. Returns the names of those that it had to leave empty.

    A head that was rigged from glTF comes back as that file, and keeps the shapes that it has unless `replace_shapes`.
    """
    model, empty = _with_shapes(path, face or load_face(), replace_shapes)
    model.document.save(path)
    return empty


def write_performance(motion: Motion, path: PathLike, replace_shapes: bool = False) -> None:
    """Write the .glb of `blendshapes`, with a curve for each shape."""
    model, _ = _with_shapes(path, motion.face, replace_shapes)
    weights = dict(zip(SHAPES, to_weights(motion.track.controls, motion.track.gaze).T, strict=True))
    model.add_animation(motion.time, model.weight_curves(weights) + turning_curves(model, motion.track.head_angles))
    model.document.save(path)


def _with_shapes(path: PathLike, face: Face, replace_shapes: bool) -> tuple[Model, list[str]]:
    """And the names of the shapes that move nothing."""
    checked_suffix(path, [".glb"])
    check_output(path)
    model, empty = model_of(face.head), []
    own = set() if replace_shapes else model.own_shapes
    if kept := [name for name in SHAPES if shape_key(name) in own]:
        message = (
            f"{face.name}: has {len(kept)} of the 52 shapes already, which are kept; --replace-shapes makes all anew"
        )
        warnings.warn(message, FacesimWarning, stacklevel=3)
    wanted = [name for name in SHAPES if name not in kept or any(shown.is_ours for shown in model.shown)]
    for name, displacement in progress(arkit_shapes(face, wanted), "Simulating", len(wanted)):
        morph = model.morph_of(displacement)
        model.add_target(name, morph, only_ours=name in kept)
        empty += [name] * (name not in kept and not morph[0].any())
    model.attach_targets()
    return model, empty


def arkit_shapes(face: Face, names: Collection[str] = SHAPES) -> Iterator[tuple[str, np.ndarray]]:
    """Each of these shapes' name and the displacement of the head's vertices [m], (vertex, 3)."""
    head, under = face.head, [base for name, base in _ON_TOP_OF.items() if name in names]
    shapes = {name: shape for name, shape in SHAPES.items() if name in (*names, *under)}
    if not shapes:
        return
    rows = np.array([shape.controls for shape in shapes.values()])
    rows += [SHAPES[_ON_TOP_OF[name]].controls if name in _ON_TOP_OF else 0 * rows[0] for name in shapes]
    yaw, pitch = np.transpose([shape.gaze for shape in shapes.values()])
    track = Track.from_activations(np.arange(len(rows)), rows, gaze_yaw=yaw, gaze_pitch=pitch)

    bases = {}
    for (name, shape), pose in zip(shapes.items(), simulate(track, face, static=True).poses(), strict=True):
        displacement = pose.vertices - head.vertices
        if shape.eye:
            displacement[head.parts != _EYES[shape.eye]] = 0
        if name in under:
            bases[name] = displacement
        if name in names:
            yield name, displacement - bases[_ON_TOP_OF[name]] if name in _ON_TOP_OF else displacement
