"""A small file that holds one long text many times must not fill the memory."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.project import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux"),
]

UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))
from pathlib import Path
from classline.reading.files.table_file import TableFile
from classline.project.errors import UserError
try:
    file = TableFile(Path(sys.argv[1]), limited=sys.argv[2] == "whole")
    if sys.argv[2] == "whole":
        file.cells
    else:
        print("rows:", len(next(file.batches())))
except UserError as error:
    print(error)
"""
ROWS = 40_000


def read_under_a_cap(path, how="whole"):
    command = [sys.executable, "-c", UNDER_A_CAP, path, how]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def repeated(length, rows=ROWS):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["x" * length])


def write_parquet(path, column, **options):
    table = pa.table({"note": column, "label": np.arange(len(column)) % 2})
    pq.write_table(table, path, compression="zstd", store_schema=False, **options)
    assert path.stat().st_size < 100_000
    return path


@pytest.mark.parametrize(
    "nested",
    [
        lambda texts: texts,
        lambda texts: pa.ListArray.from_arrays(np.arange(ROWS + 1, dtype=np.int32), texts),
        lambda texts: pa.StructArray.from_arrays([texts], ["inner"]),
    ],
    ids=["plain", "list", "record"],
)
def test_a_long_dictionary_value_in_parquet_is_refused(nested, tmp_path):
    path = write_parquet(tmp_path / "t.parquet", nested(repeated(1_000_000)))
    assert "more than 5 GiB of decoded data" in read_under_a_cap(path)


def test_a_text_that_parquet_stores_as_a_difference_is_refused(tmp_path):
    texts = pa.chunked_array([pa.array(["x" * 1_000_000] * 10)] * 540)
    encoding = {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}
    path = write_parquet(tmp_path / "t.parquet", texts, **encoding)
    assert "more than 5 GiB of decoded data" in read_under_a_cap(path)


def test_predict_reads_such_a_file_a_few_rows_at_a_time(tmp_path):
    path = write_parquet(tmp_path / "t.parquet", repeated(1_000_000))
    assert 0 < int(read_under_a_cap(path, "in pieces").removeprefix("rows:")) <= 100
    path = write_parquet(tmp_path / "t.parquet", repeated(5_000_000))
    assert "a line past the limit" in read_under_a_cap(path, "in pieces")


def test_a_long_shared_text_in_a_workbook_is_refused(tmp_path):
    openpyxl.Workbook().save(tmp_path / "empty.xlsx")
    rows = '<row><c t="s"><v>0</v></c><c><v>1</v></c></row>' * 200_000
    parts = {
        "xl/sharedStrings.xml": f"<sst><si><t>{'x' * 30_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(tmp_path / "empty.xlsx") as empty:
        parts = {name: empty.read(name) for name in empty.namelist()} | parts
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        for name, content in parts.items():
            workbook.writestr(name, content)
    assert "more than 512 MiB of decoded data" in read_under_a_cap(tmp_path / "t.xlsx")
