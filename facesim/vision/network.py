"""Google's TFLite models, run on LiteRT."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from facesim.files import ASSETS

_loaded = threading.local()  # an interpreter serves one thread
_announcing = threading.Lock()
_announced = threading.Event()


def run_network(name: str, *inputs: np.ndarray) -> list[np.ndarray]:
    """The outputs of the bundled model `name` (a file's stem) for float32 inputs, in the model's own order."""
    networks = vars(_loaded)
    if name not in networks:
        model = (ASSETS / "models" / f"{name}.tflite").read_bytes()  # on Windows, LiteRT opens no path with accents
        with _without_announcement():
            interpreter = Interpreter(model_content=model, num_threads=1)
            interpreter.allocate_tensors()
        details = interpreter.get_input_details(), interpreter.get_output_details()
        networks[name] = interpreter, *([tensor["index"] for tensor in tensors] for tensors in details)
    interpreter, sources, results = networks[name]
    for index, values in zip(sources, inputs, strict=True):
        interpreter.set_tensor(index, values)
    interpreter.invoke()
    return [interpreter.get_tensor(index) for index in results]


@cache
def anchors(pixels: int, layers: tuple[tuple[int, int], ...]) -> np.ndarray:
    """A detector's, from its input's corner [px], (anchor, 2). A layer is its cells across and the anchors in each."""
    grids = [np.indices((cells, cells))[::-1].reshape(2, -1).T.repeat(each, axis=0) for cells, each in layers]
    return np.vstack([(grid + 0.5) * pixels / cells for grid, (cells, _) in zip(grids, layers, strict=True)])


def probability(logit: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logit / 2)


@contextmanager
def _without_announcement() -> Iterator[None]:
    """The first interpreter of a process prints an INFO line from C++, and no setting turns it off."""
    with _announcing:
        if _announced.is_set() or sys.stderr is None:
            yield
            return
        sys.stderr.flush()
        stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            os.close(nowhere)
            _announced.set()
