"""Taichi, started once, quietly, and with no network call."""

import atexit
import io
import os
import time
from contextlib import redirect_stdout, suppress
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from facesim.archive import cache_folder
from facesim.errors import FacesimError, unknown_name

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # it would post a lasting id to its makers
os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "0"
os.environ["TI_ENABLE_PYBUF"] = "0"  # in a notebook it would announce that it redirects what kernels print

import taichi as ti  # noqa: E402

_DEVICES = {"cpu": ti.cpu, "cuda": ti.cuda}
_started: str | None = None


def start(device: str) -> None:
    """Start Taichi on a device. Starting it again would invalidate every buffer, so a process keeps to one."""
    global _started
    if device not in _DEVICES:
        raise unknown_name("device", device, _DEVICES)
    if _started == device:
        return
    ti.set_logging_level(ti.ERROR)
    if device == "cuda" and not ti.lang.misc.is_arch_supported(ti.cuda):
        raise FacesimError("there is no CUDA GPU that Taichi can use; install NVIDIA's driver, or use the device cpu")
    if _started:
        raise FacesimError(f"this process already simulates on {_started}; use another process for {device}")
    with redirect_stdout(io.StringIO()):
        ti.init(
            _DEVICES[device],
            enable_fallback=False,
            log_level=ti.ERROR,
            make_cpu_multithreading_loop=False,  # it would give the first 512 simulations to one thread
            offline_cache=True,
            offline_cache_file_path=_kernel_folder(),
        )
    _started = device


def _kernel_folder() -> str:
    """Taichi saves its kernels as the process ends, even with its cache off, and crashes if it has no folder."""
    kernels = cache_folder() / "kernels"
    with suppress(OSError):
        kernels.mkdir(parents=True, exist_ok=True)
        if time.time() - (kernels / "ticache.lock").stat().st_mtime > 60:  # a kill left it, and it bars the cache
            (kernels / "ticache.lock").unlink()
    if os.access(kernels, os.W_OK):
        return str(kernels)
    scratch = TemporaryDirectory()
    atexit.register(scratch.cleanup)
    atexit.register(ti.reset)  # runs first, and saves them
    return scratch.name


def element_type(*shape: int, scalar: Any = ti.f32) -> Any:
    """Taichi's type for a number, a vector or a matrix."""
    return (ti.types.vector, ti.types.matrix)[len(shape) - 1](*shape, scalar) if shape else scalar


class Buffer:
    """An array that kernels work on. On the CPU they use NumPy's memory itself; a GPU keeps a `resident` copy.

    The last `element_axes` axes make a vector or a matrix.
    """

    def __init__(self, array: np.ndarray, element_axes: int, resident: bool) -> None:
        whole = array.dtype.kind == "i"
        self._host = np.array(array, np.int32 if whole else np.float32, order="C")
        self.data = self._host
        if resident:
            split = array.ndim - element_axes
            kind = element_type(*array.shape[split:], scalar=ti.i32 if whole else ti.f32)
            self.data = ti.ndarray(kind, array.shape[:split])
            self.write(array)

    def write(self, array: np.ndarray) -> None:
        self._host[...] = array
        if not isinstance(self.data, np.ndarray):
            self.data.from_numpy(self._host)

    def read(self) -> np.ndarray:
        return self.data.copy() if isinstance(self.data, np.ndarray) else self.data.to_numpy()
