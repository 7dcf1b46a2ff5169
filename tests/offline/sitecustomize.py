"""Stops and notes every connection or look-up of a name. The tests load it into each Python process that they start."""

import os
import sys

_EVENTS = {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "urllib.Request"}


def _stop(event, arguments):
    if event in _EVENTS and (log := os.environ.get("FACESIM_TEST_CONNECTIONS")):
        with open(log, "a") as file:  # noqa: PTH123
            print(event, arguments, file=file)
        raise OSError("the tests allow no connection")


sys.addaudithook(_stop)
