"""The command that draws a moving face."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, BadParameter, Option

from facesim.cli.options import FaceFile
from facesim.errors import FacesimError
from facesim.files import check_output

app = typer.Typer()

_PICTURE, _PERSON, _WHAT_IF = "Picture", "The bundled head", "What if"


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


def _size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"\s*(\d{1,9})\s*[x×]\s*(\d{1,9})\s*", text, re.IGNORECASE)
    if not sides:
        raise BadParameter(f"{text!r} is not a width and a height, such as 640x480", param_hint="--size")
    return int(sides[1]), int(sides[2])


def _light(text: str | None) -> list[float]:
    try:
        numbers = [float(number) for number in text.split(",")] if text is not None else []
    except ValueError:
        numbers = []
    if text is not None and len(numbers) not in (2, 3):
        raise BadParameter("give an azimuth, an elevation and perhaps a softness: 40,20,0.2", param_hint="--light")
    return numbers


def _shares(texts: list[str]) -> dict[str, float]:
    try:
        pairs = [item.split("=") for text in texts for item in text.split(",")]
        return {name.strip(): float(share) for name, share in pairs}
    except ValueError:
        example = "zygomaticus_major_left=0.3"
        raise BadParameter(f"give a name and the strength left, such as {example}", param_hint="--weaken") from None


@contextmanager
def _judging_options() -> Iterator[None]:
    """What the library refuses here is a wrong call, not bad input."""
    try:
        yield
    except FacesimError as error:
        raise BadParameter(str(error)) from None


@app.command()
def render(
    what: Annotated[
        str, Argument(help="An expression (smile), action units (AU6+AU12C), muscles (jaw_open=0.4) or a track CSV.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="Ends in .png, .gif, .mp4, .obj, .glb or .npz.")],
    face: FaceFile = None,
    static: Annotated[bool, Option("--static", help="Settle each frame by itself, with no dynamics.")] = False,
    fps: Annotated[
        float | None, Option(min=1, max=1000, help="Frames a second; by default 30, or a track's own rows.")
    ] = None,
    face_id: Annotated[int | None, Option(min=0, metavar="N", help="Which of a track's faces to play.")] = None,
    device: Annotated[Device, Option(help="Where the tissue is simulated.")] = Device.cpu,
    size: Annotated[str, Option(metavar="WxH", help="In pixels.", rich_help_panel=_PICTURE)] = "640x480",
    yaw: Annotated[
        float, Option(metavar="DEG", help="Turn the bust to the subject's left.", rich_help_panel=_PICTURE)
    ] = 0,
    light: Annotated[
        str | None,
        Option(metavar="AZ,EL[,SOFT]", help="Degrees to the right and up; softness 0 to 1.", rich_help_panel=_PICTURE),
    ] = None,
    truth: Annotated[
        bool, Option("--truth", help="Also write the true activations and optical flow.", rich_help_panel=_PICTURE)
    ] = False,
    age: Annotated[float | None, Option(metavar="YEARS", help="5 to 90.", rich_help_panel=_PERSON)] = None,
    sex: Annotated[
        str | None, Option(help="female, male, or a number from 0 (female) to 1.", rich_help_panel=_PERSON)
    ] = None,
    skin_tone: Annotated[float | None, Option(help="0 (lightest) to 1 (darkest).", rich_help_panel=_PERSON)] = None,
    identity: Annotated[
        int, Option(metavar="N", help="Each number is another person; 0 is the average.", rich_help_panel=_PERSON)
    ] = 0,
    weaken: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=SHARE",
            help="The strength left in a muscle, a branch of the facial nerve or a side. Can be repeated.",
            rich_help_panel=_WHAT_IF,
        ),
    ] = None,
    stiffness: Annotated[float, Option(help="A factor on the tissue's stiffness.", rich_help_panel=_WHAT_IF)] = 1,
) -> None:
    """Simulate an expression or a track, and write it as a picture, a video or a mesh."""
    pixels, shares, lamp = _size(size), _shares(weaken or []), _light(light)
    if face and (identity or any(trait is not None for trait in (age, sex, skin_tone))):
        raise BadParameter("--age, --sex, --skin-tone and --identity vary only the bundled head", param_hint="--face")

    from facesim.anatomy.face import load_face
    from facesim.physics.motion import simulate
    from facesim.rendering import output as rendering
    from facesim.rendering.light import Light

    check_output(output, (what, face))
    rigged = load_face(face) if face else None
    with _judging_options():
        rendering.check_options(output, pixels, yaw, truth)
        lighting = Light(*lamp)
        subject = rigged or load_face(age=age, sex=sex, skin_tone=skin_tone, identity=identity)
        subject = subject.stiffened(stiffness).weakened(shares)
    rendering.check_render(output, pixels, yaw, truth, inputs=(what, face))
    motion = simulate(what, subject, fps or rendering.USUAL_FPS, static, device.value, face_id)
    rendering.render(motion, output, pixels, yaw, truth, fps, lighting)
