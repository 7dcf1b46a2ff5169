import json
import struct

import DracoPy
import meshopt
import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import KDTree

from facesim.errors import FacesimError, FacesimWarning
from facesim.formats.gltf import Document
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


def test_ply_triangle_strips(tmp_path):
    header = "ply\nformat ascii 1.0\nelement vertex 7\nproperty float x\nproperty float y\nproperty float z\n"
    header += "element tristrips 2\nproperty list int int vertex_indices\nend_header\n"
    strips = "9 2 3 1 4 4 -1 6 3 5\n4 0 1 2 3\n"
    (path := tmp_path / "head.ply").write_text(header + VERTEX_LINES.replace("v ", "") + strips)
    assert read_mesh(path).triangles.tolist() == [[2, 3, 1], [3, 4, 1], [6, 3, 5], [0, 1, 2], [1, 3, 2]]


class Gltf(Document):
    """A file of one mesh, with any kind of accessor."""

    def stored(self, values, **fields):
        component = {"uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}[values.dtype.name]
        padded = np.pad(values, ((0, 0), (0, 4 - values.shape[1])))
        view = self.view(padded.tobytes(), byteStride=4 * values.itemsize)
        kind = f"VEC{values.shape[1]}"
        return self.add("accessors", bufferView=view, componentType=component, type=kind, count=len(values), **fields)

    def primitive(self, material=None, **attributes):
        own = {} if material is None else {"material": self.add("materials", pbrMetallicRoughness=material)}
        attributes = {"POSITION": self.array(POINTS)} | attributes
        return {"attributes": attributes, "indices": self.array(np.ravel(TRIANGLES).astype("u2")), **own}

    def read(self, path, *primitives, **node):
        self.add("scenes", nodes=[self.add("nodes", mesh=self.add("meshes", primitives=primitives), **node)])
        self.save(path)
        return read_mesh(path)


@pytest.mark.parametrize("name", ["head.glb", "head.vrm"])
def test_a_quantised_mesh_takes_its_scale_from_its_skin_and_not_its_pose(tmp_path, name):
    file = Gltf()
    jaw = file.add("nodes", rotation=[1, 0, 0, 0])
    neck = file.add("nodes", translation=[0, 5, 0], children=[jaw])
    unbinding = np.array([[10, 0, 0, 0], [0, 10, 0, 0], [0, 0, 10, 0], [0, -5, 0, 1.0]])
    file.add("skins", joints=[jaw, neck], inverseBindMatrices=file.array(np.array([unbinding] * 2)))
    position = file.stored(np.round(POINTS * 3276.7).astype("i2"), normalized=True)
    mesh = file.read(tmp_path / name, file.primitive(POSITION=position), skin=0, scale=[7, 7, 7])
    assert np.allclose(mesh.vertices, POINTS, atol=1e-3) and mesh.triangles.tolist() == TRIANGLES


def test_a_texture_goes_by_its_own_coordinates_and_their_transform(tmp_path):
    file, transform = Gltf(), {"offset": [0.1, 0.9], "scale": [2, 4], "rotation": np.pi / 2}
    use = {"index": file.texture(PICTURE), "texCoord": 1, "extensions": {"KHR_texture_transform": transform}}
    second = file.stored(np.round(POINTS[:, :2] * 6553.5).astype("u2"), normalized=True)
    primitive = file.primitive({"baseColorTexture": use}, TEXCOORD_0=file.array(0 * POINTS[:, :2]), TEXCOORD_1=second)
    looks = file.read(tmp_path / "head.glb", primitive).appearance
    assert np.allclose(looks["uv"][0], [[0.1, 0.9], [0.1, 0.7], [0.5, 0.7]], atol=1e-4)  # anticlockwise, with v down
    assert np.array_equal(looks["texture_0"], PICTURE)


def test_materials_without_textures_keep_their_colours_unless_all_are_one_grey(tmp_path):
    def read(*factors):
        file = Gltf()
        return file.read(tmp_path / "a.glb", *(file.primitive({"baseColorFactor": [*rgb, 1]}) for rgb in factors))

    mesh = read((0.5, 0.2, 0.1), (1, 1, 1))
    shown = [mesh.appearance[f"texture_{number}"].ravel().tolist() for number in mesh.appearance["material"]]
    assert shown == [[188, 124, 89]] * 3 + [[255, 255, 255]] * 3 and len(mesh.vertices) == len(POINTS)
    assert read((0.8, 0.8, 0.8)).appearance == {}


def test_sparse_accessors(tmp_path):
    file = Gltf()
    points = POINTS * (POINTS[:, :1] == 1)
    assert np.array_equal(file.read(tmp_path / "a.glb", file.primitive(POSITION=file.offsets(points))).vertices, points)


def test_meshopt(tmp_path):
    file = Gltf()
    primitive = file.primitive()
    for number, values, size, mode in (
        (primitive["attributes"]["POSITION"], POINTS.astype("f4"), 12, "ATTRIBUTES"),
        (primitive["indices"], np.ravel(TRIANGLES).astype("u2"), 2, "TRIANGLES"),
    ):
        content = meshopt.encode_gltf_buffer(values, mode)
        views = file.gltf.bufferViews
        packed = {"buffer": 0, "byteOffset": views[file.view(content)].byteOffset, "byteLength": len(content)}
        view = views[file.gltf.accessors[number].bufferView]
        view.extensions = {"EXT_meshopt_compression": packed | {"count": len(values), "byteStride": size, "mode": mode}}
        file.binary[view.byteOffset : view.byteOffset + values.nbytes] = bytes(values.nbytes)
    mesh = file.read(tmp_path / "a.glb", primitive)
    assert np.array_equal(mesh.vertices, POINTS)
    assert np.array_equal(np.sort(mesh.triangles), np.sort(TRIANGLES))


def test_draco(tmp_path):
    packed = DracoPy.encode(POINTS, np.array(TRIANGLES), tex_coord=POINTS[:, :2] / 10, preserve_order=True)
    numbers = {own["num_components"]: own["unique_id"] for own in DracoPy.decode(packed).attributes}
    file = Gltf()
    primitive = file.primitive(TEXCOORD_0=file.array(POINTS[:, :2]))
    for accessor in file.gltf.accessors:
        accessor.bufferView = None
    draco = {"bufferView": file.view(packed), "attributes": {"POSITION": numbers[3], "TEXCOORD_0": numbers[2]}}
    mesh = file.read(tmp_path / "a.glb", primitive | {"extensions": {"KHR_draco_mesh_compression": draco}})
    assert np.allclose(mesh.vertices[mesh.triangles], POINTS[TRIANGLES], atol=1e-3)
    assert np.allclose(mesh.appearance["uv"], POINTS[TRIANGLES][..., :2] / 10, atol=1e-3)


def test_a_gltf_without_its_buffer_names_it(tmp_path):
    trimesh.Trimesh(POINTS, TRIANGLES).export(path := tmp_path / "head.gltf")
    (tmp_path / (name := json.loads(path.read_text())["buffers"][0]["uri"])).unlink()
    with pytest.raises(FacesimError, match=f"{name}, which is not beside it"):
        read_mesh(path)


@pytest.mark.parametrize("name", ["gltfpack.glb", "skinned_quantize.glb"])
def test_the_bundled_head_comes_back_from_other_tools(data, face, name):
    mesh, head = read_mesh(data / "heads" / name), face.head
    places = np.dstack([mesh.vertices[mesh.triangles], mesh.appearance["uv"]]).mean(axis=1)
    own = np.dstack([head.vertices[head.triangles], head.appearance["uv"]]).mean(axis=1)
    assert np.percentile(KDTree(own).query(places)[0], 99) < 0.001  # in metres, and in shares of a texture


def test_a_real_meshopt_character_is_read(data):
    mesh = read_mesh(data / "heads/stylised_meshopt.glb")
    assert len(mesh.triangles) == 40792 and np.ptp(mesh.vertices[:, 1]) == pytest.approx(1.773, abs=0.001)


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
