"""Making sure that VTK can draw with no screen. Where it cannot, it aborts the process instead of raising."""

import ctypes
import os
import sys
from functools import cache

from facesim.errors import FacesimError

_PLATFORM_DEVICE = 0x313F
_OPENGL_API = 0x30A2
_NONE = 0x3038
_OFFSCREEN_OPENGL = (0x3033, 0x0001, 0x3040, 0x0008, _NONE)  # a pixel buffer that desktop OpenGL can draw in


@cache
def require_gl() -> None:
    """Choose VTK's offscreen window, or raise an error that names what to install. Call it before VTK draws."""
    if sys.platform != "linux" or "VTK_DEFAULT_OPENGL_WINDOW" in os.environ:
        return
    os.environ.setdefault("EGL_LOG_LEVEL", "fatal")
    device = _egl_device()
    if device is not None:
        os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkEGLRenderWindow"
        os.environ.setdefault("VTK_DEFAULT_EGL_DEVICE_INDEX", str(device))
    elif any(_library(f"libOSMesa.so.{version}") for version in (8, 6)):
        os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"
    else:
        raise FacesimError(
            "drawing needs OpenGL, and none was found: `sudo apt install libegl1 libgl1 libgl1-mesa-dri` "
            "(Fedora: `sudo dnf install mesa-libEGL mesa-libGL mesa-dri-drivers`); no screen or GPU is needed"
        )


def _library(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name)
    except OSError:
        return None


def _egl_device() -> int | None:
    """The number of the first EGL device that can draw offscreen."""
    egl = _library("libEGL.so.1")
    if egl is None or not (_library("libGL.so.1") or _library("libOpenGL.so.0")):
        return None
    pointer, integer = ctypes.c_void_p, ctypes.c_int
    egl.eglGetProcAddress.restype = pointer
    addresses = [egl.eglGetProcAddress(name) for name in (b"eglQueryDevicesEXT", b"eglGetPlatformDisplayEXT")]
    if not all(addresses):
        return None
    query_devices = ctypes.CFUNCTYPE(integer, integer, pointer, pointer)(addresses[0])
    display_of = ctypes.CFUNCTYPE(pointer, integer, pointer, pointer)(addresses[1])

    devices, count = (pointer * 16)(), integer()
    query_devices(len(devices), devices, ctypes.byref(count))
    for number, device in enumerate(devices[: count.value]):
        display, found = pointer(display_of(_PLATFORM_DEVICE, device, None)), integer()
        if egl.eglInitialize(display, None, None) and egl.eglBindAPI(_OPENGL_API):
            egl.eglChooseConfig(display, (integer * 5)(*_OFFSCREEN_OPENGL), None, 0, ctypes.byref(found))
            if found.value:
                return number
    return None
