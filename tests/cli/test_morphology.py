import io
import sys
from pathlib import Path

import polars as pl
import pytest
import spine_shapes as shapes
import trimesh

from bayesdial import DirectionalMixture
from bayesdial.morphology import Mesh, write_mesh


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def spines(cli):
    assert cli("example-meshes", "-o", "spines", "--count", 1, "--format", "off").status == 0


def test_the_table_is_printed_without_an_output(cli, spines):
    outcome = cli("morphology", "spines/thin_1.off", "spines/m*", "--segments", 4)
    table = pl.read_csv(io.StringIO(outcome.out))
    assert outcome.status == 0 and table["file"].to_list() == ["thin_1.off", "mushroom_1.off"]
    assert table.width == 49


def test_a_bad_mesh_is_named_and_the_others_are_written(cli, spines):
    Path("spines/cut.off").write_bytes(Path("spines/thin_1.off").read_bytes()[:9000])
    outcome = cli("morphology", "spines", "absent.ply", "-o", "out.csv")
    assert outcome.status == 2 and pl.read_csv("out.csv").height == 3
    assert "cut.off: the file is truncated" in outcome.err and "absent.ply: cannot be read" in outcome.err
    assert "3 of 5" in outcome.err


def test_an_earlier_table_survives_when_no_mesh_can_be_measured(cli):
    Path("a.stl").touch()
    Path("out.csv").write_text("earlier")
    assert cli("morphology", "a.stl", "-o", "out.csv").status == 2
    assert Path("out.csv").read_text() == "earlier"


def test_a_base_is_guessed_unless_it_is_given(cli):
    write_mesh(Mesh(*shapes.lumpy()), "a.obj")
    Path("bases.csv").write_text("file,x,y,z\na.obj,0,0,0\n")
    guessed = cli("morphology", "a.obj")
    assert guessed.status == 0 and "a.obj,guessed," in guessed.out and "--base" in guessed.err
    by_table, by_point = (cli("morphology", "a.obj", "--base", base) for base in ("bases.csv", "-0.01,0,0"))
    assert "a.obj,given," in by_table.out and by_table.out == by_point.out and "Warning" not in by_table.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["morphology", "spines", "--base", "1,2"], "neither a file nor a point"),
        (["morphology", "spines", "--base", "b.csv", "-o", "b.csv"], "also an input"),
        (["morphology", "spines", "-o", "spines/thin_1.off"], "names a mesh"),
        (["morphology", "spines", "-o", "absent/out.csv"], "does not exist"),
        (["morphology", "spines", "--segments", 0], "segments is 0"),
        (["example-meshes", "-o", "spines/thin_1.off"], "is a file"),
        (["example-meshes", "-o", "new", "--format", "vtk"], "format 'vtk'"),
        (["meshes", "model.json", "-o", "new", "--picture", "a.bmp"], "Cannot draw a.bmp"),
        (["meshes", "spines/thin_1.off", "-o", "new"], "thin_1.off"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(cli, spines, arguments, message):
    Path("b.csv").write_text("file,x,y,z\nthin_1.off,0,0,0\n")
    outcome = cli(*arguments)
    assert outcome.status == 2 and message in outcome.err and not Path("new").exists()


def test_a_missing_extra_gives_the_install_command_once(cli, spines, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    outcome = cli("morphology", "spines")
    assert outcome.status == 2 and outcome.err.count("pip install") == 1


def test_meshes_left_from_an_earlier_run_are_pointed_out(cli, spines):
    assert "also holds 3 other meshes" in cli("example-meshes", "-o", "spines", "--count", 1).err


def test_from_meshes_to_clusters_and_back(cli):
    for line in [
        "example-meshes -o spines --count 8 --format stl",
        "morphology spines -o features.csv",
        "cluster features.csv --spines -k 3 --max-parents 0 --family independent -o out.csv --model m.json",
        "meshes m.json -o back --samples 2 --format obj --picture back/clusters.png",
    ]:
        outcome = cli(*line.split())
        assert outcome.status == 0, outcome.err
    kinds = pl.read_csv("out.csv").select(pl.col("file").str.split("_").list.first(), "cluster")
    assert kinds.n_unique() == kinds["cluster"].n_unique() == 3
    ends = ("typical", "sample_1", "sample_2")
    meshes = [trimesh.load(f"back/cluster_{k}_{end}.obj", process=False) for k in range(3) for end in ends]
    assert all(mesh.is_watertight and mesh.volume > 0 for mesh in meshes)
    assert Path("back/clusters.png").read_bytes().startswith(b"\x89PNG")


def test_a_mixture_of_something_else_has_no_meshes(cli):
    DirectionalMixture(n_clusters=1).fit(pl.DataFrame({"wind": [1.1, 2.5, 0.3, 4.7, 3.2]})).save("m.json")
    outcome = cli("meshes", "m.json", "-o", "new")
    assert outcome.status == 2 and "m.json: Cannot build a mesh without the column height_0" in outcome.err
