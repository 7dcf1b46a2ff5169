"""Commands that bring in a user's own head, and hand it back ready to animate."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from facesim.cli.options import FaceFile, ReplaceShapes

app = typer.Typer()

_CORRECTIONS = "Correcting a mesh"
_LISTED = 12


@app.command()
def rig(
    source: Annotated[Path, typer.Argument(help="A head mesh (.obj, .ply, .stl, .glb, .gltf, .vrm) or a photo.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .face file to write.")],
    picture: Annotated[Path | None, typer.Option(help="A .png to write, of the parts and landmarks found.")] = None,
    rigid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A part that goes with the skull. Can be repeated.", rich_help_panel=_CORRECTIONS
        ),
    ] = None,
    soft: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A part that rides on the skin. Can be repeated.", rich_help_panel=_CORRECTIONS
        ),
    ] = None,
    landmarks: Annotated[
        Path | None,
        typer.Option(
            help="A CSV of landmark,x,y,z. These place any face: eye_outer_left, eye_inner_left, eye_inner_right, "
            "eye_outer_right, nose_tip, mouth_left, mouth_right, chin.",
            rich_help_panel=_CORRECTIONS,
        ),
    ] = None,
    keep_shut: Annotated[
        bool, typer.Option("--keep-shut", help="Leave shut eyes shut.", rich_help_panel=_CORRECTIONS)
    ] = False,
) -> None:
    """Give a head mesh, or the person in a photo, tissue and muscles, and list the parts that were found."""
    from facesim.archive import archive_of
    from facesim.files import check_output
    from facesim.progress import progress
    from facesim.rigging import faces
    from facesim.rigging.findings import rigged_parts

    check_output(output, [source, landmarks], archive_of("face"))
    (face,) = (
        faces.rig(
            path, rigid=rigid or (), soft=soft or (), landmarks=landmarks, open_eyes=not keep_shut, picture=picture
        )
        for path in progress([source], "Finding the face", 1)
    )
    face.save(output)
    for kind, names in rigged_parts(face).items():
        more = f", and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
        shown = ", ".join(name if name.isprintable() else repr(name) for name in names[:_LISTED])
        print(f"{kind:8}{shown}{more}")


@app.command()
def blendshapes(
    output: Annotated[Path, typer.Option("--output", "-o", help="The .glb file to write.")],
    face: FaceFile = None,
    replace_shapes: ReplaceShapes = False,
) -> None:
    """Simulate ARKit's 52 shapes on a face, and write them as named morph targets: into its own file, if glTF."""
    from facesim.anatomy.face import load_face
    from facesim.export import arkit
    from facesim.files import check_output

    check_output(output, [face])
    if empty := arkit.blendshapes(output, load_face(face), replace_shapes):
        print(f"facesim: this face cannot make {', '.join(empty)}; those targets are empty", file=sys.stderr)
