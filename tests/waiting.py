"""Waiting for what another thread or process does."""

import time

PATIENCE = 300  # seconds: a first run builds the reduced model and compiles the solver


def until(condition, pause=0.2):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value
