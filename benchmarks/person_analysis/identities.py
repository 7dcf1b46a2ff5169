"""Identity on `photos/`: smiling probes, a neutral gallery. A stranger is a probe whose own photo is taken out."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from facesim.formats.labels import read_labels
from facesim.person_analysis.identify.likeness import (
    Likeness,
    build_of,
    expression_in,
    likeness_of,
    shape_distances,
    similarities,
    texture_through,
)
from facesim.tracking.alignment import align
from facesim.tracking.template import LANDMARKS, template
from facesim.vision.detection import find_faces
from facesim.vision.footage import open_footage, read_photo
from facesim.vision.frame import Frame


def by_model(frame, landmarks, undo):
    """With the texture taken through the bundled head alone: at rest, or moved by the fitted muscles."""
    shape, rotation = align(landmarks).shape, align(landmarks).rotation
    moved = expression_in(frame, landmarks) * undo
    posed = ((template().points[LANDMARKS] + moved) @ rotation.T)[:, :2] @ [1, -1j]
    placed = np.polyval(np.polyfit(posed, landmarks[:, :2] @ [1, 1j], 1), posed)
    return Likeness(build_of(shape - moved, undo), texture_through(frame, np.column_stack([placed.real, placed.imag])))


WAYS = {
    "expression left in": lambda *face: by_model(*face, undo=False),
    "undone by the muscles": lambda *face: by_model(*face, undo=True),
    "and the texture by the landmarks (shipped)": likeness_of,
}


def roughened(rgb, random):
    """Cropped, tilted by up to 25 degrees, scaled by 0.55 to 1.1, exposed by 0.45 to 1.4, and saved as a JPEG."""
    move = cv2.getRotationMatrix2D((337, 337), random.uniform(-25, 25), random.uniform(0.55, 1.1))
    move[:, 2] += random.uniform(-40, 40, 2) - [100, 90]
    image = cv2.warpAffine(rgb, move, (470, 500), borderMode=cv2.BORDER_REPLICATE) / 255
    image = np.clip(255 * image ** random.uniform(0.7, 1.4) * random.uniform(0.45, 1.4), 0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR)


def faces(images):
    return [(frame, find_faces(frame)[0]) for frame in map(Frame.from_rgb, images)]


def own_and_other(scores, owners):
    """Each probe's score with its own person, and its best with anyone else."""
    is_own = np.arange(scores.shape[1]) == owners[:, None]
    return scores[is_own], np.where(is_own, -np.inf, scores).max(1)


def threshold(scores):
    """Midway between the worst twentieth of true matches and the best twentieth of strangers."""
    own, other = own_and_other(scores, np.arange(len(scores)))
    return round(float(np.percentile(own, 5) + np.percentile(other, 95)) / 2, 3)


def verdict(scores, owners, least):
    own, other = own_and_other(scores, owners)
    return f"{np.mean((own > other) & (own >= least)):.1%} right, {np.mean(other < least):.1%} of strangers rejected"


def run(data: Path) -> dict:
    neutral, smiling = (
        [*map(read_photo, sorted(data.glob(f"photos/{kind}/*.jpg")))] for kind in ("neutral", "smiling")
    )
    random, people = np.random.default_rng(0), np.arange(len(neutral))
    known, probes = (
        faces(neutral),
        {"as taken": faces(smiling), "rough": faces(roughened(rgb, random) for rgb in smiling)},
    )
    for way, likeness in WAYS.items():
        gallery = [likeness(*face) for face in known]
        seen = {kind: [likeness(*face) for face in found] for kind, found in probes.items()}
        scores = {kind: np.array([similarities(one, gallery) for one in seen[kind]]) for kind in seen}
        by_shape = np.mean([shape_distances(one, gallery).argmin() for one in seen["as taken"]] == people)
        # Each half of the people is judged by a threshold from the other half.
        least = np.array([threshold(scores["rough"][half::2, half::2]) for half in (1, 0)])[people % 2]
        print(f"  {way}: shape alone {by_shape:.0%} right")
        for kind in scores:
            print(f"    {kind}: {verdict(scores[kind], people, least)}")

    shipped, rows = threshold(scores["rough"]), read_labels(data / "acted" / "labels.csv")
    actors = sorted({row.subject for row in rows})
    stills = {(row.subject, row.label): row.file for row in rows}
    taken = faces(next(islice(open_footage(clip), 30, None)).rgb for clip in stills.values())
    seen = {key: likeness_of(*face) for key, face in zip(stills, taken, strict=True)}
    gallery = [seen.pop((actor, "neutral")) for actor in actors]
    scores = np.array([similarities(one, gallery) for one in seen.values()])
    owners = np.array([actors.index(actor) for actor, _ in seen])
    print(f"  {len(seen)} video frames of {len(actors)} actors who speak: {verdict(scores, owners, shipped)}")
    return {"identity": {"least": shipped}}
