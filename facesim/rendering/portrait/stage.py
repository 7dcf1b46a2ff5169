"""The photo, warped as the simulated skin moves, shaded as it folds, and with the teeth and eyes that it bares."""

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.bundled.colouring import as_texture, mix
from facesim.anatomy.geometry import fade
from facesim.anatomy.head import EYES
from facesim.rendering.look import BACKGROUND
from facesim.rendering.portrait.eyes import lashes, whole_eyes
from facesim.rendering.portrait.fill import blurred, depth_in, filled, inside
from facesim.rendering.portrait.margins import Margins
from facesim.rendering.portrait.passes import Drawn, Layer, Passes
from facesim.rendering.portrait.sitter import Sitter
from facesim.rendering.portrait.tones import Tones
from facesim.vision.frame import scaling, transform

_GRID = (2.0, 4.2)  # the least and the most pixels to a millimetre at which the head is drawn
_REACH = 38.0  # how far beyond the face its movement dies away [mm]
_AT_REST = 5e-5  # [m]


class Portrait:
    """Only a box round the face is touched. Maps are worked out on a grid over it, and applied at the photo's size."""

    def __init__(self, sitter: Sitter) -> None:
        self._sitter, self._margins = sitter, Margins(sitter)
        mm, oval = sitter.view.pixels_per_metre / 1000, sitter.seen[list(contours.OVAL)]
        low = np.maximum(oval.min(axis=0) - _REACH * mm, 0).astype(int)
        high = np.minimum(oval.max(axis=0) + (_REACH + np.array([0, 20])) * mm, sitter.photo.shape[1::-1]).astype(int)
        self._box, self._mm = np.s_[low[1] : high[1], low[0] : high[0]], float(np.clip(2 * mm, *_GRID))
        self._crop, size = sitter.photo[self._box], np.round((high - low) * self._mm / mm).astype(int)
        self._zoom, self._size = (size / (high - low)).astype(np.float32), (int(size[0]), int(size[1]))
        self._down = (sitter.view.rotation[:2, 1] * [-1, 1]).astype(np.float32)

        small = _resized(self._crop, self._size)
        self._to_grid = scaling(*self._zoom) @ [[1, 0, -low[0]], [0, 1, -low[1]], [0, 0, 1]]
        seen = transform(self._to_grid, sitter.seen)
        self._eyeballs, white = whole_eyes(small, seen, self._mm)
        self._tones = Tones(small, seen, white, self._mm)
        self._passes = Passes(sitter, low, high - low, self._size, self._tones.light)
        self.close = self._passes.close
        rest = self._passes.draw(sitter.head.vertices, sitter.pixels, sitter.pixels)
        self._shading = self._skin_shading(rest)
        self._within = inside(seen[list(contours.OVAL)], small.shape) / np.float32(self._mm)
        # The photo has the pits at the mouth's corners already.
        rows, columns = np.indices(small.shape[:2], np.float32)
        from_corner = np.min([np.hypot(columns - x, rows - y) for x, y in seen[[61, 291]].tolist()], axis=0) / self._mm
        self._shaded = fade(0, 12, self._within) * (0.4 + 0.6 * fade(3, 11, from_corner))
        self._bare_eyes = depth_in(rest.layer == Layer.EYE) / np.float32(self._mm)
        self._lids = self._tones.lids(small, self._bare_eyes)

    def outline(self, angles: np.ndarray) -> np.ndarray:
        return self._sitter.seen[list(contours.OVAL)]

    def draw(self, vertices: np.ndarray, angles: np.ndarray, alpha: bool) -> np.ndarray:
        """The head stays as it was photographed, whatever the `angles`."""
        picture, opacity = self._sitter.photo.copy(), self._sitter.opacity
        flow = np.zeros((*self._size[::-1], 2), np.float32)
        if np.abs(vertices - self._sitter.head.vertices).max() > _AT_REST:
            moved, flow = self._moved(vertices)
            picture[self._box] = as_texture(moved)
        if opacity is None:
            return cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA) if alpha else picture
        opacity = opacity.copy()
        opacity[self._box] = _remapped(opacity[self._box], self._enlarged(flow), cv2.INTER_LINEAR)
        laid = as_texture(mix((0, 0, 0) if alpha else BACKGROUND, picture, opacity / 255))
        return np.dstack([laid, opacity]) if alpha else laid

    def _moved(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The box's colours (row, column, 3), and the flow on the grid."""
        sitter, mm = self._sitter, self._mm
        pixels = sitter.pixels + sitter.view.project(vertices) - sitter.view.project(sitter.head.vertices)
        drawn = self._passes.draw(vertices, pixels, self._margins.sources(pixels))
        skin, eye, mouth = (drawn.layer == layer for layer in (Layer.SKIN, Layer.EYE, Layer.MOUTH))

        # Near the outline the head and the photo differ, so the flow there is only carried on from further in.
        within = self._looked_up(self._within, drawn.flow)
        trust = skin * fade(1, 9, within)
        away = cv2.distanceTransform((~(skin & (within > 0) | eye | mouth)).astype(np.uint8), cv2.DIST_L2, 5) / mm
        flow = filled(drawn.flow, trust) * fade(_REACH, 0, away)[..., None].astype(np.float32)

        ratio = self._skin_shading(drawn) / self._looked_up(self._shading, flow)
        shade = self._tones.shade(1 + (ratio - 1) * self._looked_up(self._shaded, flow))
        picture = self._warped(flow)
        height = -self._looked_up(self._bare_eyes, flow)
        lids = self._looked_up(self._lids, flow) * (1 - 0.25 * fade(2.5, 0, height))[..., None]
        picture = self._over(picture, lids, self._unfolded(flow, height))
        picture *= self._enlarged(shade)
        picture = self._with_eyes(picture, drawn, vertices)
        margins = [(transform(self._to_grid, points), shut) for points, shut in self._margins.upper_lids(pixels)]
        picture *= self._enlarged(1 - 0.65 * lashes(skin.shape, margins, self._down, mm))[..., None]
        inner = self._tones.mouth(drawn.shaded, mouth)
        return self._over(picture, inner, blurred(mouth, 0.35 * mm) * self._margins.opening(pixels)), flow

    def _with_eyes(self, picture: np.ndarray, drawn: Drawn, vertices: np.ndarray) -> np.ndarray:
        """The photo's own where they were seen and have not turned, and else the completed ones."""
        head, eye = self._sitter.head, drawn.layer == Layer.EYE
        eyeballs = np.isin(head.parts, EYES)
        turned = fade(0.0002, 0.0015, np.abs(vertices[eyeballs] - head.vertices[eyeballs]).max())
        bare = depth_in(eye) / np.float32(self._mm)
        flow = filled(drawn.flow, bare > 0.8) if turned else np.zeros_like(drawn.flow)
        withdrawn = fade(0.2, 1.2, bare - self._bare_eyes) * fade(2.2, 1, self._bare_eyes)
        under_lid = 1 - 0.4 * fade(2, 0, bare)
        whole = self._looked_up(self._eyeballs, flow) * under_lid[..., None]
        eyes = self._over(self._crop.astype(np.float32), whole, np.maximum(turned, withdrawn))
        eyes *= self._enlarged(1 - 0.45 * fade(1.8, 0, bare) * fade(0.3, 2, self._bare_eyes - bare))[..., None]
        return mix(picture, eyes, self._enlarged(fade(-0.2, 0.7, bare)))

    def _unfolded(self, flow: np.ndarray, height: np.ndarray) -> np.ndarray:
        """How far each pixel is of a lid that the photo hid, and that stretching would only smear (row, column)."""
        along = blurred(flow * self._zoom @ self._down, 0.4 * self._mm)
        kept = 1 + np.dstack(np.gradient(along)[::-1]) @ self._down
        return blurred(fade(0.85, 0.5, kept) * fade(0.3, 1, height) * fade(9, 5, height), 0.6 * self._mm)

    def _skin_shading(self, drawn: Drawn) -> np.ndarray:
        skin = cv2.erode((drawn.layer == Layer.SKIN).astype(np.uint8), np.ones((3, 3), np.uint8))
        return blurred(filled(drawn.shaded[..., 1:2], skin), 0.22 * self._mm) + 12

    def _looked_up(self, image: np.ndarray, flow: np.ndarray) -> np.ndarray:
        """An image on the grid, at the places that each pixel comes from."""
        return _remapped(image, flow * self._zoom, cv2.INTER_LINEAR)

    def _warped(self, flow: np.ndarray) -> np.ndarray:
        return _remapped(self._crop, self._enlarged(flow), cv2.INTER_CUBIC).astype(np.float32)

    def _enlarged(self, image: np.ndarray) -> np.ndarray:
        """From the grid to the photo's pixels."""
        return _resized(image.astype(np.float32, copy=False), self._crop.shape[1::-1])

    def _over(self, picture: np.ndarray, colours: np.ndarray, cover: np.ndarray) -> np.ndarray:
        """Lay colours on the grid over a picture at the photo's size."""
        return picture * (1 - self._enlarged(cover))[..., None] + self._enlarged(colours * cover[..., None])


def _resized(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR)


def _remapped(image: np.ndarray, flow: np.ndarray, interpolation: int) -> np.ndarray:
    return cv2.remap(image, flow, None, interpolation | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
