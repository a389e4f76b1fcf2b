"""Formats that are recognised only to be refused by name, with a way to convert them."""

import re

from bayesdial.errors import DataError
from bayesdial.tables.formats.file_format import FileFormat, FileOptions
from bayesdial.tables.table import Table

_HEAD_BYTES = 2**16
_COMMENTS = rb"(?:\xef\xbb\xbf)?(?:\s*[%#].*\n)*\s*"
_UNPACK = "Unpack it first"
_MESH = "Measure meshes with `bayesdial morphology`, which reads PLY, OBJ, STL and OFF"


def _with(reader: str) -> str:
    return f"Read it with {reader}, and save it as CSV or Parquet"


# How a file starts, what it is, and what to do. No start may fit the header of a table.
_KNOWN: list[tuple[bytes, str, str]] = [
    (
        _COMMENTS + rb"(?i:@relation\s[\s\S]*@(frequency|horizon|equallength)\s)",
        "a .tsf file of forecasting series",
        _with("aeon.datasets.load_from_tsf_file"),
    ),
    (_COMMENTS + rb"(?i:@relation\s)", "a Weka ARFF file", _with("scipy.io.arff.loadarff or Weka")),
    (rb"#VRML |#X3D ", "a VRML mesh", f"Export it as PLY from MeshLab. {_MESH}"),
    (rb"ply\r?\nformat ", "a PLY mesh", _MESH),
    (rb"solid\b.*\n\s*facet normal", "an STL mesh", _MESH),
    (rb"# vtk DataFile", "a VTK file", "Export it as CSV from ParaView"),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "Save it as CSV with writetable in MATLAB"),
    (rb"\x89HDF\r\n", "an HDF5 or NetCDF-4 file", _with("h5py, pandas.read_hdf or xarray")),
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _with("xarray.open_dataset(...).to_dataframe()")),
    (rb"GRIB[\s\S]{3}[\x01\x02]", "a GRIB file", _with("xarray and cfgrib")),
    (rb"SIMPLE  = ", "a FITS file", _with("astropy.table.Table.read")),
    (rb"0 {7}[ -~]{160}\d\d\.\d\d\.\d\d|\xffBIOSEMI", "an EDF or BDF recording", _with("mne.io.read_raw")),
    (rb"TDSm[\s\S]\0", "a LabVIEW TDMS file", _with("nptdms")),
    (rb'"TOB[123]",', "a Campbell TOB file", "Convert it to TOA5 with CardConvert"),
    (rb"SQLite format 3\0", "an SQLite database", _with("polars.read_database")),
    (rb"[\s\S]{8}DUCK[\s\S]\0", "a DuckDB database", "Export a table with COPY ... TO 'table.parquet'"),
    (rb"\0\x01\0\0Standard (Jet|ACE) DB", "an Access database", "Export a table as CSV from Access"),
    (rb"Obj\x01", "an Avro file", _with("polars.read_avro")),
    (rb"ORC[\0-\x08\x11]|ORC\n[\0-\x1f]", "an ORC file", _with("pandas.read_orc")),
    (rb"FEA1\0", "a Feather file of version 1", _with("pandas.read_feather")),
    (rb"\xff{4}[\s\S]{2}\0\0", "an Arrow stream", _with("polars.read_ipc_stream")),
    (rb"\x93NUMPY", "a NumPy array", "Give numpy.load's result, or a panel's .npy path to read_sequences"),
    (rb"\x80[\x02\x03][c}\](]|\x80[\x04\x05]\x95", "a Python pickle", _with("pandas, if you trust it")),
    (rb"\x28\xb5\x2f\xfd", "packed with Zstandard", _UNPACK),
    (rb"\x04\x22\x4d\x18", "packed with LZ4", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb"[\s\S]{257}ustar( {2})?\0", "a tar archive", _UNPACK),
    (rb"RIFF[\s\S]{4}WAVE", "a WAV sound file", _with("scipy.io.wavfile.read")),
    (rb"\x89PNG\r\n|\xff\xd8\xff|II\*\0|MM\0\*", "an image", "Give the table that it was made from"),
    (rb"%PDF-", "a PDF document", "Copy its table into a spreadsheet"),
    (rb"\s*<[\s\S]{0,2000}<WorkflowLog", "an MXML event log", "Export it as XES from ProM or Disco"),
    (rb"(?i:\s*<(!doctype html|html|table))", "an HTML page", _with("pandas.read_html")),
    (rb"(\xef\xbb\xbf)?\s*<\?xml", "XML, and no XES log", _with("pandas.read_xml")),
]


def _known_as(data: bytes) -> tuple[str, str] | None:
    head = data[:_HEAD_BYTES]
    return next(((name, remedy) for start, name, remedy in _KNOWN if re.match(start, head)), None)


def _refuse(data: bytes, source: str, options: FileOptions) -> Table:
    known = _known_as(data)
    assert known is not None
    name, remedy = known
    raise DataError(f"{source} is {name}, which is not read as a table. {remedy}.")


FORMAT = FileFormat(suffixes=(), recognises=lambda data: _known_as(data) is not None, read=_refuse)
