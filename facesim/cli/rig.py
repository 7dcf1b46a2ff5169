"""Commands that bring in a user's own head, and hand it back ready to animate."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from facesim.cli.options import FaceFile

app = typer.Typer()


@app.command()
def rig(
    source: Annotated[Path, typer.Argument(help="A head mesh (.obj, .ply, .stl, .glb, .gltf, .vrm) or a photo.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .face file to write.")],
) -> None:
    """Give a head mesh, or the person in a photo, tissue and muscles."""
    from facesim.archive import archive_of
    from facesim.files import check_output
    from facesim.physics.reduction import reduced_model
    from facesim.progress import progress
    from facesim.rigging import faces

    check_output(output, [source], archive_of("face"))
    (face,) = (faces.rig(path) for path in progress([source], "Finding the face", 1))
    reduced_model(face)  # so that `match` and `view` start quickly
    face.save(output)


@app.command()
def blendshapes(
    output: Annotated[Path, typer.Option("--output", "-o", help="The .glb file to write.")],
    face: FaceFile = None,
) -> None:
    """Simulate ARKit's 52 shapes on a face, and write them as named morph targets."""
    from facesim.anatomy.face import load_face
    from facesim.export import arkit
    from facesim.files import check_output

    check_output(output, [face])
    if empty := arkit.blendshapes(output, load_face(face)):
        print(f"facesim: this face cannot make {', '.join(empty)}; those targets are empty", file=sys.stderr)
