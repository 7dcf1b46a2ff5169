"""An LSL outlet that only this machine can reach.

liblsl's own listens on every interface, whatever its configuration says. So here liblsl describes the stream, judges
queries and keeps the time, and the sockets are ours. They speak version 1.10 of its protocol.
"""

import asyncio
import ctypes
import socket
import struct
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np
import pylsl
from pylsl.lib import lib

from facesim.errors import FacesimError

_HOST = "127.0.0.1"
_DISCOVERY_PORT, _PORTS = 16571, range(16572, 16604)  # where inlets look
_MOST_UNSENT = 20_000_000  # bytes, about six minutes; an inlet that is further behind is cut off
_TEST_STAMP, _TEST_OFFSET = 123456.789, 16777217  # of the two samples by which an inlet checks the format
lib.lsl_streaminfo_from_xml.restype = ctypes.c_void_p  # pylsl does not wrap it


class LoopbackOutlet:
    """Of double-precision samples, with the methods of `pylsl.StreamOutlet` that we use."""

    def __init__(self, info: pylsl.StreamInfo) -> None:
        self._info, self._uid = info, str(uuid.uuid4())
        self._inlets: set[asyncio.StreamWriter] = set()
        self._joined = threading.Event()
        self._loop = asyncio.SelectorEventLoop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="facesim-lsl", daemon=True)
        self._thread.start()
        self._servers: list[asyncio.Server | asyncio.DatagramTransport] = []
        try:
            asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        except OSError as error:
            self.close()
            raise FacesimError(f"cannot stream to lsl://{info.name()} ({error.strerror or error})") from error

    def push_sample(self, sample: np.ndarray, stamp: float) -> None:
        self._loop.call_soon_threadsafe(self._broadcast, _encoded(sample, stamp))

    def have_consumers(self) -> bool:
        return bool(self._inlets)

    def wait_for_consumers(self, timeout: float) -> bool:
        return self._joined.wait(timeout)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._hang_up(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self) -> None:
        data, service = _bound(socket.SOCK_STREAM), _bound(socket.SOCK_DGRAM)
        self._describe(data.getsockname()[1], service.getsockname()[1])
        self._servers.append(await asyncio.start_server(self._serve, sock=data))
        discovery = socket.socket(type=socket.SOCK_DGRAM)
        discovery.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # every outlet on a machine shares this port
        discovery.bind((_HOST, _DISCOVERY_PORT))
        for one in (service, discovery):
            transport, _ = await self._loop.create_datagram_endpoint(lambda: _Responder(self._answer), sock=one)
            self._servers.append(transport)

    def _describe(self, data_port: int, service_port: int) -> None:
        """Fill in what liblsl's outlet would."""
        root = ElementTree.fromstring(self._info.as_xml())
        fields = {"uid": self._uid, "session_id": "default", "hostname": socket.gethostname(), "version": "1.1"}
        fields |= {"created_at": str(pylsl.local_clock()), "v4address": _HOST}
        for name, text in (fields | {"v4data_port": str(data_port), "v4service_port": str(service_port)}).items():
            next(root.iter(name)).text = text
        self._full = ElementTree.tostring(root, "utf-8", xml_declaration=True)
        self._info = pylsl.StreamInfo(handle=lib.lsl_streaminfo_from_xml(self._full))
        next(root.iter("desc")).clear()
        self._short = ElementTree.tostring(root, "utf-8", xml_declaration=True)

    def _answer(self, request: bytes, port: int) -> tuple[bytes, int] | None:
        """The reply to a search or to a question of the time, and the port that it goes to."""
        received = pylsl.local_clock()
        match request.splitlines():
            case [b"LSL:shortinfo", query, back] if lib.lsl_stream_info_matches_query(self._info.obj, query):
                return_port, query_id = back.split()
                return query_id + b"\r\n" + self._short, int(return_port)
            case [b"LSL:timedata", wave]:
                return b" %s %r %r" % (wave, received, pylsl.local_clock()), port
        return None

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
            method, *uid = (await reader.readline()).split()
            if method == b"LSL:fullinfo":
                writer.write(self._full)
            elif method.startswith(b"LSL:streamfeed/") and uid in ([], [self._uid.encode()]):
                await reader.readuntil(b"\r\n\r\n")
                writer.write(self._greeting())
                self._inlets.add(writer)
                self._joined.set()
                await reader.read(1)  # until it hangs up
        self._inlets.discard(writer)
        writer.close()

    def _greeting(self) -> bytes:
        lines = "LSL/110 200 OK", f"UID: {self._uid}", "Byte-Order: 1234", "Suppress-Subnormals: 0"
        channel = np.arange(self._info.channel_count())
        tests = (_encoded((channel + _TEST_OFFSET + offset) * (-1) ** channel, _TEST_STAMP) for offset in (4, 2))
        return "\r\n".join([*lines, "Data-Protocol-Version: 110", "", ""]).encode() + b"".join(tests)

    def _broadcast(self, sample: bytes) -> None:
        for inlet in self._inlets:
            if inlet.transport.get_write_buffer_size() > _MOST_UNSENT:
                inlet.transport.abort()
            elif not inlet.is_closing():
                inlet.write(sample)

    async def _hang_up(self) -> None:
        for server in self._servers:
            server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await asyncio.sleep(0)  # transports close on the loop's next turn


class _Responder(asyncio.DatagramProtocol):
    def __init__(self, answer: Callable[[bytes, int], tuple[bytes, int] | None]) -> None:
        self._answer = answer

    def connection_made(self, transport: asyncio.DatagramTransport) -> None:  # type: ignore[override]
        self._transport = transport

    def datagram_received(self, data: bytes, sender: tuple) -> None:
        with suppress(ValueError):
            if (reply := self._answer(data, sender[1])) and 0 < reply[1] < 65536:
                self._transport.sendto(reply[0], (sender[0], reply[1]))


def _bound(kind: socket.SocketKind) -> socket.socket:
    one = socket.socket(type=kind)
    for port in _PORTS:
        with suppress(OSError):
            one.bind((_HOST, port))
            return one
    one.bind((_HOST, 0))
    return one


def _encoded(sample: np.ndarray, stamp: float) -> bytes:
    return struct.pack("<Bd", 2, stamp) + sample.astype("<f8").tobytes()  # 2 says that a stamp follows
