"""The options of `facesim render`, read from the text of a command line or of a table's cells."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any, Self

from facesim import facs
from facesim.anatomy.bundled import person_of
from facesim.anatomy.face import Face, load_face
from facesim.errors import FacesimError
from facesim.files import PathLike
from facesim.physics.motion import Motion, names_a_file, simulate
from facesim.physics.performance import USUAL_FPS, Direction
from facesim.rendering.light import Light
from facesim.rendering.look import Look
from facesim.rendering.output import Output
from facesim.rendering.posture import Posture

BY_PART = ("onset", "peak", "hold", "offset", "scale", "smooth")
"""The options that take a number, or numbers by name."""
_YES, _NO = ("yes", "y", "true", "x", "1", "1.0", "on"), ("no", "n", "false", "0", "0.0", "off")


def _number(text: str) -> float:
    return float(unicodedata.normalize("NFKC", text).replace("−", "-").replace(",", "."))


def _whole(text: str) -> int:
    if not (found := re.fullmatch(r"(\d+)(?:[.,]00?)?", unicodedata.normalize("NFKC", text))):
        raise ValueError
    return int(found[1])


def _flag(text: str) -> bool:
    return (_NO + _YES).index(text.lower()) >= len(_NO)


def _numbers(text: str, *counts: int) -> tuple[float, ...]:
    numbers = tuple(map(_number, re.split(r"\s*[,;]\s*|\s+", text)))
    if len(numbers) not in counts:
        raise ValueError
    return numbers


def _size(text: str) -> tuple[int, int]:
    width, height = map(_whole, re.split(r"\s*[x×]\s*", text.lower()))
    return width, height


def _shares(text: str) -> tuple[tuple[str, float], ...]:
    pairs = [item.split("=") for item in re.split("[,;]", text)]
    return tuple((name.strip(), float(share)) for name, share in pairs)


def _by_part(text: str) -> str:
    return text.replace(",", ".") if re.fullmatch(r"\d*,\d+", text) else text


def _word_or(parse: Callable[[str], object]) -> Callable[[str], object]:
    return lambda text: text.lower() if text.isalpha() else parse(text)


_NUMBERS = ("fps", "duration", "yaw", "pitch", "roll", "age", "skin_tone", "stiffness")
_READERS: dict[str, tuple[Callable[[str], object], str]] = {
    **dict.fromkeys(_NUMBERS, (_number, "a number")),
    **dict.fromkeys(("identity", "face_id"), (_whole, "a whole number, 0 or more")),
    **dict.fromkeys(("static", "truth", "hair", "grey", "oval", "arkit", "replace_shapes"), (_flag, "yes or no")),
    **dict.fromkeys(("face", "photo", "audio"), (Path, "a file")),
    **dict.fromkeys(BY_PART, (_by_part, "")),
    "size": (_size, "a width and a height, such as 640x480"),
    "light": (lambda text: Light(*_numbers(text, 2, 3)), "an azimuth, an elevation and perhaps a softness: 40,20,0.2"),
    "gaze": (_word_or(lambda text: _numbers(text, 2)), "a yaw and a pitch, such as 20,0, or camera"),
    "framing": (_word_or(_number), "head, face, eyes, mouth or a factor"),
    "luminance": (lambda text: _numbers(text, 1, 2), "a mean grey level and perhaps a standard deviation: 128,30"),
    "weaken": (_shares, "a name and the strength left, such as zygomaticus_major_left=0.3"),
    "sex": (_word_or(_number), "female, male, or a number from 0 to 1"),
    "device": (str.lower, ""),
}


@dataclass(frozen=True)
class Settings:
    """All that makes one stimulus. Making one refuses what would be wrong whatever the files hold."""

    what: str
    face: Path | None = None
    photo: Path | None = None
    identity: int = 0
    age: float | None = None
    sex: str | float | None = None
    skin_tone: float | None = None
    weaken: tuple[tuple[str, float], ...] = ()
    stiffness: float = 1.0
    face_id: int | None = None
    static: bool = False
    fps: float | None = None
    duration: float | None = None
    onset: str | None = None
    peak: str | None = None
    hold: str | None = None
    offset: str | None = None
    scale: str | None = None
    smooth: str | None = None
    audio: Path | None = None
    size: tuple[int, int] | None = None
    framing: str | float = "head"
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    gaze: tuple[float, float] | str | None = None
    light: Light | None = None
    hair: bool = True
    background: str | None = None
    grey: bool = False
    oval: bool = False
    luminance: tuple[float, ...] | None = None
    truth: bool = False
    arkit: bool = False
    replace_shapes: bool = False
    device: str = "cpu"

    @classmethod
    def of(cls, options: Mapping[str, object]) -> Self:
        """From values or their text. One that is None takes its default."""
        return cls(**{name: _read(name, value) for name, value in options.items() if value is not None})

    def __post_init__(self) -> None:
        varied = self.identity or any(trait is not None for trait in (self.age, self.sex, self.skin_tone))
        if self.face and self.photo:
            raise FacesimError("a photo is its own face; leave out either the face or the photo")
        if varied and (self.face or self.photo):
            raise FacesimError("age, sex, skin tone and identity vary only the bundled head")
        if self.fps is not None and not 1 <= self.fps <= 1000:
            raise FacesimError(f"the frame rate is {self.fps:g}: give one from 1 to 1000")
        if not 0.1 <= self.stiffness <= 10:
            raise FacesimError(f"the stiffness is {self.stiffness:g}: give a factor from 0.1 to 10")
        person_of(self.age, self.sex, self.skin_tone, self.identity)
        for name, share in self.weaken:
            facs.supplied_by(name)
            if not 0 <= share <= 1:
                raise FacesimError(f"{name} is weakened to {share}: give the share that is left, from 0 to 1")
        Direction(**self._direction)

    @property
    def track(self) -> Path | None:
        return Path(self.what) if names_a_file(self.what) else None

    @property
    def inputs(self) -> list[Path]:
        return [path for path in (self.track, self.face, self.photo, self.audio) if path]

    @property
    def person(self) -> tuple[object, ...]:
        """Equal for settings that have the same `subject`."""
        return self.face, self.photo, self.identity, self.age, self.sex, self.skin_tone, self.weaken, self.stiffness

    @property
    def is_timed(self) -> bool:
        return Direction(**self._direction).is_timed

    @property
    def _direction(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("duration", *BY_PART)}

    def subject(self) -> Face:
        face = load_face(self.face, age=self.age, sex=self.sex, skin_tone=self.skin_tone, identity=self.identity)
        return face.stiffened(self.stiffness).weakened(dict(self.weaken))

    def motion(self, subject: Face) -> Motion:
        fps = self.fps or USUAL_FPS
        return simulate(self.what, subject, fps, self.static, self.device, self.face_id, **self._direction)

    def output(self, path: PathLike) -> Output:
        finish = self.background, self.grey, self.oval, self.luminance
        look = Look(self.size, self.yaw, self.light, self.framing, self.hair, *finish, self.photo)
        posture = Posture(self.pitch, self.roll, self.gaze)
        return Output(path, look, posture, self.fps, self.truth, self.audio, self.arkit, self.replace_shapes)

    def texts(self) -> dict[str, str]:
        """As `of` reads them. One that is left to its default is empty."""
        texts = {item.name: _text(getattr(self, item.name)) for item in fields(self)}
        return texts | {"size": texts["size"].replace(",", "x"), "weaken": ",".join(map(_share_text, self.weaken))}


OPTIONS = tuple(item.name for item in fields(Settings))


def _read(name: str, value: Any) -> Any:
    if not isinstance(value, str) or name not in _READERS:
        return value
    parse, expected = _READERS[name]
    try:
        return parse(value.strip())
    except FacesimError:
        raise
    except ValueError:
        raise FacesimError(f"{name} is {value[:60]!r}: give {expected}") from None


def _share_text(pair: tuple[str, float]) -> str:
    return f"{pair[0]}={_text(pair[1])}"


def _text(value: object) -> str:
    if isinstance(value, Light | tuple):
        return ",".join(map(_text, astuple(value) if isinstance(value, Light) else value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)
