"""Taichi, started once, quietly, and with no network call."""

import io
import os
from contextlib import redirect_stdout, suppress

from facesim.archive import cache_folder
from facesim.errors import FacesimError, unknown_name

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # it would post a lasting id to its makers
os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "0"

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
    if device == "cuda" and not ti.lang.misc.is_arch_supported(ti.cuda):
        raise FacesimError("there is no CUDA GPU that Taichi can use; install NVIDIA's driver, or use the device cpu")
    if _started:
        raise FacesimError(f"this process already simulates on {_started}; use another process for {device}")
    kernels = cache_folder() / "kernels"
    with suppress(OSError):
        kernels.mkdir(parents=True, exist_ok=True)
    with redirect_stdout(io.StringIO()):
        ti.init(
            _DEVICES[device],
            enable_fallback=False,
            log_level=ti.ERROR,
            make_cpu_multithreading_loop=False,  # it would give the first 512 simulations to one thread
            offline_cache=os.access(kernels, os.W_OK),
            offline_cache_file_path=str(kernels),
        )
    _started = device
