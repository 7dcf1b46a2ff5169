"""What tests/fixtures holds. `python tests/kept_files.py` saves this release's files beside those of earlier ones."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import facesim
from facesim.anatomy.head import Head, Part
from facesim.expressions import as_track

FIXTURES = Path(__file__).parent / "fixtures"


def egg():
    """A life-size egg of 35 vertices, with every kind of array that a `.face` file can hold."""

    def surface(across, up):
        points = np.stack([np.sin(across) * np.cos(up), np.sin(up), np.cos(across) * np.cos(up)], axis=-1)
        return points * [0.075, 0.115, 0.09] - [0, 0.02, 0.06]

    vertices = surface(*np.meshgrid(np.linspace(-1.5, 1.5, 7), np.linspace(-1.2, 1.2, 5))).reshape(-1, 3)
    corners = np.arange(35).reshape(5, 7)[:-1, :-1].reshape(-1, 1)
    triangles = (corners + [0, 1, 8, 0, 8, 7]).reshape(-1, 3)
    across, up = np.arange(478) % 22 / 10.5 - 1, np.arange(478) // 22 / 10.5 - 1
    across[[33, 263, 14]], up[[33, 263, 14]] = (-0.67, 0.67, 0), (0.17, 0.17, -0.4)  # the eyes' corners, and a lip
    appearance = {
        "uv": 0.5 + 3 * vertices[triangles, :2],
        "material": np.zeros(len(triangles), int),
        "texture_0": np.arange(48, dtype=np.uint8).reshape(4, 4, 3),
        "colours": np.full((35, 3), 200, np.uint8),
        "finishes": np.array(["skin"]),
        "wrinkles_at_rest": np.array([0.5]),
    }
    eyes = np.array([[0.0315, 0, 0], [-0.0315, 0, 0]]), np.full(2, 0.012)
    in_centimetres, with_a_seam = np.diag([100.0, 100, 100, 1]), np.arange(36) % 35
    parts = np.full(35, Part.SKIN)
    head = Head(vertices, triangles, parts, surface(across, up), *eyes, in_centimetres, appearance, with_a_seam)
    return facesim.Face(head).stiffened(1.5).weakened({"zygomaticus_major_left": 0.25})


def train_on_smirks(path):
    with TemporaryDirectory() as folder:
        rows = ["file,label,subject"]
        for level in (0.6, 0.7, 0.8):
            for side in ("left", "right"):
                as_track(f"AU12_{side}={level}").save(Path(folder, f"{side}{level}.csv"))
                rows.append(f"{side}{level}.csv,{side} smirk,{level}")
        Path(folder, "labels.csv").write_text("\n".join(rows))
        facesim.train(Path(folder, "labels.csv"), path)


if __name__ == "__main__":
    release = facesim.__version__.rpartition(".")[0]
    egg().save(FIXTURES / f"egg-{release}.face")
    train_on_smirks(FIXTURES / f"smirks-{release}.model")
