"""A small file that decodes to gigabytes is refused before its memory is allocated."""

import gzip
import io
import json
import struct
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from classline.reading.files.table_file import TableFile
from tests.project import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")

# Opens the files as prediction does, which has no limit on a table's length.
READ_UNDER_CAP = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from pathlib import Path
from classline.project.errors import UserError
from classline.reading.files.table_file import TableFile
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        TableFile(path, limited=False, preserve_rows=True)
    except UserError as error:
        print(json.dumps([path.name, str(error)]), flush=True)
"""
TOO_MUCH_DATA = "more than 512 MiB of decoded data"
LONG_TEXT = "x" * 30_000


def build_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def build_ods(*sheets):
    tables = (
        f'<table:table table:name="{n}">{rows}</table:table>' for n, rows in enumerate(sheets)
    )
    return build_zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:spreadsheet>{''.join(tables)}</office:spreadsheet>",
        }
    )


def build_ods_row(*cells, repeats=1):
    attribute = f'table:number-rows-repeated="{repeats}"'
    return f"<table:table-row {attribute}>{''.join(cells)}</table:table-row>"


def build_ods_cell(text=None, repeats=1):
    start = f'<table:table-cell table:number-columns-repeated="{repeats}"'
    if text is None:
        return f"{start}/>"
    return f'{start} office:value-type="string"><text:p>{text}</text:p></table:table-cell>'


def build_sparse_ods_sheet(row_count, column_count):
    first = build_ods_row(
        build_ods_cell("a"), build_ods_cell(repeats=column_count - 2), build_ods_cell("b")
    )
    return first + build_ods_row(build_ods_cell(), repeats=row_count - 2) + first


def build_xlsx(rows, merged_range=None):
    empty = io.BytesIO()
    openpyxl.Workbook().save(empty)
    with zipfile.ZipFile(empty) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    merges = f'<mergeCells><mergeCell ref="{merged_range}"/></mergeCells>' if merged_range else ""
    sheet = f"<worksheet><sheetData>{rows}</sheetData>{merges}</worksheet>"
    return build_zip(members | {"xl/worksheets/sheet1.xml": sheet})


def build_xlsx_cell(reference, text="1"):
    return f'<c r="{reference}" t="str"><v>{text}</v></c>'


def build_xlsb(last_row, last_column):
    def pack_record(record_type, content=b""):
        head = [record_type] if record_type < 128 else [record_type % 128 + 128, record_type // 128]
        return bytes([*head, len(content)]) + content

    def pack_text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def pack_number(row, column):
        return pack_record(0, struct.pack("<I13x", row)) + pack_record(
            5, struct.pack("<IId", column, 0, 1.5)
        )

    sheets = pack_record(
        0x9C, struct.pack("<II", 0, 1) + pack_text("rId1") + pack_text("One")
    ) + pack_record(0x90)
    cells = pack_number(0, 0) + pack_number(last_row, last_column)
    relation = '<Relationship Id="rId1" Type="worksheet" Target="worksheets/sheet1.bin"/>'
    return build_zip(
        {
            "xl/workbook.bin": sheets + pack_record(0x9D) + pack_record(0x84),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{relation}</Relationships>",
            "xl/worksheets/sheet1.bin": pack_record(0x94, bytes(16))
            + pack_record(0x91)
            + cells
            + pack_record(0x92)
            + pack_record(0x82),
        }
    )


def build_stata(column, **options):
    """Write a short text in every row, and then replace its one stored copy with a long one."""
    content = io.BytesIO()
    pd.DataFrame({"note": column}).to_stata(content, write_index=False, version=118, **options)
    short = struct.pack("<I", 6) + b"short\0"
    long = struct.pack("<I", len(LONG_TEXT) + 1) + LONG_TEXT.encode() + b"\0"
    data = bytearray(content.getvalue().replace(short, long))
    value_labels_entry = data.index(b"<map>") + 5 + 11 * 8
    struct.pack_into("<Q", data, value_labels_entry, data.index(b"<value_labels>"))
    return bytes(data)


def build_parquet(column):
    content = io.BytesIO()
    pq.write_table(pa.table({"note": column}), content)
    return content.getvalue()


def build_json_line(record):
    return json.dumps(record).encode()


def build_nested_record(depth, value):
    return value if depth == 0 else {"k" * 100: build_nested_record(depth - 1, value)}


CASES = {
    "repeated_text.ods": (
        lambda: build_ods(build_ods_row(build_ods_cell(LONG_TEXT, 100), repeats=10_000)),
        TOO_MUCH_DATA,
    ),
    "repeated_cells.ods": (
        lambda: build_ods(build_ods_row(build_ods_cell("v", 40), repeats=10**6)),
        TOO_MUCH_DATA,
    ),
    "repeated_spaces.ods": (
        lambda: build_ods(build_ods_row(build_ods_cell('<text:s text:c="2000000000"/>'))),
        TOO_MUCH_DATA,
    ),
    "distant_value.ods": (
        lambda: build_ods(build_sparse_ods_sheet(90_000, 1000)),
        "row 90,000 and column 1,000",
    ),
    "many_sheets.ods": (
        lambda: build_ods(*[build_sparse_ods_sheet(10_000, 1000)] * 20),
        "50,000,000 cells",
    ),
    "distant_value.xlsx": (
        lambda: build_xlsx(f"<row>{build_xlsx_cell('A1')}{build_xlsx_cell('CL1000000')}</row>"),
        "row 1,000,000 and column 90",
    ),
    "no_references.xlsx": (
        lambda: build_xlsx(
            f'<row>{"<c><v>1</v></c>" * 999}</row><row r="900000"><c><v>1</v></c></row>'
        ),
        "row 900,000 and column 999",
    ),
    "merged_text.xlsx": (
        lambda: build_xlsx(
            f"<row>{build_xlsx_cell('A1', LONG_TEXT)}{build_xlsx_cell('B200000')}</row>",
            "A1:A200000",
        ),
        TOO_MUCH_DATA,
    ),
    "distant_value.xlsb": (lambda: build_xlsb(90_000, 1000), TOO_MUCH_DATA),
    "repeated_text.dta": (
        lambda: build_stata(["short"] * 50_000, convert_strl=["note"]),
        TOO_MUCH_DATA,
    ),
    "repeated_label.dta": (
        lambda: build_stata(pd.Categorical.from_codes([0] * 50_000, [LONG_TEXT])),
        TOO_MUCH_DATA,
    ),
    "long_key.jsonl": (
        lambda: build_json_line({"k" * 10**6: [0] * 100_000}),
        "nested key of 1,000,000 characters",
    ),
    "many_long_keys.jsonl": (
        lambda: build_json_line({"k" * 9000: [0] * 190_000}),
        "16,777,216 characters in total",
    ),
    "deep_keys.jsonl": (
        lambda: build_json_line(build_nested_record(200, [0] * 100_000)),
        "The limit is 10,000",
    ),
    "different_keys.jsonl": (
        lambda: b"\n".join(build_json_line({f"k{index}": 1}) for index in range(30_000)),
        "omit more than 500,000,000 values",
    ),
    "empty_records.json.gz": (
        lambda: gzip.compress(b"[" + b"{}," * 50_000_000 + b"{}]", compresslevel=1),
        "50,000,000 cells",
    ),
    "long_field.parquet": (
        lambda: build_parquet([[{"k" * 9000: 1}] * 200_000]),
        "a line past the limit",
    ),
    "long_heading.csv": (
        lambda: f"title,{'h' * 9000}\n{'a,' * 150_000}a\n{'1,' * 150_000}1\n".encode(),
        "characters in total",
    ),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    directory = tmp_path_factory.mktemp("expanding")
    for name, (build_content, _) in CASES.items():
        (directory / name).write_bytes(build_content())
        assert (directory / name).stat().st_size < 2e6
    command = [sys.executable, "-c", READ_UNDER_CAP, directory]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return dict(map(json.loads, result.stdout.splitlines()))


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_an_expanding_file_is_refused_within_a_memory_cap(refusals, name):
    assert refusals[name].startswith(name)
    assert CASES[name][1] in refusals[name]


def read_rows(path, content):
    path.write_bytes(content)
    file = TableFile(path)
    return [file.names, *(values for batch in file.batches() for _, values in batch)]


def test_empty_cells_after_the_last_value_do_not_count(tmp_path):
    padding = build_ods_cell(repeats=16_382)
    header = build_ods_row(build_ods_cell("x"), build_ods_cell("y"), padding)
    rows = build_ods_row(build_ods_cell("1", 2), padding, repeats=2)
    ods = build_ods(header + rows + build_ods_row(padding, repeats=1_048_000))
    assert read_rows(tmp_path / "t.ods", ods) == [["x", "y"], ["1", "1"], ["1", "1"]]

    cells = build_xlsx_cell("A1", "x") + build_xlsx_cell("A2") + '<c r="XFD1048576" s="0"/>'
    assert read_rows(tmp_path / "t.xlsx", build_xlsx(f"<row>{cells}</row>")) == [["x"], ["1"]]


def test_files_of_the_same_kinds_within_the_limits_are_read(tmp_path):
    assert read_rows(tmp_path / "t.xlsb", build_xlsb(1, 0))[1:] == [["1.5"], ["1.5"]]
    stata = build_stata(["short"] * 2, convert_strl=["note"])
    assert read_rows(tmp_path / "t.dta", stata) == [["note"], [LONG_TEXT], [LONG_TEXT]]
