"""One open page: its own camera, pointer, curves and recording. Commands come in, and changes and pictures go out."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facesim import facs
from facesim.errors import FacesimError
from facesim.viewer.app import Viewer, layout
from facesim.viewer.controls import POSE, PRESETS, SUPPLIES, WEAKNESSES, Layer, Listing, title_of, without_side
from facesim.viewer.hand import Hand
from facesim.viewer.saving import Saver, legend
from facesim.viewer.sources import Source
from facesim.viewer.stage import Viewport
from facesim.viewer.timeline import Timeline

_MOST_PIXELS = 2560 * 1600
_MOST_IN_FLIGHT = 2  # updates that the page has not shown yet; the second hides the network's delay
_STAGE, _VIDEO = b"\0", b"\1"  # a picture's first byte says where it goes
_NONE: np.ndarray = np.zeros(len(facs.ACTUATORS))
_MUSCLES_OF = facs.RECIPES | dict(zip(WEAKNESSES, SUPPLIES, strict=True))


class Session:
    """Positions from the page are shares of the stage's width and height."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self.saver = viewer, Saver(viewer.folder, self._bare_picture, self._on_saved)
        self._size: tuple[int, int] | None = None
        self.viewport = Viewport(viewer.stage)
        self.hand = Hand(self.viewport)
        self._timeline: Timeline | None = None
        self._camera: Source | None = None
        self._pointer: np.ndarray | None = None
        self._over: str | None = None  # the slider under the pointer
        self._video: tuple[tuple[object, ...], np.ndarray | None] = ((), None)
        self._pointing: tuple[object, ...] = ()
        self._highlighted = _NONE
        self._own: dict[str, Any] = {"layout": layout(), "heard": 0}
        self._sent: dict[str, Any] = {}
        self._in_flight, self._unsent = 0, dict[bytes, np.ndarray]()

    def catch_up(self) -> None:
        """With another head or another track, which any page may have opened."""
        viewer, player = self._viewer, self._viewer.player
        if self.viewport.stage is not viewer.stage:
            self.viewport, self._pointing = Viewport(viewer.stage), ()
            self.hand = Hand(self.viewport)
        if player is not (self._timeline and self._timeline.player):
            self._timeline = Timeline(player, viewer.controls) if player else None

    def close(self) -> None:
        self.feed(None)
        with self._reported():
            self.saver.finish()

    @property
    def idle(self) -> bool:
        """The page has the answer to all that it said, and only its user can change that."""
        player, answered = self._viewer.player, self._sent.get("heard") == self._own["heard"]
        return answered and self._sent["still"] and not (self.saver.recording or (player and player.playing))

    def feed(self, jpeg: bytes | None) -> None:
        """A picture from this page's camera, or None for the last."""
        if self._camera and self._camera.feed and self._camera.working:
            self._camera.feed.put(jpeg)

    def obey(self, name: str, *values: Any) -> None:
        """Each command is counted, so that the page knows which of them an update answers."""
        if name == "shown":
            self._in_flight -= 1
            return
        self._own["heard"] += 1
        self.catch_up()
        with self._reported():
            if command := self._commands().get(name):  # one for a player may come after that has gone
                command(*values)

    def _commands(self) -> dict[str, Callable[..., object]]:
        viewer, camera = self._viewer, self.viewport.camera
        commands: dict[str, Callable[..., object]] = {
            "set": viewer.set,
            "choose": self._choose,
            "pin": viewer.pin,
            "preset": lambda name: viewer.edit().take(PRESETS[name]),
            "undo": lambda: viewer.edit().undo(),
            "redo": lambda: viewer.edit().redo(),
            "reset": self._reset,
            "save_pose": lambda: self.saver.track("pose", viewer.pose()),
            "screenshot": self._screenshot,
            "record": self.saver.record,
            "camera": self._use_camera,
            "resize": self._resize,
            "over": partial(setattr, self, "_over"),
            "move": self._move,
            "press": lambda place, button: self.hand.press(self._pixel(place), button),
            "release": self._release,
            "orbit": lambda shift: camera.orbit(self._pixel(shift)),
            "zoom": lambda place, factor: camera.zoom(factor, self._pixel(place)),
        }
        if (player := viewer.player) and self._timeline:
            commands |= {"play": player.play, "seek": player.seek, "magnify": self._timeline.magnify}
            commands |= {name: partial(setattr, player.source, name) for name in ("face", "flipped")}
            if fitted := player.source.fitted:
                commands["save_track"] = partial(self.saver.track, "track", fitted)
        return commands

    @contextmanager
    def _reported(self) -> Iterator[None]:
        """A full disk must not end the viewer."""
        try:
            yield
        except (FacesimError, OSError) as error:
            self._announce("notice", text=str(error), failed=True)

    def _announce(self, event: str, **details: Any) -> None:
        self._own[event] = details | {"number": self._own.get(event, {}).get("number", 0) + 1}

    def _on_saved(self, path: Path) -> None:
        self._viewer.saved[path.name] = path
        self._announce("notice", text=f"Saved {path.absolute()}", file=path.name)

    def _reset(self) -> None:
        self._viewer.edit().take(np.zeros(len(POSE)))
        self.viewport.camera.reset()

    def _choose(self, option: str, value: Any) -> None:
        self._viewer.choose(option, value)
        self._sent.pop(option, None)  # the page has not waited for the answer, so it must get one

    def _use_camera(self, on: bool) -> None:
        self.feed(None)
        self._camera = self._viewer.start_camera() if on else None

    def _resize(self, width: float, height: float) -> None:
        size = np.clip([width, height], 16, 4096)
        self._size = tuple((size * min(np.sqrt(_MOST_PIXELS / size.prod()), 1)).round().astype(int).tolist())

    def _pixel(self, place: list[float]) -> np.ndarray:
        return np.multiply(place, self.viewport.camera.size)

    def _move(self, place: list[float] | None) -> None:
        self._pointer = None if place is None else self._pixel(place)
        if self.hand.button is not None and self._pointer is not None:
            self.hand.drag(self._pointer)

    def _release(self, as_click: bool) -> None:
        if (muscle := self.hand.release()) and as_click:
            self._viewer.controls.listing = Listing.MUSCLES
            self._announce("found", name=without_side(muscle), slider=muscle)

    def _screenshot(self) -> None:
        self.viewport.draw_finely(_NONE)
        self.saver.screenshot()

    def _bare_picture(self) -> np.ndarray:
        """The video, the face and the legend, with no controls."""
        size, video = self.viewport.camera.size, self._video[1]
        picture = np.hstack([cv2.resize(one, size) for one in (video, self.viewport.picture) if one is not None])
        if (scale := self._viewer.scale) and min(size) > 64:
            key, margin = legend(scale, min(size) // 3), min(size) // 50
            picture[-margin - len(key) : -margin, margin : margin + key.shape[1]] = key
        return picture

    def update(self, shared: dict[str, Any], dt: float) -> list[bytes | str]:
        """What to send after `dt` seconds: new pictures, and last what has changed in the state."""
        ready, recording = self._in_flight < _MOST_IN_FLIGHT, self.saver.recording
        if self._size and (ready or recording):
            self._draw(self._size)
        with self._reported():
            self.saver.advance(dt)
        if not ready:
            return []
        state = shared | self._own | self._state()
        changes = {key: value for key, value in state.items() if key not in self._sent or self._sent[key] != value}
        if "readings" in changes and (before := self._sent.get("readings")):
            changes["readings"] = {name: new for name, new in state["readings"].items() if before.get(name) != new}
        if not (changes or self._unsent):
            return []
        pictures = [place + self._jpeg(picture) for place, picture in self._unsent.items()]
        self._sent, self._unsent, self._in_flight = state, {}, self._in_flight + 1
        return [*pictures, json.dumps(changes, allow_nan=False, default=np.generic.item)]

    def _jpeg(self, rgb: np.ndarray) -> bytes:
        fine = [cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        options = fine if self.viewport.refined else [cv2.IMWRITE_JPEG_QUALITY, 85]
        return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()

    def _draw(self, size: tuple[int, int]) -> None:
        self.viewport.camera.size, player = size, self._viewer.player
        self._point()
        if self.viewport.update(self._highlighted, draft=not self.saver.recording):
            self._unsent[_STAGE] = self.viewport.picture
        key = (player.take, player.row, player.source.flipped, size) if player else ()
        if self._video[0] != key or self._video[1] is None:
            picture, self._own["places"] = player.picture(size) if player else (None, [])
            self._video = key, picture
            self._unsent |= {} if picture is None else {_VIDEO: picture}

    def _point(self) -> None:
        """Name the muscle under the pointer, and find the fibres to draw: its own, or those of a slider."""
        hand, pointer, stage = self.hand, self._pointer if self.hand.button is None else None, self._viewer.stage
        key = str(pointer), self._over, hand.button, *stage.looks(_NONE), *self.viewport.camera.state
        if self._pointing == key:
            return
        self._pointing, muscle = key, None if pointer is None else hand.muscle_at(pointer)
        self._highlighted = (_MUSCLES_OF.get(muscle or self._over or "", _NONE) > 0) * 1.0
        lines = [] if stage.controls.layer is Layer.MUSCLE else hand.fibre_lines(self._highlighted)
        self._own["fibres"] = "".join("M" + " ".join(map(str, line.round().astype(int).ravel())) for line in lines)
        self._own["pointed"] = muscle and {
            "name": muscle,
            "title": f"{title_of(without_side(muscle))}, {muscle.rpartition('_')[2]}",
            "reading": self._viewer.readings((muscle,))[muscle],
        }

    def _state(self) -> dict[str, Any]:
        viewer, stage, tether = self._viewer, self._viewer.stage, self.hand.tether
        name = without_side((self._own.get("pointed") or {}).get("name") or self._over or "")
        wants_solver = (self.hand.grab and not stage.tissue.steps) or (viewer.scale and not stage.layers)
        return {
            "timeline": self._timeline and self._timeline.state(name if name in facs.RECIPES else None),
            "size": self.viewport.camera.size,
            "tether": None if tether is None else tether.round().tolist(),
            "starting": bool(wants_solver or (viewer.controls.layer is not Layer.SKIN and not stage.layers)),
            "still": self.viewport.refined and stage.tissue.still and viewer.controls.shown is viewer.controls.pose,
            "recording": self.saver.recording and int(self.saver.recording.seconds),
            "camera": bool(self._camera and self._camera.working),
            "has_picture": self._video[1] is not None,
        }
