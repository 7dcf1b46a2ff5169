import json

import cv2
import numpy as np
import pytest

import facesim
from facesim.person_analysis.gait import Signature, find_walks
from facesim.rendering.video import open_video
from facesim.vision.footage import footage_of, open_footage

HEIGHT = 90
STRIDER, SHUFFLER = {"step": 0.48, "girth": 9}, {"step": 0.34, "girth": 15}


def backdrop(seed, width=200):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(120, width)), (0, 0), 2)
    return (150 + 12 * noise / noise.std()).astype(np.uint8)


def crossing(step, girth, speed=3.0, shade=40, seed=0, leftward=False):
    """A figure whose legs swing once for every two steps [heights] that it travels."""
    images = []
    for x in np.arange(-30, 230, speed):
        image, swing = backdrop(seed), step and 0.45 * step * HEIGHT * np.sin(np.pi * x / (step * HEIGHT))
        for start, end, width in [((x, 20), (x, 22), 11), ((x, 34), (x, 58), girth)] + [
            ((x, 60), (x + side * swing, 101), 7) for side in (-1, 1)
        ]:
            cv2.line(
                image, *(np.round(np.multiply(p, 8)).astype(int) for p in (start, end)), shade, width, cv2.LINE_AA, 3
            )
        images.append(np.dstack([image[:, ::-1] if leftward else image] * 3))
    return images


def saved(path, images):
    with open_video(path, 25) as write:
        for image in images:
            write(image)
    return path


def test_each_pass_is_found_with_its_step_and_stick_figure():
    walks = find_walks(footage_of(crossing(**STRIDER) + crossing(**SHUFFLER, speed=2, leftward=True), 25))
    assert [walk.step for walk in walks] == pytest.approx([0.48, 0.34], abs=0.025)
    x = -30 + 3 * 25 * walks[0].crossing.times
    apart = 0.9 * 0.48 * HEIGHT * np.abs(np.sin(np.pi * x / (0.48 * HEIGHT)))
    figure = walks[0].stick_figure()
    assert np.abs(figure[:, 4, 0] - x).max() < 2
    assert np.corrcoef(figure[:, -1, 0] - figure[:, 0, 0], apart)[0, 1] > 0.9


@pytest.mark.parametrize("method", ["outline", "contours"])
def test_speed_direction_clothes_and_backdrop_do_not_give_the_answer(method):
    def signatures(images):
        return [Signature.of(walk) for walk in find_walks(footage_of(images, 25))]

    decoy = {"speed": 4.5, "shade": 245, "seed": 1, "leftward": True}
    gallery = {"strider": signatures(crossing(**STRIDER)), "shuffler": signatures(crossing(**SHUFFLER, **decoy))}
    assert facesim.gait(footage_of(crossing(**STRIDER, **decoy), 25), gallery, method).label == "strider"


@pytest.mark.parametrize("spoilt", ["dim", "pale trousers"])
def test_a_faint_walker_is_found_whole(spoilt):
    images, ground = np.array(crossing(**STRIDER))[..., 0], backdrop(0)
    legs = np.where(np.arange(120) > 62, 0.12, 1)[:, None]
    images = 0.1 * images if spoilt == "dim" else ground + legs * (images - ground.astype(float))
    (walk,) = find_walks(footage_of(images.round().astype(np.uint8), 25))
    assert walk.step == pytest.approx(0.48, abs=0.03)


def test_the_command_matches_a_gallery_and_draws(tmp_path, cli):
    saved(tmp_path / "a.mp4", crossing(**STRIDER))
    saved(tmp_path / "b.mp4", crossing(**SHUFFLER))
    (tmp_path / "labels.csv").write_text("file,label\na.mp4,a\nb.mp4,b\n")
    probe = saved(tmp_path / "probe.mp4", crossing(**SHUFFLER, speed=4, seed=2))
    result = cli("gait", probe, "--gallery", tmp_path / "labels.csv", "--json", "--overlay", tmp_path / "check.mp4")
    assert [row["label"] for row in json.loads(result.stdout)] == ["b"]
    middle = list(open_footage(tmp_path / "check.mp4"))[32].rgb.astype(int)
    assert (middle[200:, :, 1] - middle[200:, :, 0] > 80).sum() > 200
    with pytest.raises(facesim.FacesimError, match="would replace an input"):
        facesim.gait(probe, tmp_path / "labels.csv", overlay=tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        ([np.dstack([backdrop(0)] * 3)] * 40, "no walker"),
        ([np.dstack([backdrop(0)] * 3)], "no walker"),
        (crossing(0, 12), "no walker"),
        ([np.dstack([backdrop(0, 300)[:, k : k + 200]] * 3) for k in range(50)], "camera moves"),
    ],
    ids=["empty", "one frame", "gliding", "pan"],
)
def test_what_shows_no_gait_is_refused(images, cause):
    with pytest.raises(facesim.FacesimError, match=cause):
        find_walks(footage_of(images, 25))


def test_real_walkers_are_named_from_other_passes(data):
    clips = {k: list(open_footage(data / "walkers" / f"person0{k}_d1.mp4")) for k in (1, 2, 6, 9)}
    walks = {k: find_walks(footage_of([f.rgb for f in frames[: len(frames) // 2]], 25)) for k, frames in clips.items()}
    gallery = {k: list(map(Signature.of, own)) for k, own in walks.items()}
    for k, frames in clips.items():
        assert facesim.gait(footage_of([f.rgb for f in frames[len(frames) // 2 :]], 25), gallery).label == k
