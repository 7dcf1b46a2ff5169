"""Lab Streaming Layer: a sample for each frame and face, stamped with the time at which the frame came."""

import time
from urllib.parse import unquote

import numpy as np

from facesim.errors import FacesimError
from facesim.tracking.results import FrameFit
from facesim.tracking.streams.channels import CHANNELS, ERROR_BARS, Attendance, channels_of, error_bars_of

try:
    import pylsl
except RuntimeError as error:  # its wheel for an older Linux holds no liblsl
    raise FacesimError("pylsl finds no liblsl; install that, and name it in PYLSL_LIB") from error

from facesim.tracking.streams.lsl_loopback import LoopbackOutlet

LABELS = ("frame", "time", "face", "status", *CHANNELS, *ERROR_BARS)
_STATUS = {"lost": 0, "partial": 1, "tracked": 2}
_UNITS = {"time": "seconds"} | dict.fromkeys(CHANNELS[:5], "degrees") | dict.fromkeys(CHANNELS[5:8], "millimeters")
_WAIT_FOR_INLET = 5.0  # [s]
_LINGER = 0.2  # [s], for the last samples to leave


class LslOutlet:
    """`lsl://NAME` is for this machine alone, and `lsl://NAME?network` for all. One that `waits` gives an inlet time
    to find it before the first sample."""

    def __init__(self, address: str, first_face: int, waits: bool) -> None:
        name, _, scope = address.partition("://")[2].partition("?")
        if not name or scope not in ("", "network"):
            raise FacesimError(
                f"cannot stream to {address!r}; give lsl://NAME, or lsl://NAME?network for other machines"
            )
        info = pylsl.StreamInfo(
            unquote(name), "MoCap", len(LABELS), pylsl.IRREGULAR_RATE, "double64", f"facesim {name}"
        )
        info.set_channel_labels(list(LABELS))
        info.set_channel_units([_UNITS.get(label, "") for label in LABELS])
        self._outlet = pylsl.StreamOutlet(info) if scope else LoopbackOutlet(info)
        self._attendance = Attendance(first_face)
        if waits:
            self._outlet.wait_for_consumers(_WAIT_FOR_INLET)

    def send(self, fit: FrameFit, taken: float) -> None:
        stamp = pylsl.local_clock() - (time.perf_counter() - taken)
        for number, face in self._attendance.call(fit):
            sample = np.full(len(LABELS), np.nan)
            sample[:4] = fit.index, fit.time, number, _STATUS[face.status if face else "lost"]
            if face:
                sample[4:] = np.concatenate([channels_of(face), error_bars_of(face)])
            self._outlet.push_sample(sample, stamp)

    def close(self) -> None:
        if self._outlet.have_consumers():
            time.sleep(_LINGER)
        if isinstance(self._outlet, LoopbackOutlet):
            self._outlet.close()
        del self._outlet  # which is how pylsl's is closed
