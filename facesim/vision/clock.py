"""When each frame of a video is shown, whatever its container keeps of that."""

import av
from av.container import InputContainer
from av.format import Flags
from av.video.frame import PictureType

_JITTER = 0.25  # a stamp that is further back than this [s] starts a new clock
_LEAP = 10.0  # so does one this far ahead [s] in a broadcast stream, as in FFmpeg's own tool
_NUDGE = 0.001  # [s]
_MOST_NUDGES = 4


def is_raw(container: InputContainer) -> bool:
    """A bare stream, such as .h264, has no timestamps: FFmpeg makes them up."""
    return _has(container, Flags.no_timestamps)


def _has(container: InputContainer, flag: Flags) -> bool:
    return bool(container.format.flags & flag.value)  # type: ignore[operator]  # PyAV's stub mistypes the value


class Clock:
    """Show it each packet as it is read, and ask it the time of each frame as it is decoded, from `start` on."""

    def __init__(self, container: InputContainer, tick: float, fps: float, start: float = 0.0) -> None:
        self.now = start
        """Of the last frame, since the first [s]."""
        self.step = 1 / fps
        """The last interval between frames [s]."""
        self.origin = 0.0
        """The stamp that stands for time zero [s]."""
        self._tick, self._begun, self._nudges = tick, False, 0
        self._leaps = _has(container, Flags.ts_discont)
        self._raw = is_raw(container)
        self._newest_pts: int | None = None
        self._last_dts: int | None = None
        self._pts_reordered = self._by_dts = False

    def read(self, packet: av.Packet) -> None:
        if packet.pts is not None:
            self._pts_reordered |= self._newest_pts is not None and packet.pts < self._newest_pts
            self._newest_pts = packet.pts

    def time_of(self, frame: av.VideoFrame) -> float:
        """Since the first frame [s]. Times always rise."""
        # B-frames are stored out of order. If the stamps are not, as in AVI, they tell only the order of decoding.
        if frame.pict_type == PictureType.B and not (self._pts_reordered or self._by_dts):
            self._by_dts = True
            if self._last_dts is not None:
                self.origin = self._last_dts * self._tick - self.now
        ticks = frame.dts if self._by_dts else frame.pts
        stamp = self.origin + self.now + self.step if ticks is None or self._raw else ticks * self._tick
        interval = stamp - self.origin - self.now
        self._nudges = 0 if interval > 0 else self._nudges + 1
        if not self._begun:
            self.origin = stamp - self.now
        elif interval < -_JITTER or self._nudges > _MOST_NUDGES or (self._leaps and interval > _LEAP):
            self.now += self.step  # files were joined here
            self.origin = stamp - self.now
        elif self._nudges:  # browsers give two frames one stamp
            self.now += min(_NUDGE, self.step / 2)
        else:
            self.step, self.now = interval, stamp - self.origin
        self._begun, self._last_dts = True, frame.dts
        return self.now
