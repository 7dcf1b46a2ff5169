"""The Viewer: the one face that all pages share, what it plays, and the commands that change those."""

import asyncio
from dataclasses import replace
from functools import cache
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from facesim import facs
from facesim.anatomy.face import Face
from facesim.errors import FacesimError
from facesim.track import Track
from facesim.viewer import inputs, sources
from facesim.viewer.controls import (
    ANGLES,
    GROUPS,
    POSE,
    PRESETS,
    SHOWS,
    WEAKNESSES,
    Colouring,
    Controls,
    Layer,
    Listing,
    levels_in,
    sides_of,
    title_of,
)
from facesim.viewer.measures import ACTIVATION, SCALES, Scale
from facesim.viewer.player import Player
from facesim.viewer.stage import Stage
from facesim.viewer.tissue import Grab, LiveTissue

_OPTIONS = {"layer": Layer, "colouring": Colouring, "listing": Listing}
_SWITCHES = ("linked", "half", "springs", "head_motion")
_PADS = (*facs.JAW, "gaze_yaw", "gaze_pitch")


def layout() -> dict[str, Any]:
    """All that the page needs to build its controls."""

    def row(name: str) -> dict[str, Any]:
        code = name if name in facs.ACTION_UNITS else facs.ORAL.get(name, "")
        return {"name": name, "code": code, "title": title_of(name), "sides": sides_of(name), "limit": ANGLES.get(name)}

    groups = {key: {region: [*map(row, names)] for region, names in group.items()} for key, group in GROUPS.items()}
    options = {name: list(kind) for name, kind in _OPTIONS.items()}
    return {"groups": groups, "options": options, "presets": {name: title_of(name) for name in PRESETS}}


@cache
def _sliders(listing: Listing) -> tuple[str, ...]:
    names = (one for names in GROUPS[listing].values() for name in names for one in (name, *sides_of(name)))
    return tuple(dict.fromkeys([*names, *_PADS]))


class Viewer:
    """`options` are those of `fit`, for what is opened from the page."""

    def __init__(self, tissue: LiveTissue, folder: Path, **options: Any) -> None:
        self.controls, self.folder, self._options = Controls(), folder, options
        self.stage = Stage(tissue, self.controls)
        self.player: Player | None = None
        self._source: sources.Source | None = None
        self.title, self.busy = "", ""
        self.saved: dict[str, Path] = {}
        self._opening = asyncio.Lock()

    def close(self) -> None:
        if self._source:
            self._source.close()
        self.stage.close()

    def show(self, opened: inputs.Opened) -> None:
        if self._source:
            self._source.close(0)
        self.player, self.title, self.controls.head_motion = None, "", True
        if isinstance(opened, sources.Source):
            self._source = opened.start(self._source)
            self.player, self.title = Player(opened, self.controls), opened.name
            self.controls.follow(np.zeros(len(POSE) - len(WEAKNESSES)))
        else:
            self.controls.take(opened)

    async def open(self, paths: list[Path]) -> None:
        """Files from the page: a head, and a clip, a photo, a pose, or a track with or without its clip."""
        head, what, video = inputs.sort_out(paths)
        async with self._opening:
            if head:
                try:
                    self.busy = f"Building the face of {head.name} ..."
                    self._change_face(await inputs.face_of(head))
                finally:
                    self.busy = ""
            if what:
                self.show(inputs.prepare(what, video, **self._options))
                self.title = self.title and what.name

    def _change_face(self, face: Face) -> None:
        tissue = LiveTissue(face)
        tissue.load_model()
        self.stage.close()
        self.stage = Stage(tissue, self.controls)

    def start_camera(self) -> sources.Source:
        self.show(source := sources.browser_camera(neutral=self._options.get("neutral")))
        return source

    def tick(self, grab: Grab | None, dt: float) -> None:
        if self.player:
            self.player.advance(dt)
        self.controls.unsure = self.player.unsure if self.player else ()
        self.controls.glide(dt)
        self.stage.simulate(grab, dt)

    def edit(self) -> Controls:
        """The controls, once the playback has paused to let the user take over."""
        if self.player:
            self.player.play(False)
        return self.controls

    def set(self, levels: dict[str, float], continued: bool) -> None:
        """A weakness changes the face and not the pose, so a track plays on."""
        (self.controls if set(levels) <= set(WEAKNESSES) else self.edit()).set(levels, continued)

    def choose(self, option: str, value: Any) -> None:
        setattr(self.controls, option, {**_OPTIONS, **dict.fromkeys(_SWITCHES, bool)}[option](value))

    def pin(self, name: str) -> None:
        pinned = self.controls.pinned
        self.controls.pinned = tuple(one for one in pinned if one != name) if name in pinned else (*pinned, name)

    @property
    def scale(self) -> Scale | None:
        return SCALES.get(self.controls.colouring, ACTIVATION if self.controls.layer is Layer.MUSCLE else None)

    def pose(self) -> Track:
        """A track of one row, which `render` and `view` read."""
        if all(level is None for level, *_ in self.readings(facs.ACTUATORS).values()):
            raise FacesimError("there is no face in this frame, so there is no pose to save")
        controls = replace(self.controls, shown=self.controls.pose)
        angles = dict(zip(ANGLES, np.concatenate([controls.angles, controls.gaze])[:, None], strict=True))
        return Track.from_activations(np.zeros(1), controls.levels[None], **angles)

    def readings(self, names: tuple[str, ...]) -> dict[str, tuple[float | None, float | None, str]]:
        """Each slider's level and standard deviation, where they are known, and whether it is `edited` or `unsure`."""
        levels = levels_in(self.controls.pose, names)
        sd, marks = np.full(len(names), np.nan), [""] * len(names)
        if (player := self.player) and (take := player.take):
            measured, sd, unsure = (values[0] for values in take.measures(names, [player.row]))
            edited = (np.abs(levels - levels_in(take.poses[player.row], names)) > SHOWS) & (not player.playing)
            own = np.array([name in WEAKNESSES for name in names])
            levels, sd = np.where(edited | own, levels, measured), np.where(edited, np.nan, sd)
            marks = np.where(edited & ~own, "edited", np.where(unsure, "unsure", "")).tolist()
        numbers = ([None if isnan(x) else x for x in (values.round(2) + 0).tolist()] for values in (levels, sd))
        return dict(zip(names, zip(*numbers, marks, strict=True), strict=True))

    def state(self) -> dict[str, Any]:
        """For every page."""
        controls, player, scale = self.controls, self.player, self.scale
        levels = controls.pose[: len(facs.CONTROLS)]
        return {name: getattr(controls, name) for name in (*_OPTIONS, *_SWITCHES, "pinned")} | {
            "title": self.title,
            "busy": self.busy,
            "problem": str(player.source.error or "").replace(player.source.name, self.title) if player else "",
            "player": player and player.state(),
            "readings": self.readings(_sliders(controls.listing)),
            "preset": next((name for name, preset in PRESETS.items() if np.array_equal(preset, levels)), None),
            "weak": bool(controls.strengths),
            "can_undo": bool(controls.past),
            "can_redo": bool(controls.future),
            "legend": scale and {"title": scale.title, "ramp": scale.ramp, "ticks": scale.ticks},
            "saved": list(self.saved),
        }
