import gzip
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from biofw import InputError
from biofw.components.boundaries import Channel
from tests.sample_files import RANGE, abs_scan, decoded, fetch, grid_mesh, is_sample, ply, read

DEPTH = np.array([[-1500.5, np.nan, 0], [-1490.25, -1480, -1470]])
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
TEXTURED = b"""mtllib my face.mtl
v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 2 0 0\nv 2 1 0
vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1
usemtl left
f 1/1 2/2 3/3 4/4
usemtl r\xc3\xa9st
f 2/1 5/2 6/3
f 2/1 6/3 3/4
"""


@pytest.fixture
def textured(tmp_path):
    (tmp_path / "maps").mkdir()
    quadrants = np.kron([[10, 20], [30, 40]], np.ones((8, 8)))
    Image.fromarray(quadrants.astype(np.uint8)).save(tmp_path / "left.png")
    Image.fromarray(quadrants.astype(np.uint16) * 100).save(tmp_path / "maps/rest.png")
    library = "newmtl left\r\nmap_Kd C:\\scans\\left.png\r\nnewmtl r\xe9st\r\n\tmap_Kd maps\\rest.png\r\n"
    (tmp_path / "my face.mtl").write_bytes(library.encode())
    (tmp_path / "face.obj").write_bytes(TEXTURED)
    return tmp_path / "face.obj"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: data.replace(b"\r", b"")])
def test_an_abs_scan_gives_z_with_holes_where_the_flags_say(tmp_path, pack):
    (tmp_path / "scan").write_bytes(pack(abs_scan(DEPTH)))
    assert is_sample(tmp_path / "scan")
    assert_array_equal(read(tmp_path / "scan", RANGE), DEPTH)


@pytest.mark.parametrize(
    "data",
    [abs_scan(DEPTH)[:-15], abs_scan(DEPTH)[:-10], abs_scan(DEPTH)[:80], gzip.compress(abs_scan(DEPTH))[:-5]],
)
def test_a_truncated_abs_scan_is_named(data):
    with pytest.raises(InputError, match="cut short"):
        decoded(data, RANGE)


@pytest.mark.parametrize("form", ["ply", "obj"])
def test_a_sphere_has_the_depth_of_its_near_side(form):
    trimesh = pytest.importorskip("trimesh")
    sphere = trimesh.creation.icosphere(4, radius=50).apply_translation([7, -9, 100])
    data = sphere.export(file_type=form)
    depth = decoded(data.encode() if form == "obj" else data, RANGE)
    radius = np.hypot(*np.meshgrid(*[np.linspace(-50, 50, 512)] * 2))
    assert_allclose(depth[radius < 45], 100 + np.sqrt(50**2 - radius[radius < 45] ** 2), atol=0.15)
    assert np.isnan(depth[radius > 50.1]).all()


@pytest.mark.parametrize("binary", [True, False])
def test_depth_and_colour_of_a_ramp_are_upright_and_registered(binary):
    rows, columns = np.indices((8, 5))
    data = ply(*grid_mesh(3.0 * columns + rows), grey=2 * (3 * columns + rows), binary=binary)
    y, x = np.indices((512, 293)) * 7 / 511
    assert_allclose(decoded(data, RANGE), 3 * x + y, atol=1e-4)
    assert_allclose(decoded(data), 2 * (3 * x + y), atol=1e-4)


@pytest.mark.parametrize("faces", [[[0, 1, 2, 3], [4, 5, 6, 7]], [[7, 6, 5, 4], [0, 1, 2, 3]]])
def test_the_nearer_surface_hides_the_farther(faces):
    data = ply(np.vstack([SQUARE, np.add(SQUARE, [0, 0, 5])]), faces, grey=[10] * 4 + [200] * 4)
    assert_allclose(decoded(data, RANGE), 5)
    assert_allclose(decoded(data), 200)
    assert_allclose(decoded(data, Channel(kind="image", nearer="smaller")), 10)


def test_a_mesh_in_a_camera_frame_is_turned_to_face_the_viewer():
    vertices, faces = grid_mesh(np.arange(12.0).reshape(4, 3))
    turned = decoded(ply(vertices * [1, -1, -1], faces), Channel(kind="range", nearer="smaller"))
    assert_array_equal(turned, decoded(ply(vertices, faces), RANGE))


def test_a_hole_in_the_surface_is_a_hole_in_depth_and_no_black_spot():
    depth = np.ones((8, 8))
    depth[3, 3] = np.nan
    data = ply(*grid_mesh(depth), grey=np.full(64, 90))
    assert np.isnan(decoded(data, RANGE)[219, 219])
    assert_allclose(decoded(data), 90)


def test_obj_vertex_colours_are_on_the_scale_of_a_picture():
    data = b"v 0 0 0 .2 .2 .2\nv 1 0 0 .2 .2 .2\nv 1 1 0 .2 .2 .2\nv 0 1 0 .2 .2 .2\nf -4 -3 -2 -1\n"
    assert_allclose(decoded(data), 51)


def test_a_negative_obj_index_counts_back_from_its_own_line(textured):
    expected = read(textured)
    textured.write_bytes(
        b"mtllib my face.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nvn 0 0 1\n"
        b"usemtl left\nf -4/-4/-1 -3/-3/-1 -2/-2/-1 -1/-1/-1\nv 2 0 0\nv 2 1 0\nvt 0 1\nvt 1 1\n"
        b"usemtl r\xc3\xa9st\nf -5/-6 -2/-5 \\\n -1/-1 3/-2 # a quad\nv 9 9 9\nvt .5 .5\n"
    )
    assert_allclose(read(textured), expected)


def test_an_obj_may_begin_with_long_comments():
    data = b"# terms of use\n" * 2000 + b"v 0 0 3\nv 1 0 3\nv 1 1 3\nv 0 1 3\nf 1//1 2//1 3//1 4//1\n"
    assert_allclose(decoded(data, RANGE, "face.obj"), np.full((512, 512), 3))


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    "faces",
    [
        [[1, 4, 5], [0, 1, 2, 3], [1, 5, 2]],
        [[0, 1, 2, 3], [1, 4, 5], [1, 5, 2]],
        [[0, 1, 2, 3], [1, 4, 5], [2, 3, 0, 1, 5]],  # as many bytes as three quads
    ],
)
def test_a_ply_may_mix_triangles_and_quads(faces, binary):
    vertices = np.vstack([SQUARE, [[2, 0, 0], [2, 1, 0]]])
    vertices[:, 2] = 5 * vertices[:, 0]
    depth = decoded(ply(vertices, faces, binary=binary), RANGE)
    assert_allclose(depth[:256], np.tile(np.linspace(0, 10, 512), (256, 1)), atol=1e-5)


def test_each_face_of_a_big_endian_ply_keeps_its_colour():
    header = [
        "ply",
        "format binary_big_endian 1.0",
        "element vertex 5",
        *(f"property short {it}" for it in "xyz"),
    ]
    header += ["element face 2", "property list uchar uint vertex_index"]
    header += [*(f"property uchar {band}" for band in ("red", "green", "blue")), "end_header", ""]
    body = np.vstack([SQUARE, [2, 0, 0]]).astype(">i2").tobytes()
    body += struct.pack(">B3I3B", 3, 1, 4, 2, 70, 70, 70) + struct.pack(">B4I3B", 4, 0, 1, 2, 3, 1, 1, 1)
    assert decoded("\n".join(header).encode() + body)[200, [10, 200, 300]].tolist() == [1, 1, 70]


def test_each_material_shows_its_texture_upright_at_full_depth(textured):
    expected = np.array([[10, 20, 1000, 2000], [30, 40, 3000, 4000]]) * np.repeat([1, 255 / 65536], 2)
    assert_allclose(read(textured)[64::128, 64::128], expected, rtol=1e-6)


def test_a_ply_texture(textured):
    header = ["ply", "format ascii 1.0", "comment TextureFile left.png", "element vertex 4"]
    header += [*(f"property float {axis}" for axis in "xyz"), "element face 2"]
    header += ["property list uchar int vertex_indices", "property list uchar float texcoord", "end_header"]
    body = ["0 0 0", "1 0 0", "1 1 0", "0 1 0", "3 0 1 2 6 0 0 1 0 1 1", "3 0 2 3 6 0 0 1 1 0 1"]
    textured.with_suffix(".ply").write_text("\r\n".join(header + body))
    assert_allclose(read(textured.with_suffix(".ply"))[128::256, 128::256], [[10, 20], [30, 40]])


def test_a_ply_texture_may_be_placed_by_vertex(textured):
    header = ["ply", "format ascii 1.0", "comment TextureFile left.png", "element vertex 4"]
    header += [*(f"property float {axis}" for axis in "xyzst"), "element face 1"]
    header += ["property list uchar int vertex_indices", "end_header"]
    body = ["0 0 0 1 0", "1 0 0 0 0", "1 1 0 0 1", "0 1 0 1 1", "4 0 1 2 3"]
    textured.with_suffix(".ply").write_text("\n".join(header + body))
    assert_allclose(read(textured.with_suffix(".ply"))[128::256, 128::256], [[20, 10], [40, 30]])


def test_a_replaced_texture_changes_the_samples_bytes(textured):
    before = fetch(textured).digest
    Image.new("L", (4, 4)).save(textured.parent / "maps/rest.png")
    assert fetch(textured).digest != before


@pytest.mark.parametrize("name", ["left.png", "my face.mtl"])
def test_a_missing_companion_is_named_and_spares_the_depth(textured, name):
    (textured.parent / name).unlink()
    assert_allclose(read(textured, RANGE), 0)
    with pytest.raises(InputError, match=f"{name}' is missing"):
        read(textured)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (ply(SQUARE, [[0, 1, 2]]), "no colours"),
        (ply(SQUARE, []), "no faces"),
        (ply(SQUARE, [[0, 1, 9]]), "vertex that it does not have"),
        (ply(SQUARE[:, ::-1], [[0, 1, 2]]), "no surface"),
        (ply(SQUARE, [[0, 1, 2], [0, 2, 3]])[:-13], "cut short"),
        (ply(SQUARE, [[0, 1, 2], [0, 2, 3]], binary=False)[:-8], "cut short"),
        (b"v 0 0 0\nv 1 0 0\nv 1 1 0\nf 1 2 9\n", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_mesh_is_named(data, cause):
    with pytest.raises(InputError, match=cause):
        decoded(data)
