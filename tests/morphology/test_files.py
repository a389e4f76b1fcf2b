import struct
import sys

import numpy as np
import pytest
import spine_shapes as shapes
import trimesh
from pytest import approx

from bayesdial import DataError
from bayesdial.errors import MissingExtraError
from bayesdial.morphology import Mesh, measure_spine, read_mesh, write_mesh

VERTICES, FACES = shapes.lumpy()
VERTICES = np.round(VERTICES * 4096) / 4096  # exact in single precision
N, M = len(VERTICES), len(FACES)


def rows(template, values):
    return "".join(template.format(*row) + "\n" for row in values.tolist())


def ply_header(encoding, vertex, face, faces=M):
    lines = ["ply", f"format {encoding} 1.0", "comment units µm", f"element vertex {N}"]
    lines += [*(f"property {p}" for p in vertex), f"element face {faces}", *(f"property {p}" for p in face)]
    return "\n".join([*lines, "end_header\n"])


def binary_ply(order, polygons=FACES):
    encoding = {"<": "binary_little_endian", ">": "binary_big_endian"}[order]
    face = ["list uchar uint vertex_indices", "short patch"]
    header = ply_header(encoding, ["uchar red", "double x", "double y", "double z"], face, len(polygons))
    body = [struct.pack(f"{order}B3d", 10, *vertex) for vertex in VERTICES]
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


def test_polygons_of_mixed_sizes_are_split(tmp_path):
    polygons = [(0, 1, 2), (3, 4, 5, 6), (7, 8, 9, 10, 11)]
    faces = read_mesh(saved(tmp_path, "a.ply", binary_ply("<", polygons))).faces
    assert faces.tolist() == [[0, 1, 2], [3, 4, 5], [3, 5, 6], [7, 8, 9], [7, 9, 10], [7, 10, 11]]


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
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 7\n", "index 7, which is out of range"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 " + "9" * 30, "out of range"),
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


@pytest.mark.parametrize("scale", [1, 1e-6])
@pytest.mark.parametrize("suffix", ["off", "obj", "ply", "stl"])
def test_written_files_open_here_and_in_trimesh(suffix, scale, tmp_path):
    write_mesh(Mesh(VERTICES * scale, FACES), path := tmp_path / f"a.{suffix}")
    for mesh in (read_mesh(path), trimesh.load(path, process=False)):
        assert np.asarray(mesh.vertices)[mesh.faces] / scale == approx(VERTICES[FACES], abs=1e-6)


def test_an_unknown_format_is_not_written(tmp_path):
    with pytest.raises(DataError, match=r"\.off, \.ply"):
        write_mesh(Mesh(VERTICES, FACES), tmp_path / "a.vtk")
    assert not list(tmp_path.iterdir())


def test_files_need_the_extra_but_arrays_do_not(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    assert measure_spine((VERTICES, FACES), base=VERTICES[-1]).features["volume"] > 0
    with pytest.raises(MissingExtraError, match=r"\[mesh\]"):
        read_mesh(saved(tmp_path, "a.off", OFF))
