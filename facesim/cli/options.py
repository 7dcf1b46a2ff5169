"""The options, and the ways of printing, that commands share."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Option

CAMERA = "Camera and person"

Json = Annotated[bool, Option("--json", help="Print JSON.")]
FaceFile = Annotated[Path | None, Option(help="A .face file from `rig`, in place of the bundled head.")]
ReplaceShapes = Annotated[
    bool, Option("--replace-shapes", help="Simulate the ARKit shapes that the character has already, too.")
]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, help="Processes to fit in; by default, one a core.")]
Neutral = Annotated[
    str | None,
    Option(
        help="The face at rest: a photo, a clip, a folder of one person's clips, a time range (0:1.5) or a .face.",
        rich_help_panel=CAMERA,
    ),
]
Mirrored = Annotated[
    bool, Option("--mirrored", help="The footage is a mirror image; undo that.", rich_help_panel=CAMERA)
]
Fov = Annotated[
    float | None,
    Option(
        min=1, max=160, metavar="DEG", help="Field of view across the picture's longer side.", rich_help_panel=CAMERA
    ),
]
FaceId = Annotated[
    int | None,
    Option(min=0, metavar="N", help="Which face; by default, the living one seen longest.", rich_help_panel=CAMERA),
]


def print_json(results: object) -> None:
    print(json.dumps(results, indent=2, default=vars))


def exit_with(errors: Iterable[object]) -> NoReturn:
    """End a command that went on past bad inputs, and name each of them."""
    lines = [f"facesim: {error}\n" for error in errors]
    sys.stderr.writelines(lines)
    raise typer.Exit(1 if lines else 0)
