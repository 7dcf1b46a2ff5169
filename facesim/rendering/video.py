"""Writing RGB images (row, column, 3), uint8, as PNG, JPEG, GIF and MP4. It needs no GL."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import Colorspace
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from facesim.errors import FacesimError
from facesim.files import PathLike, checked_suffix, whole_file
from facesim.rendering.sound import Soundtrack

STILL_SUFFIXES = (".png", ".jpg", ".jpeg")
VIDEO_SUFFIXES = (".mp4", ".gif")

SYNTHETIC = "Synthetic image: the face in this photograph was moved by a simulation (facesim)."
# IPTC's field for how a picture came about, which photo libraries and newsrooms read.
_SYNTHETIC_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
    'Iptc4xmpExt:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/compositeSynthetic"/>'
    "</rdf:RDF></x:xmpmeta>"
)


def write_png(path: PathLike, rgb: np.ndarray) -> None:
    with whole_file(path) as partial:
        Image.fromarray(rgb).save(partial, "PNG")


def write_picture(path: PathLike, image: np.ndarray, note: str = "", profile: bytes | None = None) -> None:
    """A PNG or a JPEG, by its name. A `note` marks it as synthetic, and `profile` is its ICC colour profile."""
    exif, texts = Image.Exif(), PngInfo()
    if note:
        exif[ExifTags.Base.ImageDescription] = note
        texts.add_text("Description", note)
        texts.add_itxt("XML:com.adobe.xmp", _SYNTHETIC_XMP)
    with whole_file(path) as partial:
        if Path(path).suffix.lower() == ".png":
            Image.fromarray(image).save(partial, "PNG", pnginfo=texts, icc_profile=profile)
        else:
            marks = {"exif": exif, "xmp": _SYNTHETIC_XMP.encode(), "comment": note} if note else {}
            Image.fromarray(image).save(partial, "JPEG", quality=95, subsampling=0, icc_profile=profile, **marks)


@contextmanager
def open_video(
    path: PathLike, fps: float, audio: PathLike | None = None, start: float = 0.0, note: str = ""
) -> Iterator[Callable[..., None]]:
    """Yield `write(rgb, time=None)`. A frame with no time [s] follows the last one by 1 / fps.

    The first frame sets the size. Frames go straight to the file, so memory stays flat. An MP4 takes the sound of
    `audio` from `start` [s] on. The `note` is the file's comment.
    """
    suffix = checked_suffix(path, VIDEO_SUFFIXES)
    options = {"movflags": "+faststart"} if suffix == ".mp4" else {}
    with whole_file(path) as partial:
        with av.open(str(partial.resolve()), "w", suffix[1:], options=options) as container:
            container.metadata.update({"comment": note} if note else {})
            encoder = (_Mp4Encoder if suffix == ".mp4" else _GifEncoder)(container, fps)
            sound = Soundtrack(container, audio, start) if audio and suffix == ".mp4" else None

            def write(rgb: np.ndarray, time: float | None = None) -> None:
                encoder.write(rgb, time)
                if sound:
                    sound.write_until(encoder.next_time)

            yield write
            if encoder.last_tick < 0:
                raise FacesimError(f"{path}: there are no frames to write")
            container.mux(encoder.stream.encode())
            if sound:
                sound.finish()
        if note and suffix == ".gif":
            _comment_gif(partial, note)


def _comment_gif(path: Path, note: str) -> None:
    """FFmpeg writes no comments. This one follows the block that makes the file loop, which must come first."""
    head, loop, rest = path.read_bytes().partition(b"NETSCAPE2.0")
    text = note.encode("ascii")
    path.write_bytes(head + loop + rest[:5] + b"\x21\xfe" + bytes([len(text)]) + text + b"\0" + rest[5:])


class _Encoder:
    codec: str
    pixel_format: str
    ticks_per_second: int

    def __init__(self, container: OutputContainer, fps: float) -> None:
        self.container, self.interval = container, 1 / fps
        stream = container.add_stream(self.codec, Fraction(fps).limit_denominator(1001))
        assert isinstance(stream, av.VideoStream)
        self.stream = stream
        self.stream.codec_context.pix_fmt = self.pixel_format
        self.stream.codec_context.time_base = Fraction(1, self.ticks_per_second)
        self.next_time, self.last_tick = 0.0, -1

    def write(self, rgb: np.ndarray, time: float | None = None) -> None:
        time = self.next_time if time is None else time
        self.next_time = time + self.interval
        frame = self.convert(rgb, round(time * self.ticks_per_second))
        if frame is not None:
            if self.last_tick < 0:
                self.stream.codec_context.width, self.stream.codec_context.height = frame.width, frame.height
            self.last_tick = frame.pts = max(round(time * self.ticks_per_second), self.last_tick + 1)
            frame.time_base = Fraction(1, self.ticks_per_second)
            self.container.mux(self.stream.encode(frame))

    def convert(self, rgb: np.ndarray, tick: int) -> av.VideoFrame | None:
        raise NotImplementedError


class _Mp4Encoder(_Encoder):
    codec, pixel_format, ticks_per_second = "libx264", "yuv420p", 90_000

    def __init__(self, container: OutputContainer, fps: float) -> None:
        super().__init__(container, fps)
        # A low rate factor keeps the skin's fine texture, which optical flow needs.
        self.stream.codec_context.options = {"preset": "superfast", "crf": "17", "bf": "0", "colorspace": "smpte170m"}

    def convert(self, rgb: np.ndarray, tick: int) -> av.VideoFrame:
        if rgb.shape[0] % 2 or rgb.shape[1] % 2:  # players want even sizes
            rgb = np.pad(rgb, [(0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)], "edge")
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
        return frame.reformat(format=self.pixel_format, dst_colorspace=Colorspace.ITU601)


class _GifEncoder(_Encoder):
    """All frames share one palette, so that still parts neither flicker nor cost bytes."""

    codec, pixel_format, ticks_per_second = "gif", "pal8", 100
    _SHORTEST = 2  # browsers slow down frames that last fewer ticks
    _UNSEEN = 4  # a pixel that has changed by no more levels than this is left as it was
    _palette: Image.Image | None = None

    def convert(self, rgb: np.ndarray, tick: int) -> av.VideoFrame | None:
        if self._palette is None:
            self._palette, self._shown = _palette_for(rgb), rgb
        elif tick < self.last_tick + self._SHORTEST:
            return None
        changed = np.abs(rgb.astype(np.int16) - self._shown).max(axis=2, keepdims=True) > self._UNSEEN
        self._shown = np.where(changed, rgb, self._shown)
        indexed = Image.fromarray(self._shown).quantize(palette=self._palette, dither=Image.Dither.NONE)
        colours = np.full((256, 4), 255, np.uint8)
        found = np.reshape(indexed.getpalette() or [], (-1, 3))
        colours[: len(found), 1:] = found
        colours[-1, 0] = 0  # a transparent entry lets the encoder leave out what has not changed
        return av.VideoFrame.from_ndarray((np.asarray(indexed), colours), "pal8")  # type: ignore[arg-type]


def _palette_for(rgb: np.ndarray) -> Image.Image:
    """The first frame's colours, and some for what it may not show yet: teeth, tongue, the dark of the mouth."""
    seen = Image.fromarray(rgb).quantize(200, Image.Quantize.MAXCOVERAGE, kmeans=2).getpalette() or []
    tints = np.array([[255, 248, 235], [255, 120, 120], [255, 175, 165]])
    ramps = (tints[:, None] * np.linspace(0.05, 0.98, 16)[:, None]).reshape(-1, 3)
    primaries = 40 + 190 * np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1], [1, 0.5, 0]])
    palette = Image.new("P", (1, 1))
    palette.putpalette([*seen, *np.concatenate([ramps, primaries]).astype(int).ravel().tolist()])
    return palette
