"""A file's sound, laid under a video that is being written."""

import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from facesim.errors import FacesimError, FacesimWarning
from facesim.files import PathLike, existing_file
from facesim.vision.footage import is_live
from facesim.vision.video import open_container

RATE = 48_000
_SLIP = 0.02  # a stamp that is further than this from where the sound has got to [s] marks a gap or an overlap
_JOIN = 0.25  # one that is further back than this [s] starts a new clock, as where files were joined


def has_sound(path: PathLike) -> bool:
    with suppress(FacesimError), open_container(Path(path)) as container:
        return _audio_stream(container) is not None
    return False


def sound_of(source: object) -> Path | None:
    """A source of footage, if it is a file with sound. A pipe, a camera or a stream cannot be read a second time."""
    is_file = isinstance(source, str | os.PathLike) and not is_live(source) and Path(source).is_file()
    return Path(str(source)) if is_file and has_sound(str(source)) else None


def check_sound(path: PathLike) -> None:
    if not has_sound(existing_file(path)):
        raise FacesimError(f"{path}: holds no sound that can be decoded; name a clip with sound, or a sound file")


class Soundtrack:
    """The sound from `start` [s] on. Time counts from a clip's first frame, as a track's does."""

    def __init__(self, output: OutputContainer, path: PathLike, start: float) -> None:
        self._output, self._path, self._start = output, Path(path), start
        with open_container(self._path) as container:
            source = _audio_stream(container)
            self._channels = 1 if source and source.codec_context.channels == 1 else 2
        self._layout = ("mono", "stereo")[self._channels - 1]
        self._stream = output.add_stream("aac", RATE, layout=self._layout)
        self._stream.codec_context.bit_rate = 96_000 * self._channels
        self._blocks = _blocks(self._path, self._layout)
        self._block: tuple[int, np.ndarray] | None = None
        self._written, self._heard = 0, False

    def write_until(self, time: float) -> None:
        """Up to this time of the video [s], with silence where the file has nothing."""
        end, shift = round(time * RATE), round(self._start * RATE)
        while self._written < end:
            samples = np.zeros((self._channels, min(end - self._written, RATE)), np.float32)
            low = self._written + shift
            high = low + samples.shape[1]
            while block := self._block or next(self._blocks, None):
                first, values = block
                a, b = max(first, low), min(first + values.shape[1], high)
                if a < b:
                    samples[:, a - low : b - low], self._heard = values[:, a - first : b - first], True
                self._block = block if first + values.shape[1] > high else None
                if self._block:
                    break
            frame = av.AudioFrame.from_ndarray(samples, "fltp", self._layout)
            frame.rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._written
            self._output.mux(self._stream.encode(frame))
            self._written += samples.shape[1]

    def finish(self) -> None:
        self._output.mux(self._stream.encode())
        if not self._heard:
            message = f"{self._path}: has no sound from {self._start:g} to {self._start + self._written / RATE:g} s"
            warnings.warn(f"{message}, so the video is silent", FacesimWarning, stacklevel=2)


def _audio_stream(container: InputContainer) -> av.AudioStream | None:
    stream = container.streams.best("audio")
    return stream if isinstance(stream, av.AudioStream) and stream.codec_context is not None else None


def _first_frame_time(path: Path) -> float | None:
    """[s]. An album's cover is no frame."""
    with open_container(path) as container, suppress(av.FFmpegError):
        stream = container.streams.best("video")
        if isinstance(stream, av.VideoStream) and not stream.disposition & Disposition.attached_pic:
            return next((frame.time for frame in container.decode(stream)), None)
    return None


def _decoded(path: Path) -> Iterator[av.AudioFrame]:
    """A damaged packet is left out, and a damaged file ends early."""
    with open_container(path) as container, suppress(av.FFmpegError):
        if stream := _audio_stream(container):
            for packet in container.demux(stream):
                with suppress(av.FFmpegError):
                    yield from stream.decode(packet)


def _blocks(path: Path, layout: str) -> Iterator[tuple[int, np.ndarray]]:
    """The number of each block's first sample, and its samples (channel, sample)."""
    origin, due, position, form = _first_frame_time(path), None, 0, None
    for frame in _decoded(path):
        stamp = frame.time if frame.time is not None else due or origin or 0.0
        if origin is None:
            origin = stamp
        if due is not None and stamp < due - _JOIN:
            origin += stamp - due
        if due is None or abs(stamp - due) > _SLIP:
            position, due = round((stamp - origin) * RATE), stamp
        due += frame.samples / frame.rate
        if form != (form := (frame.format.name, frame.layout.name, frame.rate)):
            resampler = av.AudioResampler("fltp", layout, RATE)
        frame.pts = None
        for block in resampler.resample(frame):
            yield position, np.nan_to_num(block.to_ndarray())
            position += block.samples
