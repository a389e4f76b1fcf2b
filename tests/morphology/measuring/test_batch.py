import numpy as np
import polars as pl
import pytest
import spine_shapes as shapes
from pytest import approx

from bayesdial import DataError, DataWarning
from bayesdial.morphology import Mesh, measure_spine, spine_features, spine_mesh, write_mesh
from bayesdial.runtime import progress

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")
OPEN = [Mesh(*shapes.without_base(shapes.lumpy(seed))) for seed in range(3)]
CLOSED = Mesh(*shapes.cylinder(0.5, 0.5, 3, rings=5, points=12))


def fill(folder, meshes):
    for name, mesh in meshes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_mesh(mesh, folder / name)
    return folder


@pytest.fixture
def folder(tmp_path):
    folder = fill(tmp_path / "all [new]", dict(zip(["s10.off", "s2.OBJ", "more/s1.off"], OPEN, strict=True)))
    for litter in ("._s2.OBJ", "notes.txt", "s2.mtl"):
        (folder / litter).write_text("not a mesh")
    return folder


def test_a_folder_gives_a_row_for_each_mesh_in_natural_order(folder):
    seen = []
    with progress.listening(lambda *report: seen.append(report)):
        table = spine_features(folder, n_jobs=2)
    assert table["file"].to_list() == ["more/s1.off", "s2.OBJ", "s10.off"]
    assert table.columns[:2] == ["file", "base_rule"]
    assert table.width == 85
    assert table["cycles"].dtype.is_integer()
    assert table[2, 2:-1].row(0, named=True) == approx(measure_spine(OPEN[0]).features, abs=1e-8)
    assert table.equals(spine_features(folder, n_jobs=1))
    assert seen[-1] == ("Measuring meshes", 3, 3)


def test_files_and_patterns_may_be_mixed_and_repeated(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert spine_features("**/*.off")["file"].to_list() == ["more/s1.off", "s10.off"]
    assert spine_features(["s10.off", "s*", folder / "s10.off"])["file"].to_list() == ["s10.off", "s2.OBJ"]


def test_meshes_in_memory_are_named_by_key_or_place():
    assert spine_features({"a": OPEN[0]})["file"].to_list() == ["a"]
    assert spine_features(OPEN)["file"].to_list() == ["0", "1", "2"]
    assert spine_features(OPEN[0], segments=4).shape == (1, 49)


def test_every_bad_mesh_is_named_and_may_be_skipped(folder):
    (folder / "empty.ply").touch()
    (folder / "short.off").write_text("OFF\n5 5 0\n")
    with pytest.raises(DataError, match=r"(?s)empty\.ply: .*empty.*short\.off: .*truncated.*skip_bad"):
        spine_features(folder)
    with pytest.warns(DataWarning, match="Left out") as caught:
        assert spine_features(folder, skip_bad=True).height == 3
    assert len(caught) == 2
    with pytest.raises(DataError, match="empty"):
        spine_features(folder / "empty.ply", skip_bad=True)


def test_finding_nothing_is_an_error(tmp_path):
    for source, message in [(tmp_path, "Found no"), (tmp_path / "*.off", "Found no"), ([], "No mesh")]:
        with pytest.raises(DataError, match=message):
            spine_features(source)
    with pytest.raises(DataError, match=r"absent\.off: cannot be read"):
        spine_features(tmp_path / "absent.off")


def test_meshes_in_other_formats_are_not_passed_over_in_silence(folder):
    (folder / "s3.wrl").touch()
    with pytest.warns(DataWarning, match=r"s3\.wrl"):
        spine_features(folder)


def test_guessed_bases_are_marked_and_share_one_warning():
    with pytest.warns(DataWarning, match="'b', 'c': the base was guessed") as caught:
        table = spine_features({"a": OPEN[0], "b": CLOSED, "c": CLOSED})
    assert len(caught) == 1 and table["base_rule"].to_list() == ["opening", "guessed", "guessed"]


class TestBasePoints:
    CONE = Mesh(CLOSED.vertices * (1 + CLOSED.vertices[:, 2:] * [1, 1, 0]), CLOSED.faces)

    def ends(self, meshes, base):
        """Tell which end of each cone became its base."""
        table = spine_features(meshes, base=base)
        assert set(table["base_rule"]) == {"given"}
        return ["narrow" if radius < 1 else "wide" for radius in table["major_0"]]

    @pytest.fixture
    def cones(self, tmp_path):
        return fill(
            tmp_path / "cones", {"d1/a.off": self.CONE, "d2/a.off": self.CONE, "d2/b.1.off": self.CONE}
        )

    @staticmethod
    def points(*names, heights=(0, 3, 3, 0)):
        return pl.DataFrame({"file": names, "x": 0, "y": 0, "z": heights[: len(names)]})

    @pytest.mark.parametrize(
        "names",
        [
            ("d1/a.off", "d2/a.off", "d2/b.1.off"),
            ("d1/a", "./d2/a", "b.1"),
            ("cones/d1/a.off", "\xa0D2\\A.OFF", "b.1.stl"),
            ("C:\\lab\\d1\\a.off", "C:\\lab\\d2\\a.off", "C:\\lab\\d2\\b.1.off"),
        ],
    )
    def test_a_mesh_may_be_named_in_any_usual_way(self, cones, names):
        assert self.ends(cones, self.points(*names)) == ["narrow", "wide", "wide"]

    def test_headers_may_carry_units_and_the_rows_any_order(self, cones, tmp_path):
        path = tmp_path / "bases.csv"
        path.write_text("Base Z (µm),id,File name,base_x,Y_um\n3,1,d2/a,0,0\n0,2,b.1,0,0\n3,3,d1/a,0,0\n")
        assert self.ends(cones, path) == ["wide", "wide", "narrow"]

    def test_names_that_look_like_numbers_stay_as_written(self, tmp_path):
        (tmp_path / "bases.csv").write_text("file;x;y;z\n1.10;0;0;2,9\n1.1;0;0;0,1\n")
        assert self.ends({"1.1": self.CONE, "1.10": self.CONE}, tmp_path / "bases.csv") == ["narrow", "wide"]

    def test_a_dict_or_one_point_will_do(self):
        meshes = {"a": self.CONE, "b": self.CONE}
        assert self.ends(meshes, {"b": (0, 0, 0), "a": np.array([0, 0, 3])}) == ["wide", "narrow"]
        assert self.ends(meshes, (0, 0, 3)) == ["wide", "wide"]

    def test_a_table_for_more_meshes_serves_some_of_them(self, cones):
        with pytest.warns(DataWarning, match="not among those given: 'd1/a.off'"):
            assert self.ends(cones / "d2", self.points("d1/a.off", "d2/a.off", "d2/b.1.off")) == ["wide"] * 2

    def test_a_match_by_file_name_in_spite_of_the_folder_is_pointed_out(self, cones):
        with pytest.warns(DataWarning, match="another folder.*d1/a.off"):
            assert self.ends(cones / "d2/a.off", self.points("d1/a.off")) == ["narrow"]

    def test_a_mesh_without_a_point_is_pointed_out(self):
        table = pl.DataFrame({"file": ["a", "b"], "x": [0, None], "y": [0, None], "z": [0, None]})
        with pytest.warns(DataWarning, match="no point for 'b'"):
            found = spine_features({"a": self.CONE, "b": OPEN[0]}, base=table)
        assert found["base_rule"].to_list() == ["given", "opening"]

    def test_a_table_that_cannot_be_trusted_is_refused(self, cones):
        for table, message in [
            (self.points("a.off"), "row 1: 'a.off' could be 'd1/a.off', 'd2/a.off'"),
            (self.points("d1/a", "d1/a.off"), "row 2: this is a second, different point for d1/a.off"),
            (self.points("c.off"), "No name in the data is that of a mesh"),
            (self.points("b.1", None), "row 2: file is empty"),
            (self.points("b.1", "d1/a", heights=(0, None)), "row 2: the base point is"),
            (self.points("b.1", heights=("top",)), "row 1: the base point is .*top"),
            (self.points("b.1").drop("z"), "no column 'z'"),
        ]:
            with pytest.raises(DataError, match=message):
                spine_features(cones, base=table)


def test_real_spines_are_measured_and_rebuilt(shared):
    files = sorted((shared / "data/spine_meshes/meshes").iterdir())[::8]
    table = spine_features(files)
    assert np.isfinite(table[:, 2:].to_numpy()).all() and set(table["base_rule"]) == {"marked"}
    assert 0.93 < np.median([spine_mesh(row).volume / row["volume"] for row in table.rows(named=True)]) < 1.05
