"""The appearance reader, and the examples that teach it."""

import numpy as np
import pytest
from short_clips import drawn, smile_frames

from facesim import facs
from facesim.tracking.detection import detect
from facesim.tracking.reader import network
from facesim.tracking.reader.features import layout
from facesim.tracking.template import AREAS
from facesim.vision.detection import find_faces
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box
from teaching import examples, poses

SIDED = len(facs.SIDED_UNITS)


def reading(image):
    return detect(Frame.from_rgb(np.ascontiguousarray(image)), Box.around(find_faces(image)[0]), 0).reading


def test_the_weights_are_small_and_fit_the_features():
    assert network.WEIGHTS.stat().st_size < 3e6 and network.weights()["mean"].shape == layout()[0].shape


def test_a_mirror_swaps_the_sides():
    [image] = drawn([{"AU12_left": 0.8, "AU02_right": 0.9}])
    direct, mirrored = reading(image).levels, reading(image[:, ::-1]).levels
    assert direct[:SIDED] == pytest.approx(mirrored[SIDED : 2 * SIDED], abs=0.08)
    levels = dict(zip(network.CHANNELS, direct, strict=True))
    assert levels["AU12_left"] > levels["AU12_right"] + 0.3 and levels["AU02_right"] > levels["AU02_left"] + 0.3


def test_it_says_what_is_covered():
    rest, (wide,) = smile_frames()[0].copy(), drawn([{"AU26": 0.8, "AU09": 0.8}])
    assert not reading(rest).hidden.any() and not reading(wide).hidden.any()
    rest[190:270, 100:220] = 20
    hidden = dict(zip(AREAS, reading(rest).hidden.all(axis=0), strict=True))
    assert hidden["mouth"] and not hidden["eye"]


def test_examples_carry_their_labels():
    units = np.zeros((1, 2, len(poses.UNITS), 2))
    units[0, 1, poses.UNITS.index("AU12")] = 0.8, 0.7
    renders = {"images": np.array([smile_frames()[::7]]), "units": units, "gap": np.array([[0, 0.004]])}
    found = examples.of_renders(0, renders)
    last = {unit: tuple(levels) for unit, levels in zip(network.UNITS, found.units[-1].T, strict=True) if levels.any()}
    assert last == {"AU12": (0.8, 0.7), "AU25": (0.5, 0.5)} and not found.units[0].any()
    assert np.isfinite(found.features).all() and found.features.shape[1:] == (2, len(layout()[0]))


def test_poses_show_every_unit_and_one_side_alone():
    random = np.random.default_rng(0)
    units = np.array([poses.random_units(random) for _ in range(3000)])
    left, right = np.moveaxis(units[:, :SIDED], -1, 0)
    assert (units.max(axis=(0, 2)) > 0.7).all() and ((left > 0.3) & (right == 0)).any(axis=0).all()
