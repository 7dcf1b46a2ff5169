"""HLG and PQ video (ITU-R BT.2100), as phones record it, brought to the range and colours of an ordinary screen.

FFmpeg's scaler can do this too, but it takes seconds to start, and either clips the highlights or dulls the picture.
"""

from functools import cache

import cv2
import numpy as np

PQ, HLG = 16, 18
"""Their numbers among the transfer characteristics of ITU-T H.273."""

_WHITE = 203.0  # the light of a white page [cd/m²], after ITU-R BT.2408
_KNEE = 0.75  # light above this share of white is compressed, so that highlights keep their detail
_BRIGHTEST = 5.0  # in whites
_GAMMA = 2.4
_YCRCB_TO_RGB = np.array([[1, 1.4746, 0], [1, -0.57135, -0.16455], [1, 0, 1.8814]])
_LUMINANCE = np.array([[0.2126, 0.7152, 0.0722]])
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def tone_mapped(planes: tuple[np.ndarray, ...], transfer: int, full_range: bool) -> tuple[np.ndarray, ...]:
    """Y, Cr and Cb (row, column), uint8, from BT.2020's to those of a JPEG. Colour is worked out at chroma's size."""
    luma, *chroma = planes
    to_rgb, light, shown, greys = _tables(transfer, full_range)
    coarse = cv2.resize(luma, chroma[0].shape[::-1], interpolation=cv2.INTER_AREA)
    signal = cv2.transform(cv2.merge([coarse, *chroma]), to_rgb)
    linear = cv2.transform(cv2.LUT(signal, light), _BT2020_TO_BT709)
    if transfer == HLG:
        linear = cv2.multiply(linear, cv2.merge([_hlg_gain(cv2.transform(linear, _LUMINANCE))] * 3))
    roots = cv2.convertScaleAbs(np.sqrt(np.maximum(linear, 0)), alpha=255 / _BRIGHTEST**0.5)
    y, cr, cb = cv2.split(cv2.cvtColor(cv2.LUT(roots, shown), cv2.COLOR_RGB2YCrCb))
    beyond_grey = cv2.resize(cv2.subtract(y, cv2.LUT(coarse, greys), dtype=cv2.CV_16S), luma.shape[::-1])
    return cv2.add(cv2.LUT(luma, greys), beyond_grey, dtype=cv2.CV_8U), cr, cb


def rgb_of(planes: tuple[np.ndarray, ...]) -> np.ndarray:
    """The picture (row, column, 3), uint8, of what `tone_mapped` gives."""
    whole = [cv2.resize(plane, planes[0].shape[::-1]) for plane in planes]
    return cv2.cvtColor(cv2.merge(whole), cv2.COLOR_YCrCb2RGB)


@cache
def _tables(transfer: int, full_range: bool) -> tuple[np.ndarray, ...]:
    """The map (3, 4) from Y, Cr and Cb to RGB; then tables of RGB's light, and of how roots and greys are shown."""
    black, luma_span, chroma_span = (0, 255, 255) if full_range else (16, 219, 224)
    matrix = _YCRCB_TO_RGB * 255 / (luma_span, chroma_span, chroma_span)
    levels = np.arange(256)
    grey = _light(((levels - black) / luma_span).clip(0, 1), transfer)
    return (
        np.column_stack([matrix, -matrix @ (black, 128, 128)]),
        _light(levels / 255, transfer).astype(np.float32),
        _shown(_BRIGHTEST * (levels / 255) ** 2),
        _shown(grey * _hlg_gain(grey) if transfer == HLG else grey),
    )


def _light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """For a signal from 0 to 1: PQ's in whites, and HLG's as the scene's, from 0 to 1."""
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        return 10_000 / _WHITE * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)


def _hlg_gain(luminance: np.ndarray) -> np.ndarray:
    """From the scene's light to whites, on the standard's screen of 1000 cd/m²."""
    return 1000 / _WHITE * np.maximum(luminance, 1e-9) ** 0.2


def _shown(light: np.ndarray) -> np.ndarray:
    excess = np.maximum(light - _KNEE, 0)
    return np.round(255 * (light - excess + excess / (1 + excess / (1 - _KNEE))) ** (1 / _GAMMA)).astype(np.uint8)
