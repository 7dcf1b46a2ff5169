"""The check video: the clip under its fitted mesh, beside each resynthesised head and a bar for each muscle."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from facesim import facs
from facesim.anatomy import contours
from facesim.anatomy.bundled import bundled_head
from facesim.files import PathLike
from facesim.physics.reduction import bundled_model
from facesim.rendering.bars import BACKGROUND, SIDE_COLOURS, Bars
from facesim.rendering.gl import require_gl
from facesim.rendering.sound import sound_of
from facesim.rendering.video import open_video, write_png
from facesim.rotations import head_angles, head_rotation
from facesim.track import POSE_COLUMNS, Track, in_words
from facesim.tracking.results import FaceFit, FrameFit
from facesim.vision.frame import scaling, transform

if TYPE_CHECKING:
    from facesim.rendering.scene import Scene

HEIGHT = 540
_HEAD_WIDTH, _WIDEST_CLIP = 420, 960
_COLOURS = {"tracked": (90, 255, 170), "partial": (255, 200, 60), "lost": (255, 110, 100)}
_SUBPIXEL_BITS = 4
_MOST_HEADS, _MOST_LISTED, _LISTED_MUSCLES = 16, 3, 4
_OUTLINES = [
    *contours.EYE.values(),
    *([*contours.BROW_TOP[side], *contours.BROW_BOTTOM[side][::-1]] for side in facs.SIDES),
    contours.OUTER_LIPS,
    contours.INNER_LIPS,
]


@contextmanager
def open_overlay(path: PathLike, fps: float, clip: object = None) -> Iterator[Callable[[FrameFit], None]]:
    """Yield a function to call with each frame's fit. A .png shows the frame with the strongest expression.

    An .mp4 keeps the sound of `clip`, if that is a file with any.
    """
    require_gl()
    from facesim.rendering.scene import Scene

    with Scene(bundled_head(), (_HEAD_WIDTH, HEIGHT)) as scene:
        painter, history = _Painter(scene), _History()
        if Path(path).suffix.lower() != ".png":
            with open_video(path, fps, sound_of(clip)) as write:

                def paint(fit: FrameFit) -> None:
                    history.add(fit)
                    write(painter.paint(fit, history.main_of(fit.faces), len(history.numbers) > 1), fit.time)

                yield paint
            return
        strongest: dict[int | None, tuple[FrameFit, FaceFit | None]] = {}

        def keep(fit: FrameFit) -> None:
            history.add(fit)
            strongest.setdefault(None, (fit, None))
            for face in fit.faces:
                if face.number not in strongest or _effort(face) > _effort(strongest[face.number][1]):
                    strongest[face.number] = fit, face

        yield keep
        main = history.track().main_face if history.numbers else None
        write_png(path, painter.paint(*strongest[main], len(history.numbers) > 1))


def _effort(face: FaceFit | None) -> float:
    """A blink is no expression."""
    return float(face.activations @ (1 - facs.RECIPES["AU45"])) if face else -1


class _History:
    """The fits so far, from which the face to show is chosen as a track's main face is."""

    def __init__(self) -> None:
        self.numbers: set[int] = set()
        self._rows: list[np.ndarray] = []
        self._in_view: list[int] = []
        self._main = self._due = 0

    def add(self, fit: FrameFit) -> None:
        self.numbers |= {face.number for face in fit.faces}
        self._rows += [np.hstack([face.number, face.angles, face.activations], dtype=np.float32) for face in fit.faces]

    def track(self) -> Track:
        rows = np.array(self._rows)
        angles = dict(zip(POSE_COLUMNS[:3], rows[:, 1:4].T, strict=True))
        return Track.from_activations(np.zeros(len(rows)), rows[:, 4:], face=rows[:, 0].astype(int), **angles)

    def main_of(self, faces: list[FaceFit]) -> FaceFit | None:
        """Among the faces in view. It is chosen again as the history grows by 2%, so that long clips stay quick."""
        in_view = [face.number for face in faces]
        if len(faces) < 2:
            return faces[0] if faces else None
        if in_view != self._in_view or len(self._rows) >= self._due:
            track = self.track()
            self._main = track.rows(np.isin(track.faces, in_view)).main_face
            self._in_view, self._due = in_view, int(1.02 * len(self._rows))
        return faces[in_view.index(self._main)]


def _apparent_angles(face: FaceFit) -> np.ndarray:
    """The head's angles from the line to the camera: a face at the picture's edge is seen from the side."""
    x, y, z = face.position
    to_camera = head_rotation(*np.degrees([np.arctan2(-x, z), np.arctan2(-y, np.hypot(x, z))]))
    return head_angles(to_camera.T @ head_rotation(*face.angles))


class _Painter:
    def __init__(self, scene: "Scene") -> None:
        self.scene, self.model, self.bars = scene, bundled_model(), Bars(HEIGHT)
        self.clip_size: tuple[int, int] | None = None

    def paint(self, fit: FrameFit, face: FaceFit | None, numbered: bool) -> np.ndarray:
        """RGB (row, column, 3). The bars are those of `face`."""
        clip = self._clip(fit, numbered)
        if face is None:
            _caption(clip, f"{fit.time:.2f} s  no face", (10, HEIGHT - 12), _COLOURS["lost"])
            rest = np.zeros(len(facs.ACTUATORS))
            return np.hstack(
                [clip, np.full((HEIGHT, _HEAD_WIDTH, 3), BACKGROUND, np.uint8), self.bars.draw(rest, rest)]
            )
        _caption(clip, f"{fit.time:.2f} s  face {face.number} {face.status}", (10, HEIGHT - 12), _COLOURS[face.status])
        if face.hidden:
            _caption(clip, f"hidden: {in_words(face.hidden)}", (10, HEIGHT - 32), _COLOURS[face.status])
        bars = self.bars.draw(face.activations, face.sd)
        if numbered:
            _caption(bars, f"face {face.number}", (bars.shape[1] // 2 - 24, 18), _COLOURS[face.status])
        return np.hstack([clip, self._everyone(fit.faces) if len(fit.faces) > 1 else self._head(face), bars])

    def _head(self, face: FaceFit) -> np.ndarray:
        vertices = self.scene.head.with_gaze(self.model.positions(face.activations), tuple(face.gaze))
        self.scene.show(vertices, _apparent_angles(face))
        return self.scene.image()

    def _everyone(self, faces: list[FaceFit]) -> np.ndarray:
        """A head for each, in their order from the picture's left. A few have their most active muscles beside them."""
        faces = sorted(faces, key=lambda face: face.place[0])[:_MOST_HEADS]
        columns = 1 if len(faces) <= _MOST_LISTED else int(np.ceil(len(faces) ** 0.5))
        rows = max(-(-len(faces) // columns), columns)
        width, height = _HEAD_WIDTH // rows, HEIGHT // rows
        panel = np.full((HEIGHT, _HEAD_WIDTH, 3), BACKGROUND, np.uint8)
        for place, face in enumerate(faces):
            left, top = place % columns * width, place // columns * height
            head = cv2.resize(self._head(face), (width, height - 2), interpolation=cv2.INTER_AREA)
            panel[top : top + height - 2, left : left + width] = head
            where = {0: ", on the left", len(faces) - 1: ", on the right"}.get(place, "") * (columns == 1)
            _caption(
                panel,
                f"face {face.number}{where}",
                (left + width * (columns == 1) + 8, top + 20),
                _COLOURS[face.status],
            )
            if columns == 1:
                _list_muscles(panel[top + 30 : top + height, width + 8 :], face)
        return panel

    def _clip(self, fit: FrameFit, numbered: bool) -> np.ndarray:
        width, height = fit.frame.size
        self.clip_size = self.clip_size or (max(min(round(width * HEIGHT / height / 2) * 2, _WIDEST_CLIP), 240), HEIGHT)
        scale = min(self.clip_size[0] / width, HEIGHT / height)
        across, down = max(round(width * scale), 1), max(round(height * scale), 1)
        left, top = (self.clip_size[0] - across) // 2, (HEIGHT - down) // 2
        picture = cv2.resize(
            fit.frame.rgb, (across, down), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        )
        for face in fit.faces:
            _draw_face(picture, face, scaling(across / width, down / height), numbered)
        panel = np.full((HEIGHT, self.clip_size[0], 3), BACKGROUND, np.uint8)
        panel[top : top + down, left : left + across] = picture
        return panel


def _draw_face(picture: np.ndarray, face: FaceFit, to_picture: np.ndarray, numbered: bool) -> None:
    """A faint mesh that lets the skin show, under firm outlines of the lids, brows and lips."""

    def fixed(points: np.ndarray) -> np.ndarray:
        return np.round(transform(to_picture, points) * (1 << _SUBPIXEL_BITS)).astype(np.int32)

    points, triangles = face.mesh()
    landmarks, colour = fixed(face.landmarks()), _COLOURS[face.status]
    meshed = picture.copy()
    cv2.polylines(meshed, list(fixed(points)[triangles]), True, (255, 255, 255), 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    cv2.addWeighted(meshed, 0.25, picture, 0.75, 0, picture)
    cv2.polylines(picture, [landmarks[outline] for outline in _OUTLINES], True, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    if numbered:
        x, y = (landmarks[contours.OVAL[0]] >> _SUBPIXEL_BITS).tolist()
        _caption(picture, str(face.number), (x - 5, max(y - 8, 16)), colour)


def _list_muscles(panel: np.ndarray, face: FaceFit) -> None:
    """The most active ones, each with a bar for either side."""
    levels = face.activations[: len(facs.MUSCLES)].reshape(-1, len(facs.SIDES))
    strongest = [pair for pair in np.argsort(-levels.max(axis=1))[:_LISTED_MUSCLES] if levels[pair].max() >= 0.1]
    for row, pair in enumerate(sorted(strongest)):
        name, y = facs.MUSCLE_PAIRS[pair].replace("_", " ").replace("superioris alaeque", "alaeque"), 16 + 35 * row
        cv2.putText(panel, name, (0, y), cv2.FONT_HERSHEY_SIMPLEX, 0.38, (255, 255, 255), 1, cv2.LINE_AA)
        for side, level, top in zip(facs.SIDES, levels[pair], (y + 5, y + 12), strict=True):
            cv2.rectangle(panel, (0, top), (round(190 * level), top + 4), SIDE_COLOURS[side], cv2.FILLED)


def _caption(picture: np.ndarray, text: str, start: tuple[int, int], colour: tuple[int, int, int]) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    cv2.rectangle(picture, (start[0] - 5, start[1] - height - 5), (start[0] + width + 5, start[1] + 6), BACKGROUND, -1)
    cv2.putText(picture, text, start, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
