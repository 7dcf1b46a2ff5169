"""Open Sound Control: a bundle for each frame and face, with a message for each number."""

from functools import lru_cache

import numpy as np
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from facesim.tracking.results import FrameFit
from facesim.tracking.streams.channels import CHANNELS, ERROR_BARS, Attendance, channels_of, error_bars_of
from facesim.tracking.streams.udp import Sender

_BUNDLE_HEAD = 16  # bytes


class OscOutlet:
    def __init__(self, address: str, first_face: int) -> None:
        self._sender, self._attendance = Sender(address, 9000), Attendance(first_face)

    def send(self, fit: FrameFit, taken: float) -> None:
        for number, face in self._attendance.call(fit):
            head = {"frame": fit.index, "time": float(fit.time), "status": face.status if face else "lost"}
            packet = _bundle(number, head)
            if face:
                words, places = _layout(number)
                words = words.copy()
                words.view(">f4")[places] = np.concatenate([channels_of(face), error_bars_of(face)])
                packet += words.tobytes()
            self._sender.send(packet)

    def close(self) -> None:
        self._sender.close()


def _bundle(face: int, values: dict[str, object]) -> bytes:
    bundle = OscBundleBuilder(IMMEDIATELY)
    for name, value in values.items():
        bundle.add_content(build_msg(f"/facesim/{face}/{name}", value))  # type: ignore[arg-type]
    return bundle.build().dgram


@lru_cache(maxsize=32)
def _layout(face: int) -> tuple[np.ndarray, np.ndarray]:
    """A face's messages as 32-bit words, and the places of their numbers. Building them anew takes milliseconds."""
    zeros, ones = (
        np.frombuffer(_bundle(face, dict.fromkeys(CHANNELS, level) | {"sd": [level] * len(ERROR_BARS)}), np.uint32)
        for level in (0.0, 1.0)
    )
    return zeros[_BUNDLE_HEAD // 4 :], np.flatnonzero(zeros != ones) - _BUNDLE_HEAD // 4
