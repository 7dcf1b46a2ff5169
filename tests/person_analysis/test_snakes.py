import numpy as np
import pytest

import facesim
from facesim.facs import RECIPES
from facesim.vision.snake import elastic, parametric, settle


def ravine(floor):
    return -np.exp(-0.5 * ((np.arange(40) - floor[:, None]) / 3) ** 2)


def test_a_snake_finds_a_ravine_and_bridges_a_gap_in_it():
    floor = 20 + 3 * np.sin(np.linspace(0, np.pi, 21))
    potential = ravine(floor)
    potential[9:12] = 0
    assert settle(potential, np.full(21, 18.0), elastic(21, 0.1, 0.1), steps=200) == pytest.approx(floor, abs=0.5)


def test_a_parametric_curve_stays_a_parabola_on_a_ragged_ravine():
    floor = 18 + 4 * np.linspace(-1, 1, 15) ** 2
    found = settle(ravine(floor + (-1) ** np.arange(15)), np.full(15, 20.0), parametric(15, 2), steps=60)
    assert np.diff(found, 3) == pytest.approx(0, abs=1e-9)
    assert found == pytest.approx(floor, abs=0.5)


def test_snakes_follow_one_brow_of_a_render(face, tmp_path):
    rise = np.clip(np.arange(24) / 10 - 1, 0, 0.8)
    track = facesim.Track.from_activations(np.arange(24) / 30, np.outer(rise, RECIPES["AU02_left"]))
    facesim.render(facesim.simulate(track, face, static=True), tmp_path / "brow.mp4")
    found = facesim.fit(tmp_path / "brow.mp4", measure="snakes", neutral="0:0.3")
    assert np.corrcoef(found["AU02_left"], rise)[0, 1] > 0.9
    assert found["AU02_left"][-1] > 0.3 > 2 * found["AU02_right"][-1]


def test_snakes_see_a_real_smile(data):
    smile = facesim.fit(data / "clips" / "smile.mp4", measure="snakes")["AU12"]
    assert smile[:3].mean() < 0.15 and smile.max() > 0.4
