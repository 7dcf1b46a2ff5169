"""Backgrounds, masks, framing, posture and numbered frames."""

import numpy as np
import pytest
from PIL import Image

import facesim
from facesim import FacesimError
from facesim.rendering.look import BACKGROUND, Look
from facesim.rendering.numbered import write_frames
from facesim.rendering.output import frames
from facesim.rendering.posture import Posture
from facesim.rendering.studio import Studio
from facesim.rotations import head_rotation


@pytest.fixture(scope="module")
def draw(face):
    motion = facesim.simulate(["neutral"], face)
    with Studio() as studio:
        yield lambda **options: next(frames(motion, Look((120, 160), **options), studio=studio)).astype(float)


def test_a_cut_out_laid_on_the_backdrop_is_the_plain_picture(draw):
    plain, cut = draw(), draw(background="transparent")
    cover = cut[..., 3:] / 255
    assert cover[0, 0] == 0 and cover[60:100, 40:80].min() == 1 and ((cover > 0) & (cover < 1)).sum() > 50
    assert np.abs(cut[..., :3] * cover + (1 - cover) * BACKGROUND - plain).max() <= 2
    assert np.array_equal(draw(), plain)


def test_a_grey_oval_has_the_luminance_that_is_asked_for(draw):
    whole, oval = (
        draw(background="transparent"),
        draw(background="transparent", oval=True, grey=True, luminance=(90, 40)),
    )
    face = oval[oval[..., 3] > 127]
    assert 0.3 < len(face) / (whole[..., 3] > 127).sum() < 0.6 and not np.ptp(face[:, :3], axis=1).any()
    assert (face[:, 0].mean(), face[:, 0].std()) == pytest.approx((90, 40), abs=0.3)
    assert draw(background="10, 20, 30")[0, 0].tolist() == [10, 20, 30]


def test_a_closer_framing_without_hair_shows_a_larger_face_and_a_bare_scalp(draw):
    hairy, bald = draw(background="transparent"), draw(background="transparent", hair=False, framing=1.1)
    assert hairy[25:33, 50:70, 0].mean() < 130 < bald[25:33, 50:70, 0].mean()
    assert (bald[100, :, 3] > 127).sum() > 1.06 * (hairy[100, :, 3] > 127).sum()


def test_the_eyes_stay_on_the_camera_as_the_head_turns(face):
    track = Posture(pitch=15, roll=10, gaze="camera").applied_to(facesim.simulate("smile", face, 1).track, 25)
    eye = head_rotation(25, 0) @ head_rotation(*track.head_angles[0]) @ head_rotation(*track.gaze[0])
    assert track.head_angles[0].tolist() == [0, 15, 10] and eye[:, 2] == pytest.approx([0, 0, 1])


def test_numbered_frames_appear_together_and_replace_only_their_own_kind(tmp_path):
    def images(count, fail=False):
        yield from np.zeros((count, 4, 4, 3), np.uint8)
        if fail:
            raise KeyboardInterrupt

    def names():
        return sorted(path.name for path in tmp_path.iterdir() if path.name != ".facesim-journal")

    (tmp_path / ".frames.99999999-killed.partial").mkdir()
    with pytest.raises(KeyboardInterrupt):
        write_frames(tmp_path / "f%02d.png", images(2, fail=True), 3)
    assert names() == []
    write_frames(tmp_path / "f%02d.png", images(4), 4)
    Image.new("RGB", (2, 2)).save(tmp_path / "f03.png")
    write_frames(tmp_path / "f%02d.png", images(2), 2)
    assert names() == ["f00.png", "f01.png", "f03.png"]
    with pytest.raises(FacesimError, match="f03.png: it was edited"):
        write_frames(tmp_path / "f%02d.png", images(4), 4)
