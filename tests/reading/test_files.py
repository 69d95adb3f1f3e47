"""Encodings, archives, workbooks, nested records and headers."""

import gzip
import json
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from classline.dataset.utc_offsets import get_offset_column
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.detection.description import describe
from classline.project.errors import UserError
from classline.reading import limits
from classline.workspace.dataset_files import read_dataset_file, write_source

ROWS = pd.DataFrame({"x": np.arange(12) / 4, "y": [3, 5, 4] * 4, "label": ["a", "b"] * 6})
CLEAN = ROWS.to_csv(index=False)
BODY = CLEAN.partition("\n")[2]
WESTERN = [
    "München Köln Düsseldorf Größe Straße gekündigt Müller weiß Österreich",
    "Orléans Besançon résilié fidèle Nîmes Genève août Hélène Noël cœur",
    "Málaga Cádiz año España sí León Muñoz pequeño Córdoba Ávila",
    "São não Brasília Conceição preço médio Goiânia região Évora",
    "Forlì città sì qualità Cantù più età Niccolò perché",
    "Malmö Göteborg Västerås hög låg Umeå Åsa kön",
    "København Århus Næstved høj blå Søren Tromsø",
    "Jyväskylä kyllä Hämeenlinna ikä pöytä",
    "België café Curaçao één Fryslân",
    "Reykjavík Þór Hafnarfjörður já Ísafjörður",
    "£12 €5 25°C it\u2019s “ok” µg m² café naïve",
]
OTHER_LATIN = [
    ("cp1250", "Kraków Łódź część błąd Gdańsk Wrocław średni"),
    ("cp1250", "Plzeň Břeclav Děčín žena muž špatný"),
    ("cp1250", "Győr Pécs nő férfi idős fű"),
    ("cp1254", "İstanbul hay\u0131r kad\u0131n yaş Muğla düşük"),
    ("mac-roman", "München Köln Größe Straße"),
]
OTHERS = [
    ("cp1251", "Москва нет Омск высокий низкий"),
    ("cp1251", "да нет"),
    ("cp1253", "Αθήνα όχι πόλη"),
    ("cp932", "東京 大阪 はい いいえ"),
]


def of_words(words, seed=0):
    towns = np.random.default_rng(seed).choice(words, 40).tolist()
    table = pd.DataFrame({"age": [30, 41] * 20, "town": towns, "label": ["yes", "no"] * 20})
    return table.to_csv(index=False), towns


@pytest.mark.parametrize("words", WESTERN, ids=range(len(WESTERN)))
def test_western_european_files_are_read_without_a_question(read, words):
    for seed, count in enumerate((2, 4, 10)):
        some = np.random.default_rng(seed).permutation(words.split())[:count]
        text, towns = of_words([*some, "other"], seed)
        assert read(text.encode("cp1252")).inputs["town"].tolist() == towns


@pytest.mark.parametrize(("encoding", "words"), OTHERS, ids=range(len(OTHERS)))
def test_another_encoding_is_asked_for_and_stored(read, encoding, words):
    text, towns = of_words(words.split())
    with pytest.raises(UserError, match=r"may read '.+' or '.+'\. Say which: --encoding"):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding=encoding).inputs["town"].tolist() == towns
    assert [reading.encoding for reading in read.source.files.values()] == [encoding]
    assert read(text, encoding=encoding).inputs["town"].tolist() == towns


@pytest.mark.parametrize("words", WESTERN, ids=range(len(WESTERN)))
def test_so_are_those_of_mostly_numbers(read, words):
    table = pd.DataFrame(np.random.default_rng(0).normal(9, 2, (40, 8)).round(2)).add_prefix("x")
    for word in words.split():
        text = table.assign(label=[word, "other"] * 20).to_csv(index=False, sep=";", decimal=",")
        assert read(text.encode("cp1252")).index["label"][0] == word


@pytest.mark.parametrize(("encoding", "words"), OTHER_LATIN, ids=range(len(OTHER_LATIN)))
def test_another_latin_encoding_shows_in_what_add_prints(read, tmp_path, encoding, words):
    text, towns = of_words(words.split())
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    misread = towns[0].encode(encoding).decode("cp1252")
    printed = describe("t", added(tmp_path / "t.csv", None, Choices()))
    assert f"In cp1252, a cell of t.csv reads {misread!r}. If that is wrong, name its" in printed
    assert read(None, encoding=encoding).inputs["town"].tolist() == towns


def test_an_accent_far_down_decides_the_encoding(read):
    content = "town,label\n" + "Bonn,a\nUlm,b\n" * 20_000 + "Köln,a\n"
    assert read(content.encode("cp1252")).inputs["town"].iloc[-1] == "Köln"


def test_a_zip_of_several_tables_or_none_stops(read, tmp_path):
    zipfile.ZipFile(tmp_path / "t.zip", "w").close()
    with pytest.raises(UserError, match="holds no table"):
        read(None, "t.zip")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("test.csv", ROWS[:4].to_csv(index=False))
        archive.writestr("train.csv", CLEAN)
    with pytest.raises(UserError, match=r"test\.csv, train\.csv\. Name one with --sheet"):
        read(None, "t.zip")
    assert len(read(None, "t.zip", sheet="train.csv").index) == 12


def workbook(path, rows, merged=(), **other_sheets):
    book = openpyxl.Workbook()
    for title, content in {"Sheet": rows, **other_sheets}.items():
        sheet = book[title] if title in book else book.create_sheet(title)
        for row in content:
            sheet.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_the_chosen_member_of_a_zip_is_remembered(read, tmp_path, suffix):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name, rows in (("may", ROWS), ("june", ROWS[:4])):
            save = rows.to_excel if suffix == "xlsx" else rows.to_parquet
            save(file := tmp_path / f"{name}.{suffix}", index=False)
            archive.write(file, file.name)
    assert len(read(None, "t.zip", sheet=f"june.{suffix}").index) == 4


@pytest.mark.parametrize(("tables", "sheet"), [(1, None), (1, "t.xlsx"), (2, "june")])
def test_a_sheet_is_chosen_in_a_zipped_workbook(read, tmp_path, tables, sheet):
    rows = [list(ROWS), *ROWS.to_numpy().tolist()]
    workbook(tmp_path / "t.xlsx", rows if tables == 2 else [["Notes"]], June=rows[:5])
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.write(tmp_path / "t.xlsx", "t.xlsx")
        archive.writestr("README.txt", "Made in June")
    assert len(read(None, "t.zip", sheet=sheet).index) == 4


def test_a_sheet_is_chosen_where_several_hold_tables(read, tmp_path):
    rows = [list(ROWS), *ROWS.to_numpy().tolist()]
    workbook(tmp_path / "t.xlsx", [["Notes"], ["Made in May"]], May=rows, June=rows[:5])
    with pytest.raises(UserError, match=r"May, June\. Name one with --sheet"):
        read(None, "t.xlsx")
    assert len(read(None, "t.xlsx", sheet="june").index) == 4


def test_a_merged_cell_counts_in_every_cell_that_it_covers(read, tmp_path):
    above = [["Trees"], ["Leaf", None, "Stem", None, "kind"], ["len", "wid", "len", "girth"]]
    rows = [[n / 2, n % 3, n % 4, n % 5, "oak" if n < 5 else "elm"] for n in range(10)]
    merged = ["A1:E1", "A2:B2", "C2:D2", "E2:E3", "E4:E8", "E9:E13"]
    workbook(tmp_path / "t.xlsx", above + rows, merged)
    dataset = read(None, "t.xlsx", label="kind")
    assert list(dataset.inputs) == ["Leaf len", "wid", "Stem len", "girth"]
    assert dataset.index["label"].tolist() == ["oak"] * 5 + ["elm"] * 5


def test_styles_that_are_not_valid_do_not_matter(read, tmp_path):
    ROWS.to_excel(tmp_path / "good.xlsx", index=False, engine="openpyxl")
    with (
        zipfile.ZipFile(tmp_path / "good.xlsx") as good,
        zipfile.ZipFile(tmp_path / "t.xlsx", "w") as bad,
    ):
        for name in good.namelist():
            bad.writestr(name, good.read(name).replace(b"</fills>", b"<fill/></fills>"))
    assert read(None, "t.xlsx").inputs.equals(read(CLEAN).inputs)


def test_an_opendocument_sheet(read, tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = ("".join(map(cell.format, line.split(","))) for line in CLEAN.splitlines())
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="One">{table}</table:table>')
    assert read(None, "t.ods").inputs.equals(read(CLEAN).inputs)


def test_parquet_types_and_a_folder_of_parts(read, tmp_path):
    table = ROWS.assign(
        wait=pd.to_timedelta(ROWS["y"], "min"),
        price=[Decimal("1.250"), Decimal("700.000")] * 6,
        vector=[[n / 2, -n] for n in ROWS["y"]],
        at=pd.date_range("2024-03-01 09:00", periods=12, tz="Europe/Paris"),
    )
    table.to_parquet(tmp_path / "parts", partition_cols=["label"], index=False)
    (tmp_path / "parts/_SUCCESS").touch()
    dataset = read(None, "parts")
    assert dataset.index["label"].tolist() == ["a"] * 6 + ["b"] * 6
    assert dict(dataset.inputs.iloc[0]) == {
        **{"x": 0, "y": 3, "wait": 180, "price": 1.25, "vector.0": 1.5, "vector.1": -3},
        "at": pd.Timestamp("2024-03-01 09:00"),
        get_offset_column("at"): 3600,
    }


def test_json_lines_may_nest_and_leave_keys_out(read):
    records = [
        {"label": "a", "size": {"w": 1.234}},
        {"label": "b", "size": {"w": 5}, "tags": ["x", "y"]},
    ]
    inputs = read("\n\n".join(map(json.dumps, records * 2)), "t.jsonl").inputs
    assert inputs["size.w"].tolist() == [1.234, 5] * 2
    assert inputs["tags"].fillna("").tolist() == ["", "x, y"] * 2
    with pytest.raises(UserError, match="line 1: this is not one JSON object"):
        read(json.dumps(records[0], indent=1), "t.json")


HEADERS = {
    "units": "x,y,label\ncm,kg,\n" + BODY,
    "dashes": "x,y,label\n-,-,\n" + BODY,
    "headings": "Sizes,,label\nx,y,\n" + BODY,
    "details": "Exported:,2024-05-01\nBy:,Ann\n\n" + CLEAN,
    "separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "joined": ROWS[:6].to_csv(index=False) + "\ufeff" + ROWS[6:].to_csv(index=False),
    "saved index": ROWS.set_axis([7, 993, 12] * 4).to_csv(),
    "row names from R": ROWS.set_axis(range(1, 13)).to_csv(sep="\t", index_label=False),
}


@pytest.mark.parametrize("name", HEADERS)
def test_the_header_is_found(read, name):
    assert read(HEADERS[name]).inputs.equals(read(CLEAN).inputs)


def test_the_header_can_be_named_and_a_note_below_is_no_class(read):
    assert len(read("cat,0.5,b\ndog,ant,c\n" + "ant,1,b\nbee,2,c\n" * 3, header=2).index) == 6
    assert len(read("cat,big,b\n" + "ant,tiny,d\nbee,wee,c\n" * 3, header=0).index) == 7
    noted = read(ROWS.iloc[:, ::-1].to_csv(index=False) + "\nSource: a survey\n")
    assert set(noted.index["label"]) == {"a", "b"}


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(read):
    content = 'size\tx\tlabel\nbig\t1\ta\n"big\t2\tb\nsmall\t3\ta\nbig"\t4\tb\nsmall\t5\tb\n'
    with pytest.raises(UserError, match=r"line 3: a quote .* up to line 5"):
        read(content, "t.tsv")
    assert len(read('text,label\n"well, yes\nand no",a\nfine,b\nfine,a\n').index) == 3


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("ROWS", "1,000 rows"),
        ("CELLS", "1,000 cells"),
        ("TABLE_BYTES", "decoded"),
        ("LINE_LENGTH", "line"),
    ],
)
def test_each_limit_stops_a_packed_file(read, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 1000)
    with pytest.raises(UserError, match=f"{message}.*limit"):
        read(gzip.compress(b"x,label\n" + b"1,a\n2,b\n" * 600 + b"3" * 2000 + b",a\n"), "t.csv.gz")


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.zip", "t.xlsx", "t.parquet", "t.jsonl"])
def test_a_damaged_file_is_read_or_named_and_nothing_else(read, tmp_path, name):
    path, random = tmp_path / name, np.random.default_rng(0)
    {
        "xlsx": lambda: ROWS.to_excel(path, engine="openpyxl"),
        "parquet": lambda: ROWS.to_parquet(path),
        "jsonl": lambda: ROWS.to_json(path, orient="records", lines=True),
    }.get(path.suffix[1:], lambda: ROWS.to_csv(path))()
    whole, stops = np.frombuffer(path.read_bytes(), np.uint8), []
    for _ in range(15):
        content = whole[: None if random.random() < 0.8 else random.integers(len(whole))].copy()
        content[random.random(len(content)) < 3 / len(whole)] = random.integers(256)
        try:
            read(content.tobytes(), name)
        except UserError as error:
            stops.append(str(error))
    assert any(name in stop for stop in stops)


def test_the_datasets_file_holds_any_name(read, tmp_path, monkeypatch):
    names = ["null", "a: b", "#1", "it's", '"x"', "12", "[", "größe €", "a\\b", "\x1b[0m", "- a"]
    read(ROWS.assign(**dict.fromkeys(names, ROWS["y"])).to_csv(index=False, sep="\t"))
    monkeypatch.chdir(tmp_path)
    for keep_the_rest in (False, True):
        write_source("odd", read.source, keep_the_rest)
        assert read_dataset_file("odd").source == read.source
    assert read.source.key[2:] == names
