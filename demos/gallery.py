"""The pictures in the docs: contact sheets of the expressions, action units and people, and the animation.

python demos/gallery.py [docs/images] [--only expressions action-units people animation]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import facesim
from facesim import facs
from facesim.expressions import EXPRESSIONS, levels_of, time_course
from facesim.rendering.scene import Scene
from facesim.rendering.video import open_video

PEOPLE = [
    (8, 0, 0.45),
    (16, 1, 0.8),
    (24, 0, 1),
    (30, 1, 0.1),
    (38, 0, 0.05),
    (50, 1, 0.55),
    (66, 0, 0.7),
    (82, 1, 0.2),
]
"""Age, sex and skin tone."""


def close_up(scene: Scene, vertices: np.ndarray, yaw: float) -> np.ndarray:
    """From the hairline to the chin."""
    scene.show(vertices, (yaw, 0, 0))
    scene.reset_camera()
    scene.plotter.camera.focal_point = scene.posed(np.array([[0, -0.036, -0.022]]), (yaw, 0, 0))[0]
    scene.plotter.camera.zoom(1.33)
    return scene.image()


def captioned(image: np.ndarray, caption: str) -> np.ndarray:
    strip = Image.new("RGB", (image.shape[1], 26), "white")
    ImageDraw.Draw(strip).text((strip.width / 2, 12), caption, "black", ImageFont.load_default(16), anchor="mm")
    return np.vstack([image, strip])


def save_sheet(path: Path, tiles: Sequence[np.ndarray], columns: int) -> None:
    tiles = [*tiles, *[np.full_like(tiles[0], 255)] * (-len(tiles) % columns)]
    rows = [np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)]
    Image.fromarray(np.vstack(rows)).save(path, quality=88, optimize=True)


def both_views(captions: dict[str, str], size: tuple[int, int]) -> list[np.ndarray]:
    """Each expression at its apex, from the front and at 45 degrees."""
    motion = facesim.simulate(list(captions))
    with Scene(motion.face.head, size, oversampling=2) as scene:
        pairs = (np.hstack([close_up(scene, pose.vertices, yaw) for yaw in (0, 45)]) for pose in motion.poses())
        return [captioned(pair, caption) for pair, caption in zip(pairs, captions.values(), strict=True)]


def expressions(folder: Path) -> None:
    save_sheet(folder / "expressions.jpg", both_views({name: name for name in EXPRESSIONS}, (250, 330)), 4)


def action_units(folder: Path) -> None:
    captions = {unit: f"{unit} {name}" for unit, (name, _) in facs.ACTION_UNITS.items()}
    captions = {{"AU26": "AU26B", "AU46": "AU46_left"}.get(unit, unit): caption for unit, caption in captions.items()}
    save_sheet(folder / "action-units.jpg", both_views(captions, (200, 264)), 5)


def people(folder: Path) -> None:
    tiles = []
    for identity, (age, sex, tone) in enumerate(PEOPLE, 1):
        face = facesim.load_face(age=age, sex=sex, skin_tone=tone, identity=identity)
        with Scene(face.head, (240, 320), oversampling=2) as scene:
            rest = scene.image()
            scene.show(facesim.simulate(["smile"], face).vertices[0])
            tiles.append(captioned(np.vstack([rest, scene.image()]), f"{age} years, skin tone {tone}"))
    save_sheet(folder / "people.jpg", tiles, len(tiles))


def animation(folder: Path, fps: float = 16) -> None:
    """Three people go through three expressions each, never the same one at once."""
    cast = {(24, 0, 0.75, 3): "surprise smile sadness", (25, 0.5, 0.3, 0): "smile anger surprise"}
    cast[58, 1, 0.35, 6] = "disgust fear smile"
    course = time_course(0.2 + np.arange(round(1.75 * fps)) / fps)
    panels = []
    for (age, sex, tone, identity), names in cast.items():
        activations = np.concatenate([np.outer(course, levels_of(name)) for name in names.split()])
        track = facesim.Track.from_activations(np.arange(len(activations)) / fps, activations)
        face = facesim.load_face(age=age, sex=sex, skin_tone=tone, identity=identity)
        with Scene(face.head, (216, 290), oversampling=2) as scene:
            scene.plotter.camera.zoom(1.1)
            panels.append([])
            for pose in facesim.simulate(track, face).poses():
                scene.show(pose.vertices)
                panels[-1].append(scene.image())
    with open_video(folder / "animation.gif", fps) as write:
        for row in zip(*panels, strict=True):
            write(np.hstack(row))


def main() -> None:
    makers = {"expressions": expressions, "action-units": action_units, "people": people, "animation": animation}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("docs/images"))
    parser.add_argument("--only", nargs="+", choices=makers, default=list(makers))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        makers[name](options.folder)


if __name__ == "__main__":
    main()
