"""The command that draws a moving face."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Option

from facesim.cli.options import FaceFile, ReplaceShapes
from facesim.errors import FacesimError
from facesim.files import check_output

app = typer.Typer()

_TIMING, _PICTURE, _PERSON, _WHAT_IF = "Timing and feel", "Picture", "The bundled head", "What if"


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


@contextmanager
def _judging_options() -> Iterator[None]:
    """What the library refuses here is a wrong call, not bad input."""
    try:
        yield
    except FacesimError as error:
        raise BadParameter(str(error)) from None


def _by_part(help: str, number: str = "S") -> Any:
    return Option(metavar=f"[NAME=]{number}", help=help, rich_help_panel=_TIMING)


def _of_picture(help: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel=_PICTURE)


@app.command()
def render(
    what: Annotated[
        str, Argument(help="An expression (smile), action units (AU6+AU12C), muscles (jaw_open=0.4) or a track CSV.")
    ],
    output: Annotated[
        Path,
        Option("--output", "-o", help="Ends in .png, .jpg, .gif, .mp4, .obj, .glb or .npz. f%03d.png: every frame."),
    ],
    face: FaceFile = None,
    photo: Annotated[Path | None, Option(help="Move this photograph itself, in place of drawing a head.")] = None,
    audio: Annotated[Path | None, Option(help="A clip or a sound file, whose sound an .mp4 takes.")] = None,
    static: Annotated[bool, Option("--static", help="Settle each frame by itself, with no dynamics.")] = False,
    fps: Annotated[
        float | None, Option(min=1, max=1000, help="Frames a second; by default 30, or a track's own rows.")
    ] = None,
    face_id: Annotated[int | None, Option(min=0, metavar="N", help="Which of a track's faces to play.")] = None,
    device: Annotated[Device, Option(help="Where the tissue is simulated.")] = Device.cpu,
    arkit: Annotated[bool, Option("--arkit", help="A .glb of ARKit's 52 shapes, with a curve for each.")] = False,
    replace_shapes: ReplaceShapes = False,
    duration: Annotated[
        float | None, Option(metavar="S", help="Of an expression; by default 2.", rich_help_panel=_TIMING)
    ] = None,
    onset: Annotated[str | None, _by_part("When it starts to move: 0.3, or AU12=0.3,AU6=0.5.")] = None,
    peak: Annotated[str | None, _by_part("When it reaches its level.")] = None,
    hold: Annotated[str | None, _by_part("How long it stays there.")] = None,
    offset: Annotated[str | None, _by_part("When it is back at rest.")] = None,
    scale: Annotated[str | None, _by_part("A factor on the movement: 1.2, or brow=0.5,mouth=1.3.", "X")] = None,
    smooth: Annotated[str | None, _by_part("Smooth the movement over this many seconds.")] = None,
    size: Annotated[str | None, _of_picture("In pixels; by default 640x480.", metavar="WxH")] = None,
    framing: Annotated[str, _of_picture("head, face, eyes, mouth, or a factor that enlarges the head.")] = "head",
    yaw: Annotated[
        float, Option(metavar="DEG", help="Turn the bust to the subject's left.", rich_help_panel=_PICTURE)
    ] = 0,
    pitch: Annotated[float, _of_picture("Lift the nose.", metavar="DEG")] = 0,
    roll: Annotated[float, _of_picture("Lift the subject's left ear.", metavar="DEG")] = 0,
    gaze: Annotated[str | None, _of_picture("Turn the eyes in the head; or camera.", metavar="YAW,PITCH")] = None,
    light: Annotated[
        str | None,
        Option(metavar="AZ,EL[,SOFT]", help="Degrees to the right and up; softness 0 to 1.", rich_help_panel=_PICTURE),
    ] = None,
    hair: Annotated[bool, _of_picture("Draw the hair of the scalp.")] = True,
    background: Annotated[str | None, _of_picture("transparent, a name, or #808080.", metavar="COLOUR")] = None,
    grey: Annotated[bool, _of_picture("In shades of grey.", "--grey", "--gray", "--greyscale", "--grayscale")] = False,
    oval: Annotated[bool, _of_picture("Show only an oval of the face.", "--oval")] = False,
    luminance: Annotated[
        str | None, _of_picture("The face's mean grey level, 1 to 254, and its spread.", metavar="MEAN[,SD]")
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
    options = {name: value for name, value in locals().items() if name != "output"}
    options |= {"weaken": ",".join(weaken or []) or None, "device": device.value}

    from facesim.stimulus.settings import Settings

    check_output(output, (what, face, photo, audio))
    with _judging_options():
        settings = Settings.of(options)
        wanted = settings.output(output)
    wanted.check(*settings.inputs)
    wanted.write(settings.motion(settings.subject()))
