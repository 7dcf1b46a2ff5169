"""Write Wavefront OBJ. Textures go in a folder beside it."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import numpy as np

from facesim.files import whole_file
from facesim.formats.surface import Mesh, fans
from facesim.journal import Chosen


def write_obj(mesh: Mesh, path: Path) -> None:
    """`smile.obj` gets `smile_textures/` if the mesh has textures. No file appears until all are written."""
    with ExitStack() as outputs:
        partial = outputs.enter_context(whole_file(path))
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            if "material" in mesh.appearance:
                folder = re.sub(r"[\s#]", "_", path.stem) + "_textures"  # OBJ cannot quote a name
                _write_materials(mesh, path.parent / folder, outputs)
                file.write(f"mtllib {folder}/materials.mtl\n")
            colours = [mesh.appearance["colours"] / 255] if "colours" in mesh.appearance else []
            _write_rows(
                file, "v %.8g %.8g %.8g" + " %.4f %.4f %.4f" * len(colours), np.hstack([mesh.vertices, *colours])
            )
            _write_polygons(file, mesh)


def _write_rows(file: TextIO, line: str, rows: np.ndarray) -> None:
    file.write((line + "\n") * len(rows) % tuple(rows.ravel().tolist()))


def _write_polygons(file: TextIO, mesh: Mesh) -> None:
    sizes = np.full(len(mesh.triangles), 3) if mesh.polygon_sizes is None else mesh.polygon_sizes
    indices = [mesh.triangles]
    if "uv" in mesh.appearance:
        uv, uv_of = np.unique(mesh.appearance["uv"].reshape(-1, 2), axis=0, return_inverse=True)
        _write_rows(file, "vt %.7g %.7g", uv * (1, -1) + (0, 1))
        indices.append(uv_of.reshape(-1, 3))
    corners = np.zeros((sizes.sum(), len(indices)), int)
    corners[fans(sizes)] = np.stack(indices, axis=-1) + 1

    corner = " %d/%d" if len(indices) == 2 else " %d"
    lines = ["f" + corner * size + "\n" for size in sizes.tolist()]
    if "material" in mesh.appearance:
        material = mesh.appearance["material"][np.cumsum(sizes - 2) - 1].astype(int)
        for first in np.flatnonzero(np.diff(material, prepend=-1)):
            lines[first] = f"usemtl material_{material[first]}\n{lines[first]}"
    file.write("".join(lines) % tuple(corners.ravel().tolist()))


def _write_materials(mesh: Mesh, folder: Path, outputs: ExitStack) -> None:
    from PIL import Image

    text = ""
    for number in np.unique(mesh.appearance["material"]):
        texture, name = mesh.appearance[f"texture_{number}"], f"texture_{number}.png"
        Image.fromarray(texture).save(outputs.enter_context(whole_file(Chosen(folder / name))), "png", compress_level=1)
        text += f"newmtl material_{number}\nKd 1 1 1\nmap_Kd {name}\n" + f"map_d {name}\n" * (texture.shape[2] == 4)
    outputs.enter_context(whole_file(Chosen(folder / "materials.mtl"))).write_text(text, encoding="utf-8")
