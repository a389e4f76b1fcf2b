import errno
import io
import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bayesdial.errors import DataError
from bayesdial.runtime.scratch import ScratchFile

ARRAYS = arrays(st.sampled_from(["uint8", "int64", "float64"]), array_shapes(min_side=0))


@settings(max_examples=40)
@given(st.lists(st.lists(ARRAYS, max_size=3), max_size=3))
def test_values_come_back_as_they_were_put(values):
    scratch = ScratchFile()
    aside = [scratch.put({"arrays": value}) for value in values]
    for own, value in zip(aside, values, strict=True):
        for found, expected in zip(own.get()["arrays"], value, strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)


def test_an_edit_does_not_reach_the_file():
    aside = ScratchFile().put(np.arange(3))
    aside.get()[:] = 7
    assert aside.get().tolist() == [0, 1, 2]


def test_the_folder_stays_empty_and_the_file_goes_with_its_last_value(tmp_path, monkeypatch):
    files, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **how: files.append(make(**how)) or files[-1])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    aside = ScratchFile().put(np.arange(3))
    assert not list(tmp_path.iterdir()) and not files[0].closed
    del aside
    assert files[0].closed


def test_a_full_disk_is_named(monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            if self.tell() >= 100:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[:100])

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **how: Full())
    with pytest.raises(DataError, match=r"Cannot keep working data in .*No space left.*set TMPDIR"):
        ScratchFile().put(np.arange(1000))
