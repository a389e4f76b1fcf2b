import pytest

import bayesdial as bd


def read(folder, text):
    (folder / "table.txt").write_text(text)
    return bd.read_table(folder / "table.txt")


def test_a_blank_cell_is_refused_since_it_would_shift_its_row(tmp_path):
    with pytest.raises(bd.DataError, match=r"line 3 has fewer cells.*--na"):
        read(tmp_path, "t dir speed\n0 10 1.5\n1    2.5\n2 30 3.5\n3 40 4.5\n4 50 5.5\n")


def test_a_last_line_that_is_cut_short_keeps_its_first_cells(tmp_path):
    with pytest.warns(bd.DataWarning, match="line 7 has fewer cells"):
        table = read(tmp_path, "t dir speed\n" + "0 10 1.5\n" * 5 + "5 60")
    assert table.row(-1) == (5, 60, None)


def test_fortran_exponents_are_numbers(tmp_path):
    assert read(tmp_path, "x y\n1.0D+02 -2.5d-01\n3.0D+00 .5D+01\n").rows() == [(100, -0.25), (3, 5)]
