"""A panel with a bar for each muscle. The subject's right is on the left, as in a picture of them."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from facesim import facs

SIDE_COLOURS = {"left": (240, 150, 60), "right": (80, 170, 240)}
BACKGROUND = (24, 26, 31)

_WIDTH, _LENGTH, _MARGIN, _TOP = 400, 96, 8, 26  # [px]
_SHORT_NAMES = {"levator_labii_superioris_alaeque_nasi": "levator labii sup. alaeque nasi"}
# Each row's name, and its actuators on the subject's right and left.
_ROWS = [
    *((name, f"{name}_right", f"{name}_left") for name in facs.MUSCLE_PAIRS),
    ("jaw_open", "jaw_open", "jaw_open"),
    ("jaw_forward", "jaw_forward", "jaw_forward"),
    ("jaw_sideways", "jaw_right", "jaw_left"),
]
_ACTUATORS = np.array([[facs.INDEX[name] for name in row[1:]] for row in _ROWS])
_BASES = ((_MARGIN + _LENGTH, -1, SIDE_COLOURS["right"]), (_WIDTH - _MARGIN - _LENGTH, 1, SIDE_COLOURS["left"]))


class Bars:
    def __init__(self, height: int) -> None:
        self.middles = np.linspace(_TOP + 8, height - 14, len(_ROWS)).round().astype(int).tolist()
        self.quiet, self.lit = self._names(height, (130, 135, 145)), self._names(height, (255, 255, 255))

    def draw(self, activations: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """RGB (row, column, 3), for activations (actuator,). A whisker spans a standard deviation either way."""
        image = self.quiet.copy()
        ends = (np.stack([activations, activations - sd, activations + sd], axis=1).clip(0, 1) * _LENGTH).round()
        for y, pair in zip(self.middles, _ACTUATORS, strict=True):
            if activations[pair].max() >= 0.15:
                image[y - 8 : y + 8] = self.lit[y - 8 : y + 8]
            for actuator, (base, direction, colour) in zip(pair, _BASES, strict=True):
                end, low, high = (base + direction * ends[actuator].astype(int)).tolist()
                if end != base:
                    cv2.rectangle(image, (base, y - 5), (end, y + 5), colour, cv2.FILLED)
                cv2.line(image, (low, y), (high, y), (200, 203, 210))
        return image

    def _names(self, height: int, colour: tuple[int, int, int]) -> np.ndarray:
        image = Image.new("RGB", (_WIDTH, height), BACKGROUND)
        pen, font = ImageDraw.Draw(image), ImageFont.load_default(12)
        for (base, direction, side_colour), side in zip(_BASES, ("right", "left"), strict=True):
            pen.text((base + direction * _LENGTH / 2, 14), f"subject's {side}", side_colour, font, "mm")
            for y in self.middles:
                near, far = sorted((base, base + direction * _LENGTH))
                pen.rectangle((near, y - 5, far, y + 5), (40, 43, 51))
        for y, (name, *_) in zip(self.middles, _ROWS, strict=True):
            pen.text((_WIDTH / 2, y), _SHORT_NAMES.get(name, name.replace("_", " ")), colour, font, "mm")
        return np.array(image)
