"""Video that arrives while it is read: from a pipe, from standard input or from a stream's address."""

import io
import ipaddress
import re
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from facesim.errors import FacesimError
from facesim.files import PathLike
from facesim.vision.video import LAX_TAGS

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", "udp", "tcp", "http", "https")
PATIENCE = 10.0
"""[s]. A stream that is silent for longer has ended."""
_QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "2"}  # FFmpeg would first study 5 s of it
_MOST_HEAD = 1 << 16  # bytes


def address_name(address: str) -> str:
    """For messages: without the password or the token that it may hold."""
    return re.sub(r"(?<=://).*@", "", address).partition("?")[0]


def open_address(address: str) -> InputContainer:
    """Nothing that the stream says makes FFmpeg open a file."""
    name, (scheme, _, rest) = address_name(address), address.partition(":")
    if (scheme := scheme.lower()) not in SCHEMES:
        raise FacesimError(f"{name}: not a kind of stream that can be read; use {', '.join(SCHEMES)}")
    options = _QUICK_START | {"protocol_whitelist": ",".join([*SCHEMES, "rtp", "tls", "crypto"])}
    with suppress(ValueError):  # FFmpeg would listen on every interface, whichever is named
        if scheme == "udp" and not (host := ipaddress.ip_address(urlsplit(address).hostname or "")).is_multicast:
            options["localaddr"] = str(host)
    try:
        return av.open(f"{scheme}:{rest}", options=options, timeout=PATIENCE, **LAX_TAGS)
    except (av.FFmpegError, OSError) as error:
        cause = f"nothing came in {PATIENCE:g} s" if isinstance(error, av.ExitError) else error.strerror
        raise FacesimError(f"{name}: cannot be read ({cause}); check the address, and that it is sending") from None


class Pipe:
    """`-` or a named pipe. Its first bytes are looked at, and then given again."""

    def __init__(self, source: PathLike) -> None:
        self.label = "standard input" if source == "-" else str(source)
        if source == "-" and sys.stdin.isatty():
            raise FacesimError("standard input: it is a terminal; pipe a video in, or name a file")
        self._file: Any = sys.stdin.buffer if source == "-" else Path(source).open("rb")  # noqa: SIM115
        self._head = io.BytesIO(self._read_head())

    def _read_head(self) -> bytes:
        """Of an MP4, as far as its first large box."""
        if not (head := self._file.read(8)):
            raise FacesimError(f"{self.label}: nothing came; check the program that writes to it")
        while head[-4:] in (b"ftyp", b"free", b"wide", b"skip"):
            size = int.from_bytes(head[-8:-4])
            if not 8 <= size <= _MOST_HEAD - len(head) or len(more := self._file.read(size)) < size:
                break
            head += more
        return head

    def read(self, size: int = _MOST_HEAD) -> bytes:
        """What has come, without waiting for more. FFmpeg calls this, and cannot pass Ctrl-C on, so that ends it."""
        try:
            return self._head.read(size) or self._file.read1(size)
        except KeyboardInterrupt:
            self._file = io.BytesIO()
            return b""

    def open(self) -> InputContainer:
        """Most MP4 and MOV files have their index last. Those are taken in whole, on disk, before they are decoded."""
        source: Any = self
        if self._head.getvalue().endswith(b"mdat"):
            source = tempfile.TemporaryFile()  # noqa: SIM115  (it lasts as long as the container)
            shutil.copyfileobj(self, source)
            source.seek(0)
        try:
            return av.open(source, "r", options=_QUICK_START | {"protocol_whitelist": "none"}, **LAX_TAGS)
        except av.FFmpegError as error:
            raise FacesimError(f"{self.label}: cannot be decoded; send a video, such as MPEG-TS or Matroska") from error
