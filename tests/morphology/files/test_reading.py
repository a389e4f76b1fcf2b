import io
import struct
import sys

import numpy as np
import pytest
import spine_shapes as shapes
from pytest import approx

from bayesdial import DataError
from bayesdial.errors import MissingExtraError
from bayesdial.morphology import measure_spine, read_mesh

pytestmark = pytest.mark.filterwarnings("ignore:.*is not UTF-8:bayesdial.DataWarning")

VERTICES, FACES = shapes.lumpy()
VERTICES = np.round(VERTICES * 4096) / 4096  # exact in single precision
N, M = len(VERTICES), len(FACES)


def rows(template, values):
    return "".join(template.format(*row) + "\n" for row in values.tolist())


def ply_header(encoding, vertex, face, faces=M, vertices=N):
    lines = ["ply", f"format {encoding} 1.0", "comment units µm", f"element vertex {vertices}"]
    lines += [*(f"property {p}" for p in vertex), f"element face {faces}", *(f"property {p}" for p in face)]
    return "\n".join([*lines, "end_header\n"])


def binary_ply(order, polygons=FACES, vertices=VERTICES):
    encoding = {"<": "binary_little_endian", ">": "binary_big_endian"}[order]
    face = ["list uchar uint vertex_indices", "short patch"]
    header = ply_header(
        encoding, ["uchar red", "double x", "double y", "double z"], face, len(polygons), len(vertices)
    )
    body = [struct.pack(f"{order}B3d", 10, *vertex) for vertex in vertices]
    body += [struct.pack(f"{order}B{len(p)}Ih", len(p), *p, 1) for p in polygons]
    return header.encode("latin-1") + b"".join(body)


def binary_stl(header):
    triangles = (struct.pack("<12fH", 0, 0, 0, *corners.ravel(), 0) for corners in VERTICES[FACES])
    return header.ljust(80) + struct.pack("<I", M) + b"".join(triangles)


POINTS, TRIANGLES = rows("{} {} {}", VERTICES), rows("3 {} {} {}", FACES)
XYZ, CORNERS = ["float x", "float y", "float z"], ["list uchar int vertex_indices"]
OFF = f"OFF\n{N} {M} 0\n{POINTS}{TRIANGLES}"
OBJ = rows("v {} {} {}", VERTICES) + rows("f {} {} {}", FACES + 1)
PLY = ply_header("ascii", XYZ, CORNERS) + POINTS + TRIANGLES
FACET = "facet normal 0 0 0\n outer loop\n" + "  vertex {:.12e} {:.12e} {:.12e}\n" * 3 + " endloop\nendfacet"
STL = f"solid my vertex\n{rows(FACET, VERTICES[FACES].reshape(-1, 9))}endsolid my vertex\n"
TEXTS = {"a.off": OFF, "a.obj": OBJ, "a.ply": PLY, "a.stl": STL}

SAVED = TEXTS | {
    "comments.off": f"# made by\nOFF # me\n\n{N} {M} 0\n\n{POINTS}\n# faces\n{TRIANGLES}",
    "one_line.off": f"OFF{N} {M} 0\n{POINTS}{TRIANGLES}",
    "no_keyword.off": OFF[4:],
    "colours.OFF": f"COFF\n{N} {M} 0\n"
    + rows("{} {} {} 9 9 9 9", VERTICES)
    + rows("3 {} {} {} 1 0 0", FACES),
    "tabs.off": OFF.replace(" ", "\t").rstrip(),
    "commas.obj": OBJ.replace(".", ","),
    "textured.obj": "mtllib absent.mtl\no Spine\n"
    + rows("v {} {} {} 0.5 0.5 0.5\nvt 0.1 0.2\nvn 0 0 1", VERTICES)
    + rows("usemtl m{0}\ns 1\nf {0}/{1}/1 {1}/{2}/2 {2}//3", FACES + 1),
    "relative.obj": rows("v {} {} {}", VERTICES) + rows("f {} {} \\\n {}", FACES - N) + "l 1 2\n",
    "normals.ply": ply_header("ascii", ["float nx", *XYZ], ["list uchar float texcoord", *CORNERS])
    + rows("0 {} {} {}", VERTICES)
    + rows("2 0.5 0.5 3 {} {} {}", FACES),
    "list_first.ply": ply_header("ascii", ["list uchar int marks", *XYZ], CORNERS)
    + rows("2 7 7 {} {} {}", VERTICES)
    + TRIANGLES,
    "textured.ply": ply_header("ascii", XYZ, [*CORNERS, "list uchar float texcoord"])
    + POINTS
    + rows("3 {0} {1} {2} 6 0.{1} 0 0.{2} 0 0.{0} 0", FACES),
    "two_solids.stl": STL.replace("endfacet\n", "endfacet\nendsolid a\nsolid b\n", 1),
    "little.ply": binary_ply("<"),
    "big.ply": binary_ply(">") + b"\n",
    "binary.stl": binary_stl(b"VCG"),
    "solid_header.STL": binary_stl(b"solid spine") + b"\0\0",
    "capitals.stl": STL.upper(),
    "commas.stl": STL.replace(".", ","),
    **{f"windows_{name}": text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in TEXTS.items()},
    **{f"utf16_{name}": text.encode("utf-16") for name, text in TEXTS.items()},
    **{f"old_mac_{name}": text.replace("\n", "\r").encode("latin-1") for name, text in TEXTS.items()},
}


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def saved(folder, name, content):
    (folder / name).write_bytes(as_bytes(content))
    return folder / name


@pytest.mark.parametrize("name", SAVED)
def test_every_dialect_gives_the_same_triangles(name, tmp_path):
    vertices, faces = read_mesh(saved(tmp_path, name, SAVED[name]))
    assert vertices[faces] == approx(VERTICES[FACES], abs=1e-12)
    assert name.lower().endswith("stl") or (faces == FACES).all()


def polygon_file(name, vertices, polygons):
    points = rows("{} {} {}", vertices)
    counted = "".join(f"{len(p)} {' '.join(map(str, p))}\n" for p in polygons)
    if name == "a.off":
        return f"OFF\n{len(vertices)} {len(polygons)} 0\n{points}{counted}"
    if name == "a.obj":
        return (
            rows("v {} {} {}", vertices)
            + "".join(f"f {' '.join(str(v + 1) for v in p)}\n" for p in polygons)
            + "g\n"
        )
    if name == "a.ply":
        return ply_header("ascii", XYZ, CORNERS, len(polygons), len(vertices)) + points + counted
    return binary_ply("<", polygons, vertices)


POLYGON_FILES = ["a.off", "a.obj", "a.ply", "binary.ply"]


@pytest.mark.parametrize("name", POLYGON_FILES)
def test_polygons_of_mixed_sizes_are_split_in_order(name, tmp_path):
    # The first has the mean size, so a reader that takes all to be alike finds the right file size.
    polygons = [(3, 4, 5, 6), (0, 1, 2), (7, 8, 9, 10, 11)]
    faces = read_mesh(saved(tmp_path, name, polygon_file(name, shapes.circle(12), polygons))).faces
    assert faces.tolist() == [[3, 4, 5], [3, 5, 6], [0, 1, 2], [7, 8, 9], [7, 9, 10], [7, 10, 11]]


@pytest.mark.parametrize("first_corner", range(6))
@pytest.mark.parametrize("name", POLYGON_FILES)
def test_a_prism_with_concave_ends_has_its_area_and_volume(name, first_corner, tmp_path):
    outline = np.roll([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)], first_corner, axis=0)
    vertices = np.array([(x, y, z) for z in (0.0, 1.0) for x, y in outline])
    walls = [(i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6) for i in range(6)]
    polygons = [range(5, -1, -1), range(6, 12), *walls]
    mesh = read_mesh(saved(tmp_path, name, polygon_file(name, vertices, polygons)))
    assert (mesh.face_areas.sum(), mesh.volume) == approx((14, 3))
    assert shapes.is_watertight(mesh.faces)


def test_another_encoding_is_read_when_it_is_named(tmp_path):
    (tmp_path / "a.obj").write_bytes("o 棘、一\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n".encode("shift_jis"))
    with pytest.raises(DataError, match="--encoding"):
        read_mesh(tmp_path / "a.obj")
    assert read_mesh(tmp_path / "a.obj", encoding="shift_jis").face_areas.tolist() == [0.5]


def test_a_single_textured_face_is_read(tmp_path):
    header = ply_header("ascii", XYZ, [*CORNERS, "list uchar float texcoord"], faces=1)
    mesh = read_mesh(saved(tmp_path, "a.ply", header + POINTS + "3 0 1 2 6 0 0 1 0 0 1\n"))
    assert mesh.faces.tolist() == [[0, 1, 2]]


def test_negative_vertex_numbers_count_back_from_their_own_object(tmp_path):
    objects = [f"o part{z}\nusemtl m{z}\nv 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\nf -3 -2 -1\n" for z in (0, 1)]
    mesh = read_mesh(saved(tmp_path, "a.obj", "".join(objects)))
    assert mesh.faces.tolist() == [[0, 1, 2], [3, 4, 5]] and len(mesh.vertices) == 6


def test_text_keeps_all_its_digits_whatever_type_is_declared(tmp_path):
    vertices = VERTICES / 3 + 1e5
    assert (
        read_mesh(saved(tmp_path, "a.ply", polygon_file("a.ply", vertices, FACES))).vertices == vertices
    ).all()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.obj", "mtllib named.mtl\nusemtl skin\n" + OBJ),
        ("a.ply", SAVED["textured.ply"].replace("comment units", "comment TextureFile named.png\ncomment")),
    ],
    ids=["obj", "ply"],
)
def test_the_files_that_a_mesh_names_are_not_opened(name, content, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "named.mtl", "newmtl skin\nmap_Kd named.png\n")
    saved(tmp_path, "named.png", "")
    path, opened, real_open = saved(tmp_path, name, content), [], io.open

    def recording_open(file, *args, **kwargs):
        opened.append(str(file))
        return real_open(file, *args, **kwargs)

    monkeypatch.setattr("io.open", recording_open)
    monkeypatch.setattr("builtins.open", recording_open)
    read_mesh(path)
    assert str(path) in opened
    assert not [file for file in opened if "named." in file]


@pytest.mark.parametrize("name", [*TEXTS, "little.ply", "binary.stl", "solid_header.STL"])
def test_a_truncated_file_is_refused_wherever_it_is_cut(name, tmp_path):
    content = as_bytes(SAVED[name])
    # An OBJ has no counts, so the loss of its last few faces looks like a hole.
    for share in np.linspace(0.003, 0.85 if name == "a.obj" else 0.995, 40):
        with pytest.raises(DataError, match=f"{name}: .*truncated"):
            read_mesh(saved(tmp_path, name, content[: int(share * len(content))]))


@pytest.mark.parametrize("suffix", ["off", "obj", "ply", "stl"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \r\n", "empty"),
        (b"<html><body>Not found</body></html>\n" * 9, "not a mesh"),
        (b"file,x,y,z\na,1,2,3\n", "not a mesh"),
        (np.random.default_rng(0).bytes(300), "not a mesh"),
    ],
    ids=["empty", "blank", "html", "csv", "noise"],
)
def test_a_file_that_is_no_mesh_is_refused(suffix, content, message, tmp_path):
    with pytest.raises(DataError, match=f"a.{suffix}: .*{message}"):
        read_mesh(saved(tmp_path, f"a.{suffix}", content))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", OFF, "ends in .off, .ply, .obj or .stl"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n\n1 x 0\n0 1 0\n3 0 1 2\n", "line 5 reads '1 x 0'"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 7\n", "index.* range"),
        ("a.obj", OBJ + "f 1 2 999\n", "index 998, which is out of range"),
        ("a.obj", "v 0 0 0\nv 1 0\n", "line 2 reads 'v 1 0'"),
        ("a.obj", "v 0 0 0\nv 1 0 x\nv 0 1 0\nf 1 2 3\n", "line 2 reads '1 0 x'"),
        ("a.off", OFF.rstrip().rpartition(" ")[0], "a count and that many"),
        ("a.ply", PLY.rstrip().rpartition(" ")[0], "a face as the header declares"),
        ("a.ply", PLY.replace(f"face {M}", f"face {M - 1}"), "nothing more"),
        ("a.ply", PLY.rstrip() + ".5", "a face as the header declares"),
        ("a.ply", binary_ply("<") + b"more", "more data"),
        ("a.stl", STL.replace("e+00", "x", 1), "only numbers"),
        ("a.obj", OBJ.replace("\nv ", "\n\0\0", 1), "line 2 reads .* should be text"),
        ("a.wrl", "#VRML V2.0 utf8\n", "VRML format.*MeshLab"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 " + "9" * 30, "damaged"),
        ("a.off", OFF.replace(f" {M} 0", f" {M - 5} 0", 1), "nothing more"),
        ("a.off", "OFF\n99999999999 99999999999 0\n0 0 0\n", "truncated"),
        ("a.off", f"OFF\n{N} 0 0\n{POINTS}", "point cloud"),
        ("a.obj", OBJ + "f 0 1 2\n", "counted from 1"),
        ("a.ply", PLY.replace("float y", "real y"), "line 6 reads 'property real y'"),
        ("a.ply", binary_ply("<").replace(b"vertex 110", b"vertex 99999999999999"), "truncated"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damage_is_named_with_its_place(name, content, message, tmp_path):
    with pytest.raises(DataError, match=f"{name}: .*{message}"):
        measure_spine(saved(tmp_path, name, content))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.stl").open("wb") as file:
        file.truncate(600 * 10**6)
    with pytest.raises(DataError, match="limit is 500 MB"):
        read_mesh(tmp_path / "a.stl")


def test_files_need_the_extra_but_arrays_do_not(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    assert measure_spine((VERTICES, FACES), base=VERTICES[-1]).features["volume"] > 0
    with pytest.raises(MissingExtraError, match=r"\[mesh\]"):
        read_mesh(saved(tmp_path, "a.off", OFF))
