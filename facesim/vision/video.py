"""Video files as cameras and editors really save them."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream

from facesim.errors import FacesimError, FacesimWarning
from facesim.vision import hdr
from facesim.vision.clock import Clock, is_raw
from facesim.vision.frame import Frame, scaling
from facesim.vision.limits import MAX_FRAMES, MAX_PIXELS, check_length, check_size
from facesim.workers import is_worker

_PLANAR_8_BIT = {f"yuv{full}{sampling}p" for full in ("", "j") for sampling in (420, 422, 444)}
_BURST, _BURST_PAUSE = 6, 0.29  # frames, and seconds between them
_PROBED = 120  # packets whose stamps are held against the header
# Tags need not be UTF-8. PyAV 19, which needs Python 3.12, allows that unasked and no longer takes the argument.
LAX_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_container(path: Path) -> InputContainer:
    """A media file. A playlist that names network addresses is refused."""
    try:
        return av.open(str(path.absolute()), options={"protocol_whitelist": "file"}, **LAX_TAGS)
    except (av.FFmpegError, OSError) as error:
        cause = error.strerror if isinstance(error, PermissionError) else "not a video, or a damaged one"
        raise FacesimError(f"{path}: cannot be decoded ({cause}); check that it plays, or export it again") from error


@dataclass(frozen=True)
class Length:
    frames: int | None
    """About how many."""
    fps: float
    """The mean rate."""
    indexed: bool
    """Whether the file states its length. One that does not is a poor one to seek in."""


def video_length(path: Path) -> Length:
    """From the header, as far as the stamps of the packets bear it out. Nothing is decoded."""
    with open_container(path) as container:
        stream = _video_stream(container, path)
        seconds = 0.0 if is_raw(container) else _stated_seconds(container, stream)
        check_length(str(path), 0, seconds)
        if stream.frames and stream.average_rate and container.format.name != "avi":  # AVI counts empty frames too
            check_length(str(path), stream.frames, 0)
            fps = float(stream.average_rate)
            return Length(round(seconds * fps) or stream.frames, fps, indexed=True)
        indexed = bool(seconds or container.duration) and not is_raw(container)
        stamps: list[float] = []
        with suppress(av.FFmpegError):
            packets = (packet for packet in container.demux(stream) if packet.size)
            for packet in islice(packets, _PROBED if indexed else MAX_FRAMES + 1):
                ticks = packet.pts if packet.dts is None else packet.dts
                stamps.append(np.nan if ticks is None else float(ticks * packet.time_base))
        fps = _rate(container, stream, np.array(stamps))
        if is_raw(container) and not stream.codec_context.framerate and len(stamps) > 1:
            message = (
                f"{path}: states no frame rate, so {fps:g} a second is assumed; put it into an MP4 at its true rate"
            )
            warnings.warn(message, FacesimWarning, stacklevel=2)
        frames = len(stamps)
        if indexed and frames == _PROBED:
            frames = round((seconds or (container.duration or 0) / av.time_base) * fps)
        check_length(str(path), frames, 0)
        return Length(frames or None, fps, indexed)


class KeyFrame(NamedTuple):
    """One that decoding can begin at."""

    number: int
    time: float
    """Since the first frame [s]."""
    stamp: int
    left: int
    """The frames from here on."""


def key_frames(path: Path) -> list[KeyFrame]:
    """From the first frame on, going by the packets alone. Damage or odd stamps make their numbers wrong."""
    with open_container(path) as container, suppress(av.FFmpegError):
        stream = _video_stream(container, path)
        shown = (one for one in islice(container.demux(stream), MAX_FRAMES) if one.size and not one.is_discard)
        packets = sorted((packet.pts, packet.is_keyframe) for packet in shown if packet.pts is not None)
        return [
            KeyFrame(number, float((stamp - packets[0][0]) * (stream.time_base or 0)), stamp, len(packets) - number)
            for number, (stamp, is_key) in enumerate(packets)
            if is_key or not number
        ]
    return []


def video_frames(path: Path, fps: float, quiet: bool = False, start: KeyFrame | None = None) -> Iterator[Frame]:
    """Every frame that can be decoded, at its own timestamp, or 1 / `fps` after the last if it has none.

    A damaged or cut file gives a warning, unless `quiet`.
    """
    with open_container(path) as container:
        for frame in _frames(container, _video_stream(container, path), str(path), fps, quiet, start):
            check_length(str(path), frame.index, frame.time)
            yield frame


def feed_frames(container: InputContainer, name: str) -> tuple[Iterator[Frame], float]:
    """The frames of a pipe or a stream, each as soon as it has come, and their nominal rate."""
    stream = _video_stream(container, name)
    stream.codec_context.thread_type = "SLICE"  # a thread for each frame would hold frames back
    fps = _rate(container, stream, np.empty(0))
    fps = fps if fps < 1000 else 30.0  # FFmpeg's guess where no rate is stated

    def frames() -> Iterator[Frame]:
        with container:
            yield from _frames(container, stream, name, fps, quiet=False)

    return frames(), fps


def _frames(
    container: InputContainer, stream: VideoStream, name: str, fps: float, quiet: bool, start: KeyFrame | None = None
) -> Iterator[Frame]:
    faults: list[av.FFmpegError] = []
    first, begins = (start.number, start.time) if start else (0, 0.0)
    index, shape, clock = -1, None, Clock(container, float(stream.time_base or 1), fps, begins)
    for index, decoded in enumerate(_decode(container, stream, faults, clock.read, start), first):
        if start and index == first and (decoded.pts != start.stamp or decoded.pict_type != PictureType.I):
            raise FacesimError(f"{name}: decoding cannot begin at frame {first}")  # as where it only starts to refresh
        if shape != (decoded.width, decoded.height):
            shape = decoded.width, decoded.height
            size, to_stored = _display(decoded, float(stream.sample_aspect_ratio or 1))
            check_size(name, *size)
        now = clock.time_of(decoded)
        yield _frame(decoded, index, now, size, to_stored)
    if index < 0:
        raise FacesimError(f"{name}: no frame can be decoded; check that it plays, or export it again")
    shown = max(clock.step, float(decoded.duration * (decoded.time_base or 0)))
    if not quiet and (faults or _stated_seconds(container, stream) > max(clock.origin, 0) + now + 2 * shown + 0.1):
        message = f"{name}: the video is damaged or cut short; read {index + 1} frames, up to {now:.2f} s"
        warnings.warn(message, FacesimWarning, stacklevel=2)


def skim_video(path: Path, wanted: int, seconds: float) -> Iterator[Frame]:
    """Frames from short bursts all through a video. Each starts at a key frame, so that little is decoded."""
    bursts = max(1, wanted // _BURST)
    with open_container(path) as container, suppress(av.FFmpegError):  # a file that cannot be sought gives one burst
        stream = _video_stream(container, path)
        origin, due, shape = float((stream.start_time or 0) * (stream.time_base or 0)), 0.0, None
        for burst in range(bursts):
            if burst:
                container.seek(int((origin + seconds * (burst + 0.5) / bursts) * av.time_base))
            left = min(wanted, _BURST)
            for decoded in _decode(container, stream, []):
                now = due if decoded.time is None else decoded.time - origin
                if now < due:
                    continue
                if shape != (decoded.width, decoded.height):
                    shape = decoded.width, decoded.height
                    size, to_stored = _display(decoded, float(stream.sample_aspect_ratio or 1))
                yield _frame(decoded, 0, now, size, to_stored)
                due, left = now + _BURST_PAUSE, left - 1
                if not left:
                    break


def _video_stream(container: InputContainer, path: Path | str) -> VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream) or stream.codec_context is None:
        raise FacesimError(f"{path}: holds no video that can be decoded; name a video or a photo")
    check_size(str(path), stream.codec_context.width, stream.codec_context.height)
    # For small frames, or with no core to spare, threads cost more than they save.
    if stream.codec_context.width * stream.codec_context.height > 600_000 and not is_worker():
        stream.codec_context.thread_type = "AUTO"
    else:
        stream.codec_context.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    return stream


def _rate(container: InputContainer, stream: VideoStream, stamps: np.ndarray) -> float:
    """The stated rate, unless the packets' stamps [s] belie it: a browser states none, and FFmpeg guesses 1000."""
    if is_raw(container):
        return float(stream.codec_context.framerate or stream.guessed_rate or 30)
    stated, intervals = float(stream.average_rate or stream.guessed_rate or 30), np.diff(np.sort(stamps))
    intervals = intervals[np.isfinite(intervals)]
    if not intervals.any():
        return stated
    usual = intervals[intervals <= 4 * np.median(intervals[intervals > 0])]  # a pause does not count
    measured = float(1 / usual.mean())
    return stated if 1 / 1.5 < stated / measured < 1.5 else measured


def _stated_seconds(container: InputContainer, stream: VideoStream) -> float:
    """The length of the picture, or 0 if it is not stated. The container's may be that of a longer sound track."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if (
        len(clock := stream.metadata.get("DURATION", "").split(":")) == 3
        and "".join(clock).replace(".", "").isdecimal()
    ):
        return float(np.array(clock, float) @ [3600, 60, 1])
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _decode(
    container: InputContainer,
    stream: VideoStream,
    faults: list[av.FFmpegError],
    on_packet: Callable[[av.Packet], None] = lambda _: None,
    start: KeyFrame | None = None,
) -> Iterator[av.VideoFrame]:
    def frames_of(packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return [one for one in stream.decode(packet) if not start or one.pts is None or one.pts >= start.stamp]
        except av.FFmpegError as error:
            faults.append(error)
            return []

    try:
        if start:  # a second early, since some containers seek by the order of decoding
            container.seek(start.stamp - int(1 / (stream.time_base or 1)), stream=stream)
        for packet in dropwhile(lambda one: start and one.pts != start.stamp, container.demux(stream)):
            on_packet(packet)
            yield from frames_of(packet)
    except av.FFmpegError as error:
        if not isinstance(error, av.ExitError):  # which is how a stream that falls silent ends
            faults.append(error)
        yield from frames_of(None)


def _display(decoded: av.VideoFrame, pixel_aspect: float) -> tuple[tuple[int, int], np.ndarray]:
    """The size as shown, and the map to the stored pixels (3, 3), after the pixels' shape and any turn or flip."""
    square = np.array([max(1, round(decoded.width * pixel_aspect)), decoded.height])
    turn = np.eye(2)
    if (tag := decoded.side_data.get("DISPLAYMATRIX")) is not None:
        stated = np.frombuffer(bytes(tag), np.int32).reshape(3, 3)[:2, :2].astype(float)
        nearest = np.sign(stated) * (abs(stated) == abs(stated).max(axis=1, keepdims=True))
        turn = nearest if abs(np.linalg.det(nearest)) == 1 else turn
    shown = abs(turn.T) @ square
    to_square = np.eye(3)
    to_square[:2] = np.column_stack([turn, (square - 1) / 2 - turn @ (shown - 1) / 2])
    return (int(shown[0]), int(shown[1])), scaling(decoded.width / square[0], 1) @ to_square


def _frame(decoded: av.VideoFrame, index: int, time: float, size: tuple[int, int], to_stored: np.ndarray) -> Frame:
    if decoded.color_trc in (hdr.HLG, hdr.PQ):
        planes = hdr.tone_mapped(_planes(decoded), decoded.color_trc, decoded.color_range == ColorRange.JPEG)
        return Frame(index, time, size, planes, to_stored, partial(hdr.rgb_of, planes))
    return Frame(index, time, size, _planes(decoded), to_stored, lambda: decoded.to_ndarray(format="rgb24"))


def _planes(decoded: av.VideoFrame) -> tuple[np.ndarray, ...]:
    if decoded.format.name not in _PLANAR_8_BIT:
        decoded = decoded.reformat(format="yuv420p")
    y, cb, cr = (
        np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
        for plane in decoded.planes
    )
    return y, cr, cb
