"""Whether faces are found, and keep their numbers, in hard pictures that are made from the real ones.

python benchmarks/finding.py $FACESIM_DATA [turned crops numbers cuts tiles] [--every N]
"""

import argparse
import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise, product
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
from PIL import Image, ImageOps

import facesim
from facesim import facs
from facesim.vision.detection import find_faces
from facesim.vision.footage import open_footage, read_photo
from facesim.vision.landmarks import Box
from facesim.vision.tiles import Tile, tile_around

Clip = list[np.ndarray]


def seen(pictures: Clip, **options) -> pd.DataFrame:
    with suppress(facesim.FacesimError):
        return facesim.fit(pictures, **options).to_dataframe().query("status != 'lost'")
    return pd.DataFrame(columns=["frame", "face"])


def frames_of(path: Path, start: int, stop: int | None, step: int, width: int = 480) -> Clip:
    frames = islice(open_footage(path), start, stop, step)
    return [resized(frame.rgb, width / frame.size[0]) for frame in frames]


def resized(picture: np.ndarray, scale: float) -> np.ndarray:
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def compressed(picture: np.ndarray) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_COLOR)


def actors(data: Path, take: int = 0) -> list[Path]:
    return [sorted(actor.glob("*.mp4"))[take] for actor in sorted(data.glob("acted/actor*"))]


def turned(data: Path, every: int) -> None:
    photos = sorted(data.glob("turned/*60.jpg"))[::every]
    found = pd.concat([seen([read_photo(photo)]) for photo in photos])
    over = found[list(facs.UNIT_COLUMNS)] > 0.3
    print(f"{len(found)} of {len(photos)} found at a nominal 60 degrees; a unit over 0.3 in ", end="")
    print(f"{over.filter(regex='^AU..$').any(axis=1).sum()}, or {over.any(axis=1).sum()} counting each side")


def crops(data: Path, every: int) -> None:
    photos = [read_photo(path) for path in sorted([*data.glob("photos/*/*.jpg"), *data.glob("coded/s*.jpg")])[::3]]
    faces = [(photo, find_faces(photo)[0][:, :2]) for photo in photos[::every]]
    for margin, pixels, grey in ((1.2, 224, False), (1, 128, True), (0.85, 160, False), (1, 48, True)):
        found = 0
        for photo, points in faces:
            side, middle = int(margin * np.ptp(points, axis=0).max()), (points.min(axis=0) + points.max(axis=0)) / 2
            crop = resized(cv2.getRectSubPix(photo, (side, side), middle.tolist()), pixels / side)
            found += len(seen([cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) if grey else crop])) == 1
        print(f"{margin} faces high, {pixels} pixels, {'grey' if grey else 'colour'}: {found} of {len(faces)}")


def hard_clips(data: Path) -> Iterator[tuple[str, int, Clip]]:
    """Each with its kind and the number of people in it, at 10 frames a second."""
    for front in sorted(data.glob("turned/*+0+0.jpg")):
        angles = [*range(-60, 61, 30), *range(45, -46, -30)]
        names = [f"{front.name[:8]}???{15 * (k % 3 - 1):+}{angle:+}.jpg" for k, angle in enumerate(angles)]
        yield "turning by jerks", 1, [read_photo(next(front.parent.glob(name))) for name in names for _ in range(2)]
    small = []
    for path in actors(data, 5):
        clip = frames_of(path, 15, 105, 3)
        points = find_faces(clip[0])[0][:, :2]
        (x, y), (width, height) = points.mean(axis=0), np.ptp(points, axis=0)
        covered = [picture.copy() for picture in clip]
        for k, picture in enumerate(covered):
            rise = np.interp(k, [3, 7, 17, 21], [2.5, 0, 0, 2.5]) * height
            cv2.ellipse(picture, ((x, y + rise), (1.3 * width, 1.2 * height), 0), (170, 125, 100), -1)
        yield "a hand over the face for a second", 1, covered
        small.append([compressed(cv2.GaussianBlur(resized(one, 42 / width), (0, 0), 0.7)) for one in clip])
    for pair in pairwise(small):
        rows = min(len(clip[0]) for clip in pair)
        yield "two small, blurred faces", 2, [np.hstack([a[:rows], b[:rows]]) for a, b in zip(*pair, strict=False)]
    yield "two people walking, enlarged", 2, frames_of(data / "cases/walking.gif", 0, None, 1, 1100)
    for path in sorted(data.glob("postures/*.mp4"))[::2]:
        yield "moving about a room, enlarged", 1, frames_of(path, 0, 240, round(open_footage(path).fps / 10), 1100)


def numbers(data: Path, every: int) -> None:
    rows = []
    for kind, people, clip in islice(hard_clips(data), 0, None, every):
        if count := seen(clip, fps=10).face.nunique():
            live = facesim.Tracker()
            causal = len({face.number for k, picture in enumerate(clip) for face in live.push(picture, k / 10)})
            rows.append((kind, 1, people, count, count == people, causal, causal == people))
    columns = ["kind", "clips", "people", "numbers", "right", "numbers, live", "right, live"]
    print(pd.DataFrame(rows, columns=columns).groupby("kind", sort=False).sum().to_string())


def cuts(data: Path, every: int) -> None:
    """From one person to another in the same place and light, and back."""
    groups = {
        "acted": [frames_of(path, 20, 50, 3) for path in actors(data)],
        "turned": [[read_photo(path)] * 10 for path in sorted(data.glob("turned/*+0+0.jpg"))],
        "photos": [[read_photo(path)] * 10 for path in sorted(data.glob("photos/neutral/*.jpg"))[:11]],
    }
    for name, clips in groups.items():
        pairs = list(pairwise(clips))[::every]
        tracks = [seen([*one[:5], *other[:5], *one[5:]], fps=10) for one, other in pairs]
        print(f"{name}: {sum(t.face.tolist() == [0] * 5 + [1] * 5 + [0] * 5 for t in tracks)} of {len(pairs)} right")


def call(pictures: Clip, across: int, gap: int, size: tuple[int, int], backdrop: int) -> tuple[np.ndarray, list[Tile]]:
    """A grid of tiles in a 16:9 picture after H.264, with a name on each, and where they are."""
    width, height = size
    step = (width - gap) // across
    tall = min((step - gap) * 9 // 16, (height - gap) // (down := -(-len(pictures) // across)) - gap)
    canvas, tiles = np.full((height, width, 3), backdrop, np.uint8), []
    for k, picture in enumerate(pictures):
        in_row = min(across, len(pictures) - k // across * across)
        left = (width - in_row * step + gap) // 2 + k % across * step
        top = (height - down * (tall + gap) + gap) // 2 + k // across * (tall + gap)
        part = canvas[top : top + tall, left : left + step - gap]
        part[:] = ImageOps.fit(Image.fromarray(picture), part.shape[1::-1])
        part[-tall // 12 :, : step // 6] //= 3
        tiles.append(Tile(left, top, step - gap, tall))
    with av.open(file := io.BytesIO(), "w", format="h264") as video:
        stream = video.add_stream("libx264", 25, {"crf": "26"}, width=width, height=height)
        video.mux([*stream.encode(av.VideoFrame.from_ndarray(canvas)), *stream.encode(None)])
    with av.open(io.BytesIO(file.getvalue())) as video:
        return next(video.decode()).to_ndarray(format="rgb24"), tiles


def tiles(data: Path, every: int) -> None:
    """Yaw in a call's tiles beside yaw in each tile by itself; and ordinary pictures that are taken for tiles."""
    clips = [*actors(data), data / "clips/webcam.mp4", data / "clips/eat.mkv", data / "coded/clip6.mp4"]
    people, errors = [frames_of(path, 30, 31, 1, 640)[0] for path in clips], []
    layouts = product(((2, 2), (3, 2), (4, 2), (6, 3)), ((0, 0), (8, 32), (5, 240)), ((1280, 720), (960, 540)))
    for k, ((count, across), (gap, backdrop), size) in list(enumerate(layouts))[::every]:
        picture, places = call([people[(3 * k + n) % len(people)] for n in range(count)], across, gap, size, backdrop)
        for face in facesim.Tracker().push(picture):
            x, y = face.landmarks()[1]
            left, top, width, height = next(t for t in places if x < t.left + t.width and y < t.top + t.height)
            for alone in facesim.Tracker().push(picture[top : top + height, left : left + width]):
                errors.append(abs(face.angles - alone.angles)[:2].max())
    print(f"{np.less(errors, 2).sum()} of {len(errors)} faces in calls are within 2 degrees; worst {max(errors):.0f}")
    patterns = "acted/*/*1.mp4", "postures/*.mp4", "coded/*.*[4g]", "turned/*0+30.jpg", "speech/*.mpg", "clips/*.m??"
    paths = [path for pattern in patterns for path in sorted(data.glob(pattern))][::every]
    frames = [(path, frame) for path in paths for frame in islice(open_footage(path), 0, 41, 20)]
    found = [(path.name, tile_around(frame, Box.around(one))) for path, frame in frames for one in find_faces(frame)]
    print(f"{len(found)} other faces; in a tile: {[one for one in found if one[1]]}")


def main() -> None:
    parts = {part.__name__: part for part in (turned, crops, numbers, cuts, tiles)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--every", type=int, default=1, help="use only every Nth clip or photo")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.parts:
        print(f"\n== {name}")
        parts[name](arguments.data, arguments.every)


if __name__ == "__main__":
    main()
