"""The packets of Epic's Live Link Face app, as Unreal Engine and its imitators receive them."""

import time
import uuid

from facesim.formats import livelink
from facesim.tracking.results import FrameFit
from facesim.tracking.streams.udp import Sender


class LiveLinkOutlet:
    """Each face is a subject of its own. Nothing is sent of one that is lost, so that its rig holds still."""

    def __init__(self, address: str, first_face: int) -> None:
        self._sender, self._first = Sender(address, 11111), first_face
        now = time.localtime(clock := time.time())
        self._midnight = time.perf_counter() - (3600 * now.tm_hour + 60 * now.tm_min + now.tm_sec + clock % 1)

    def send(self, fit: FrameFit, taken: float) -> None:
        for face in fit.faces:
            subject = "facesim" if face.number == self._first else f"facesim{face.number}"
            device = str(uuid.uuid5(uuid.NAMESPACE_OID, subject)).upper()
            values = livelink.values_of(face.activations[None], face.angles[None], face.gaze[None])[0]
            self._sender.send(livelink.packet(device, subject, (taken - self._midnight) % (24 * 3600), values))

    def close(self) -> None:
        self._sender.close()
