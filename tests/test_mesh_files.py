import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from facesim.errors import FacesimError, FacesimWarning
from facesim.formats.meshes import read_mesh
from facesim.formats.obj_writing import write_obj

# A square and a triangle, with a first vertex that nothing uses and a last that repeats another.
POINTS = np.array([[9, 9, 9], [0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 2, 0], [0, 1, 0]])
POLYGONS = [(1, 2, 3, 4), (6, 3, 5)]
TRIANGLES = [[1, 2, 3], [1, 3, 4], [6, 3, 5]]
VERTEX_LINES = "".join(f"v {x} {y} {z}\n" for x, y, z in POINTS)
PICTURE = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)


@pytest.mark.parametrize(
    "text",
    [
        VERTEX_LINES + "f 2 3 4 5\nf 7 4 6",
        VERTEX_LINES + "vn 0 0 1\ng lip\nf 2//1 3//1 4//1 5//1\nf 7 4 6 # a remark\n",
        VERTEX_LINES + "f -6 -5 -4 -3\nf -1 -4 -2\n",
        "\ufeff" + (VERTEX_LINES + "f 2 3 \\\n 4 5\n  f\t7  4 6\n").replace("\n", "\r\n"),
        VERTEX_LINES.replace(".", ",") + "f 2 3 4 5\nl 1 2\nf 7 4 6\n",
    ],
    ids=["plain", "normals", "backward", "windows", "decimal comma"],
)
def test_obj_keeps_count_and_order(tmp_path, text):
    (path := tmp_path / "head.OBJ").write_bytes(text.encode())
    mesh = read_mesh(path)
    assert np.array_equal(mesh.vertices, POINTS)
    assert (mesh.triangles.tolist(), mesh.polygon_sizes.tolist(), mesh.appearance) == (TRIANGLES, [4, 3], {})


def textured_obj(folder):
    Image.fromarray(PICTURE).save(folder / "my skin.png")
    library = "newmtl skin\nmap_Kd -s 1 1 1 C:\\Users\\me\\my skin.png\nnewmtl lip\nKd 1 0 0\n"
    (folder / "my head.mtl").write_text(library)
    faces = "vt 0 0\nvt 1 0.25\nusemtl skin\nf 2/1 3/2 4/1 5/2\nusemtl lip\nf 7/2 4/2 6/1\n"
    (folder / "head.obj").write_text("mtllib my head.mtl\n" + VERTEX_LINES + faces)
    return folder / "head.obj"


def test_obj_textures_are_read_and_written_back(tmp_path):
    first = read_mesh(textured_obj(tmp_path))
    write_obj(first, tmp_path / "big smile.obj")
    for mesh in (first, read_mesh(tmp_path / "big smile.obj")):
        skin, _, lip = (mesh.appearance[f"texture_{number}"] for number in mesh.appearance["material"])
        assert np.array_equal(skin, PICTURE) and lip.tolist() == [[[255, 0, 0]]]
        assert mesh.appearance["uv"][0].tolist() == [[0, 1], [1, 0.75], [0, 1]]
        assert np.array_equal(mesh.vertices, POINTS)
        assert (mesh.triangles.tolist(), mesh.polygon_sizes.tolist()) == (TRIANGLES, [4, 3])


def test_a_missing_texture_is_named(tmp_path):
    path = textured_obj(tmp_path)
    (tmp_path / "my skin.png").unlink()
    with pytest.warns(FacesimWarning, match="my skin.png"):
        assert list(read_mesh(path).appearance) == ["uv"]


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_with_mixed_polygons_colours_and_seams(tmp_path, encoding):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment TextureFile skin.png\nelement vertex 7\n"
        "property float x\nproperty float32 y\nproperty double z\n"
        "property uchar red\nproperty uchar green\nproperty uchar blue\nelement face 2\n"
        "property list uchar int vertex_indices\nproperty list uchar float texcoord\nend_header\n"
    )
    rows = [("ffdBBB", (*point, 10 * k, 0, 255)) for k, point in enumerate(POINTS.tolist())]
    for number, polygon in enumerate(POLYGONS):
        size = len(polygon)
        rows.append((f"B{size}iB{2 * size}f", (size, *polygon, 2 * size, *(number, 0.25) * size)))
    if encoding == "ascii":
        body = "".join(" ".join(map(str, values)) + "\n" for _, values in rows).encode()
    else:
        body = b"".join(struct.pack("<>"["big" in encoding] + layout, *values) for layout, values in rows)
    (path := tmp_path / "head.ply").write_bytes(header.encode() + body)
    Image.fromarray(PICTURE).save(tmp_path / "skin.png")

    mesh = read_mesh(path)
    assert np.array_equal(mesh.vertices, POINTS) and mesh.triangles.tolist() == TRIANGLES
    assert mesh.appearance["colours"][3].tolist() == [30, 0, 255]
    assert mesh.appearance["uv"][1:, 1].tolist() == [[0, 0.75], [1, 0.75]]  # vertex 3, in both polygons
    assert np.array_equal(mesh.appearance["texture_0"], PICTURE)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii"])
def test_stl_is_a_soup(tmp_path, kind):
    trimesh.Trimesh(POINTS, TRIANGLES, process=False).export(tmp_path / "head.stl", kind)
    mesh = read_mesh(tmp_path / "head.stl")
    assert np.array_equal(mesh.vertices, POINTS[np.ravel(TRIANGLES)])
    assert mesh.triangles.ravel().tolist() == list(range(9))


@pytest.mark.parametrize("suffix", ["glb", "gltf"])
def test_gltf_nodes_are_placed_in_order(tmp_path, suffix):
    visual = trimesh.visual.TextureVisuals(POINTS[:, :2] / 10, trimesh.visual.material.PBRMaterial())
    visual.material.baseColorTexture = Image.fromarray(PICTURE)
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.Trimesh(POINTS, TRIANGLES, visual=visual, process=False))
    scene.add_geometry(trimesh.Trimesh(POINTS, TRIANGLES, process=False), transform=np.diag([2, 2, 2, 1]))
    scene.export(tmp_path / f"head.{suffix}")

    mesh = read_mesh(tmp_path / f"head.{suffix}")
    assert np.array_equal(mesh.vertices, np.vstack([POINTS, 2 * POINTS]))
    assert mesh.triangles.tolist() == TRIANGLES + (np.array(TRIANGLES) + 7).tolist()
    assert np.array_equal(mesh.appearance["texture_0"], PICTURE)
    assert np.allclose(mesh.appearance["uv"][0], [[0, 1], [0.1, 1], [0.1, 0.9]])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", b"", "empty"),
        ("a.obj", b"nothing of the kind", "no mesh"),
        ("a.obj", b"v 0 0\nf 1 1 1", "damaged"),
        ("a.obj", b"v 0 0 nan\nf 1 1 1", "not finite"),
        ("a.obj", b"v 0 0 0\nf 1 2 3", "does not have"),
        ("a.ply", b"ply\nformat ascii 1.0\nelement vertex 9999999999\nproperty float x\nend_header\n1", "damaged"),
        ("a.ply", b"ply\nformat ascii 1.0\nelement face 2000000\nend_header\n", "limit of 1,100,000"),
        ("a.glb", b"glTF\x02\0\0\0", "damaged"),
        ("a.stl", bytes(range(200)), "damaged|no mesh"),
        ("a.fbx", b"Kaydara", "export it as .obj"),
    ],
)
def test_a_bad_file_gets_its_name_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FacesimError, match=f"{name}: .*({cause})"):
        read_mesh(tmp_path / name)
