"""Datagrams to one address."""

import socket
import warnings
from urllib.parse import urlsplit

from facesim.errors import FacesimError, FacesimWarning


class Sender:
    """It listens to nobody else. A receiver may come and go, and a network that fails does not end the recording."""

    def __init__(self, address: str, usual_port: int) -> None:
        self._address, self._warned = address, False
        try:
            parts = urlsplit(address)
            port = usual_port if parts.port is None else parts.port
            if not (parts.hostname and port) or parts.path.strip("/") or parts.query:
                raise ValueError
            # A name such as localhost may stand for both kinds of address, and most receivers listen on IPv4 alone.
            found = socket.getaddrinfo(parts.hostname, port, type=socket.SOCK_DGRAM)
            family, kind, _, _, place = min(found, key=lambda one: one[0] != socket.AF_INET)
            self._socket = socket.socket(family, kind)
            self._socket.connect(place)
        except ValueError:
            example = f"{address.partition(':')[0]}://127.0.0.1:{usual_port}"
            raise FacesimError(f"cannot stream to {address!r}; give a host and a port, such as {example}") from None
        except OSError as error:
            raise FacesimError(f"cannot stream to {address} ({error.strerror or error}); check the host") from error

    def send(self, packet: bytes) -> None:
        for _ in range(2):  # a refusal is that of an earlier packet, and holds this one back
            try:
                self._socket.send(packet)
            except ConnectionError:
                continue
            except OSError as error:
                if not self._warned:
                    message = f"{self._address}: packets are being lost ({error.strerror or error})"
                    warnings.warn(message, FacesimWarning, stacklevel=2)
                self._warned = True
            return

    def close(self) -> None:
        self._socket.close()
