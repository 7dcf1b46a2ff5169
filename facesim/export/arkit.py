"""ARKit's 52 shapes, simulated on a face and written as named morph targets."""

from collections.abc import Iterator

import numpy as np

from facesim.anatomy.face import Face, load_face
from facesim.anatomy.head import Part
from facesim.export.model import Model
from facesim.files import PathLike, check_output, checked_suffix
from facesim.formats.arkit import SHAPES
from facesim.physics.motion import simulate
from facesim.progress import progress
from facesim.track import Track

_EYES = {"left": Part.EYE_LEFT, "right": Part.EYE_RIGHT}
_ON_TOP_OF = {"mouthClose": "jawOpen"}  # ARKit defines it as what closes the lips over an open jaw


def blendshapes(path: PathLike, face: Face | None = None) -> list[str]:
    """Write a .glb with the 52 shapes at full weight. Returns the names of those that it had to leave empty."""
    checked_suffix(path, [".glb"])
    check_output(path)
    face = face or load_face()
    model, empty = Model(face.head), []
    for name, displacement in progress(arkit_shapes(face), "Simulating", len(SHAPES)):
        model.add_target(model.target_of(displacement))
        if not displacement[model.index].any():
            empty.append(name)
    mesh = model.add_mesh(list(SHAPES))
    model.document.add("scenes", nodes=[model.document.add("nodes", name="face", mesh=mesh)])
    model.document.save(path)
    return empty


def arkit_shapes(face: Face) -> Iterator[tuple[str, np.ndarray]]:
    """Each shape's name and the displacement of the head's vertices [m], (vertex, 3)."""
    head = face.head
    activations = {name: shape.controls for name, shape in SHAPES.items()}
    activations |= {name: activations[name] + activations[base] for name, base in _ON_TOP_OF.items()}
    yaw, pitch = np.transpose([shape.gaze for shape in SHAPES.values()])
    rows = np.array(list(activations.values()))
    track = Track.from_activations(np.arange(len(rows)), rows, gaze_yaw=yaw, gaze_pitch=pitch)

    bases = {}
    for (name, shape), pose in zip(SHAPES.items(), simulate(track, face, static=True).poses(), strict=True):
        displacement = pose.vertices - head.vertices
        if shape.eye:
            displacement[head.parts != _EYES[shape.eye]] = 0
        if name in _ON_TOP_OF.values():
            bases[name] = displacement
        yield name, displacement - bases[_ON_TOP_OF[name]] if name in _ON_TOP_OF else displacement
