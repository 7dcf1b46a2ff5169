"""Making what is drawn look as if the photo's camera had taken it, in the photo's light."""

import cv2
import numpy as np

from facesim.anatomy.bundled.colouring import noise
from facesim.anatomy.geometry import fade
from facesim.rendering.light import Light
from facesim.rendering.portrait.fill import blurred, filled

_CHEEKS = {"left": [280, 330, 347, 425, 411], "right": [50, 101, 118, 205, 187]}
_FLESH = np.array([0.8, 1.08, 1.16], np.float32)  # how much of a shadow each colour takes, as skin lights skin
_DRAWN_TEETH = 222.0  # the level of the front teeth as they are drawn
_COOLER = np.array([0.99, 0.985, 1.005])  # than our teeth are drawn
_BRIGHTEST = 215.0  # that teeth are photographed
_USUAL_WHITE, _USUAL_SKIN = np.array([1, 0.95, 0.93]), np.array([1, 0.8, 0.72])  # their hues in white light
_THROAT = np.array([0.2, 0.085, 0.085])  # the darkest that a mouth is photographed, as a share of its teeth


class Tones:
    """`seen` (478, 2) are the landmarks in `photo`, `white` (3,) is that of the eyes, and `mm` a millimetre [px]."""

    def __init__(self, photo: np.ndarray, seen: np.ndarray, white: np.ndarray, mm: float) -> None:
        left, right = (_colour_at(photo, seen[points]) + 1 for points in _CHEEKS.values())
        self.light = Light(float(np.clip(120 * np.log(left.mean() / right.mean()), -45, 45)), 22, 0.55)
        """From above, and from the side of the brighter cheek."""
        skin, self._mm = (left + right) / 2, mm
        colourful = fade(0.02, 0.15, np.ptp(skin) / skin.max())
        self._skin = skin
        self._flesh = (1 + colourful * (_FLESH - 1)).astype(np.float32)
        # Teeth are about as bright as the whites of the eyes would be out of the lids' shade.
        # Dark skin and deep eyes say little of the exposure, so the picture's highlights count too.
        level = _BRIGHTEST * ((0.85 * max(white.mean(), skin.mean()) + 0.3 * skin.mean()) / _BRIGHTEST) ** 0.75
        level = min(max(level, 0.78 * np.percentile(photo.mean(axis=2), 99.5)), _BRIGHTEST)
        cast = ((white + 5) / _USUAL_WHITE * (skin / _USUAL_SKIN) ** 0.5) ** 0.4  # of the light's colour
        cast = (cast / cast.mean()).clip(0.72, 1.25)
        greying = colourful * np.eye(3) + (1 - colourful) / 3
        self._to_photo = (np.diag(_COOLER * cast * level / _DRAWN_TEETH) @ greying).astype(np.float32)
        self._throat = (level * _THROAT @ greying).astype(np.float32)

    def shade(self, ratio: np.ndarray) -> np.ndarray:
        """A factor on the photo (row, column, 3), from the ratio of the posed head's shading to that at rest.

        A photo has its own broad light, and nothing in its shadows to bring out, so creases count most and light least.
        """
        change = np.log(ratio.clip(0.3, 2))
        broad = blurred(change, 2.5 * self._mm)
        change = 0.5 * np.tanh((0.75 * broad + 1.15 * (change - broad)) / 0.5)
        return np.exp(np.where(change > 0, np.minimum(0.6 * change, 0.1), change)[..., None] * self._flesh)

    def lids(self, photo: np.ndarray, bare_eyes: np.ndarray) -> np.ndarray:
        """The skin about the eyes (row, column, 3), carried on over them. `bare_eyes` is the depth within them [mm]."""
        mm = self._mm
        skin = blurred(filled(photo, (bare_eyes < -1.5) & (bare_eyes > -9)), 2.5 * mm)
        hue = self._skin / self._skin.mean() * self._flesh**-0.2  # lashes have greyed what lies near them
        skin = 0.55 * skin + 0.42 * skin.mean(axis=2, keepdims=True) * hue.astype(np.float32)
        skin += 0.45 * np.maximum(0.85 * self._skin - skin, 0)  # a shut lid stands out of its socket's shade
        return skin * (1 + 0.02 * noise(np.random.default_rng(0), photo.shape, (0.5 * mm, 0.9 * mm)))[..., None]

    def mouth(self, drawn: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """The drawn mouth (row, column, 3), softened and exposed, and carried on from the pixels `inside` it."""
        colours = filled(drawn, inside)
        # Wet teeth pass light to each other, so the gaps between them are faint.
        closed = cv2.morphologyEx(colours, cv2.MORPH_CLOSE, np.ones((1, 2 * round(0.6 * self._mm) + 1), np.uint8))
        colours = blurred(0.7 * colours + 0.3 * closed, 0.22 * self._mm) @ self._to_photo
        return np.hypot(colours, self._throat)


def _colour_at(photo: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.mean([cv2.getRectSubPix(photo, (5, 5), at) for at in points.tolist()], axis=(0, 1, 2))
