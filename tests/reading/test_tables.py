import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classline.config.columns import Column
from classline.detection.column_types import infer_column
from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.cells.text_columns import text_column
from classline.reading.files.lines import as_text
from tests.samples import customers, parse

TABLE = customers(60)
CLEAN = TABLE.to_csv(index=False)
EUROPEAN = TABLE.assign(joined=pd.to_datetime(TABLE["joined"]).dt.strftime("%d.%m.%Y"))
SAVED = {
    "semicolons.csv": EUROPEAN.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "marked.csv": CLEAN.encode("utf-8-sig"),
    "unicode.txt": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "crlf.csv": CLEAN.replace("\n", "\r\n").encode(),
    "mac.csv": CLEAN.replace("\n", "\r").encode(),
    "blanks.csv": CLEAN.replace("\n", "\n\n,,,,,,\n").encode(),
    "titled.csv": ("Customers, spring export\n\n" + CLEAN).encode(),
    "padded title.csv": ("Customers,,,,,,\n" + CLEAN).encode(),
    "spaced.csv": CLEAN.replace(",", " , ").encode(),
    "money.csv": TABLE.assign(spend=TABLE["spend"].map("${:,.2f}".format))
    .to_csv(index=False)
    .encode(),
    "gaps.csv": TABLE.replace("", "#N/A").to_csv(index=False).encode(),
    "totals.csv": f"{CLEAN},{TABLE['spend'].sum():.0f},,,,,Summe\n".encode(),
    "summed.csv": f'{CLEAN}All,"{TABLE["spend"].sum():,.2f}",,,,Total,60 rows\n'.encode(),
    "decomposed.csv": CLEAN.replace("é", "e\u0301").encode(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
}


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.inputs, other.inputs)
    pd.testing.assert_frame_equal(one.index, other.index)


def test_a_clean_table_is_understood(read):
    dataset = read(CLEAN)
    types = [column.type for column in dataset.info.input_schema.columns.values()]
    assert types == ["id", "number", "number", "category", "boolean", "date"]
    assert dataset.inputs["spend"].tolist() == TABLE["spend"].tolist()
    assert dataset.inputs["joined"].dt.strftime("%Y-%m-%d").tolist() == TABLE["joined"].tolist()
    assert dataset.inputs["visits"].isna().sum() == 5
    assert dataset.index["label"].tolist() == TABLE["churn"].tolist()


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_same_rows(read, name):
    assert_same(read(SAVED[name], name), read(CLEAN))


def test_excel_parquet_and_zip_give_the_same_rows(read, tmp_path):
    typed = TABLE.assign(
        joined=pd.to_datetime(TABLE["joined"]),
        visits=pd.to_numeric(TABLE["visits"]),
        member=TABLE["member"] == "yes",
    )
    typed.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    typed.astype({"spend": "float32"}).to_parquet(tmp_path / "t.parquet")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    for name in ("t.xlsx", "t.parquet", "t.zip"):
        assert_same(read(None, name), read(CLEAN))


def test_a_test_file_matches_columns_by_name_and_may_use_the_other_decimal_mark(read, tmp_path):
    other = TABLE.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()}")
    other.to_csv(tmp_path / "test.csv", index=False, sep=";", decimal=",")
    dataset = read(CLEAN, test=tmp_path / "test.csv")
    pd.testing.assert_frame_equal(dataset.inputs[60:].reset_index(drop=True), dataset.inputs[:60])
    assert dataset.index["official_test"].sum() == 60


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("39.1;3750;a\n40.2;950;b", "39,1;3.750;a\n40,2;950;b"),
        ("39,1;3750;a\n40,2;950;b", "39.1;3,750;a\n40.2;950;b"),
        ("39.1;3.750,0;a\n40.2;950,0;b", "39.1;3.750;a\n40.2;950;b"),
    ],
)
def test_thousands_in_a_test_file_follow_the_marks_of_its_other_columns(
    read, tmp_path, train, test
):
    (tmp_path / "test.csv").write_text(f"length;mass;label\n{test}")
    dataset = read(f"length;mass;label\n{train}", test=tmp_path / "test.csv")
    assert dataset.inputs["mass"].tolist() == [3750, 950] * 2


@pytest.mark.parametrize(
    "columns",
    [
        {"signed": [1, -1] * 10 + [2, 2]},
        {"sparse": [0] * 19 + [1, 2, 3]},
        {"count": [1] * 21 + [21], "b": [3, 4] * 11, "c": [5, 7] * 11},
        {"rising": [n * n for n in range(22)]},
    ],
)
def test_a_last_row_that_equals_a_sum_by_chance_is_kept(read, columns):
    assert len(read(pd.DataFrame(columns | {"y": [0, 1] * 11}).to_csv(index=False)).index) == 22


def test_a_total_of_numeric_labels_is_no_class(read):
    rows = "".join(f"{n},5;{n % 2}\n" for n in range(20))
    dataset = read(f"spend;churn\n{rows}200;10\n")
    assert set(dataset.index["label"]) == {"0", "1"}
    assert "line 22, which adds up" in dataset.info.notes[0]


def test_a_file_without_a_header_keeps_its_first_row(read):
    dataset = read(
        "5.1,3.5,setosa\n4.9,3.0,setosa\n6.3,3.3,virginica\n5.8,2.7,virginica\n\n", "i.data"
    )
    assert dataset.inputs["column_1"].tolist() == [5.1, 4.9, 6.3, 5.8]


def test_a_title_may_be_the_name_of_the_label(read):
    assert_same(read("Churn\n" + CLEAN, label="churn"), read(CLEAN))


def test_a_header_of_numbers_is_still_a_header(read):
    assert list(read("2021,2022,2023,kind\n4,9,1,a\n5,3,2,b\n7,7,3,a\n").inputs) == [
        "2021",
        "2022",
        "2023",
    ]


def test_labels_are_text_as_typed_and_rows_without_one_are_counted(read):
    dataset = read("x,label\n1,NA\n2,None\n3,01\n4,1\n5,\n6,NA\n")
    assert dataset.index["label"].fillna("(none)").tolist() == [
        "NA",
        "None",
        "01",
        "1",
        "(none)",
        "NA",
    ]
    assert dataset.info.notes == ["Rows left out for having no label: 1."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,label\n1,\0a\n", "Save it as CSV UTF-8"),
        ("x,x,label\n1,2,a\n", "line 1: 2 columns are named 'x'"),
        ('x,label\n1,"a\nb"\n2,b,9\n3,a\n4,b\n', "line 4: 3 cells"),
        ('x,label\n1,a\n2,"b\n3,a\n', "line 3: a quote is not closed"),
        ("x,label\n1,a\n2,a\n", "only 'a'"),
        ("x;label\n1,5;a\n2.5;b\n3,5;a\n", "line 3: 'x' holds '2.5'"),
        ("x;label\n1,500;a\n2;b\n3;a\n", "may mark decimals or thousands"),
        ("day,label\n01/02/2024,a\n03/04/2024,b\n05/04/2024,a\n", "--dates dmy"),
        (CLEAN.replace(str(TABLE["spend"][39]), "0.2cm"), "line 41: 'spend' holds '0.2cm'"),
        (
            TABLE.drop(columns="churn").rename(columns={"spend": "target"}).to_csv(),
            "continuous numbers",
        ),
        ("x,label\n" + "".join(f"1,c{n // 2}\n" for n in range(2002)), "The limit is 1,000"),
        (",".join(f"c{n}" for n in range(200_001)), "The limit is 200,000"),
    ],
    ids=lambda value: value[:25],
)
def test_an_ambiguous_or_broken_file_gets_its_cause(read, content, message):
    with pytest.raises(UserError) as error:
        read(content)
    assert message in str(error.value)


def test_options_settle_what_the_cells_cannot(read):
    content = "day;x;label\n01/02/2024;1,500;a\n03/04/2024;2;b\n05/04/2024;3;a\n"
    inputs = read(content, dates="dmy", decimal=",").inputs
    assert (inputs["day"][0], inputs["x"][0]) == (pd.Timestamp("2024-02-01"), 1.5)


def test_a_small_archive_of_too_much_data_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 2**20)
    with pytest.raises(UserError, match="of decoded data"):
        read(gzip.compress(b"1,a\n" * 2**19), "t.csv.gz")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx", "t.parquet"])
def test_a_damaged_file_is_named(read, name):
    with pytest.raises(UserError, match=f"{name} cannot be read"):
        read(gzip.compress(CLEAN.encode())[:200], name)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("n", map(str, range(50)), "id"),
        ("receipt", (str(1000 + 3 * n + n % 2) for n in range(200)), "id"),
        ("Invoice No.", ["7001", "9003", "8120"], "id"),
        ("patient_id", [f"P{n}" for n in range(10)] * 5, "id"),
        ("store_id", list(map(str, range(30))) * 5, "category"),
        ("category_id", list(map(str, range(100))) * 2, "category"),
        ("number of rooms", ["1", "2", "3"] * 10, "number"),
        ("start", [f"{n % 24}:{n + 10}" for n in range(40)], "date"),
        ("PassengerId", map(str, range(0, 5000, 100)), "id"),
        ("price", map(str, range(0, 5000, 100)), "number"),
        ("paid", map(str, [3, 4] * 25), "number"),
        ("postcode", ["01234", "90210"] * 25, "category"),
        ("rooms", ["1", "2", "3", "4+"] * 10, "category"),
        ("note", [f"called about order number {n}" for n in range(50)], "text"),
        ("note", [f"我的第{n}张卡还没有收到怎么办" for n in range(50)], "text"),
        ("note", [f"บัตรของฉันยังไม่มาถึง{n}" for n in range(50)], "text"),
        ("city", ["New York", "San Diego", "東京"] * 20, "category"),
        ("country", ["Chad"] * 50, "constant"),
        ("cancelled", ["x", ""] * 25, "category"),
        ("seen", ["13/01/2024 09:30", "01/02/2024 17:00"], "date"),
    ],
)
def test_a_column_gets_its_type(name, cells, kind):
    assert infer_column(name, text_column(pd.Series(list(cells))), "t.csv").type == kind


def test_numbers_as_spreadsheets_show_them():
    cells = pd.Series(["$1,234.50", "12%", "#N/A", "(7)", "\u22123", "1e3", "1 000", "-€2", "abc"])
    values, unread = parse(cells, Column(type="number"))
    np.testing.assert_array_equal(values, [1234.5, 0.12, np.nan, -7, -3, 1000, 1000, -2, np.nan])
    assert unread.tolist() == ["abc"]


@given(st.lists(st.floats(-1e30, 1e30), min_size=1), st.sampled_from(".,"))
def test_a_typed_number_survives_whatever_the_stored_decimal_mark(values, mark):
    cells = pd.Series([as_text(value) for value in [*values, 1.234]], dtype="str")
    assert parse(cells, Column(type="number", decimal=mark))[0].tolist() == [*values, 1.234]
