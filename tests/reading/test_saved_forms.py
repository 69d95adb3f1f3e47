"""Random tables, saved in random ways, come back as they were."""

import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from classline.dataset.utc_offsets import drop_offsets

WORDS = ["plus", "Crème fraîche", "a, b", 'the "best"', "two\nlines", "semi;colon", "Müller"]
DATES = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]
CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %H:%M:%S+02:00", " %H:%M UTC"]
TRUTHS = [("no", "yes"), ("FALSE", "TRUE"), ("False", "True"), ("N", "Y"), ("FALSCH", "WAHR")]


def pick(random, options):
    return options[random.integers(len(options))]


def random_table(random):
    rows = int(random.integers(30, 150))
    days = pd.to_timedelta(random.integers(0, 3000, rows), "D")
    columns = {
        "amount": random.normal(0, 10.0 ** random.integers(1, 7), rows).round(2),
        "count": random.integers(0, 20, rows) * 300.0,
        "seen": (pd.Timestamp("2015-01-01") + days).astype("datetime64[us]"),
        "kind": pd.Series(random.choice(WORDS, rows), dtype="str"),
        "paid": random.integers(0, 2, rows).astype(float),
    }
    others = random.permutation(list(columns)[1:])[: random.integers(1, 5)]
    table = pd.DataFrame({name: columns[name] for name in random.permutation(["amount", *others])})
    table = table.mask(random.random(table.shape) < 0.05)
    if "seen" in table and random.random() < 0.5:
        table["seen"] += pd.to_timedelta(random.integers(0, 1440, rows), "min")
    return table, pd.Series(random.choice(["left", "stayed"], rows), dtype="str")


def as_typed(table, random, decimal):
    """Each cell as a spreadsheet in some country shows it."""
    thousands = pick(random, ["", "\u00a0", "'", "," if decimal == "." else "."])
    marks = str.maketrans({",": thousands, ".": decimal})
    money = pick(random, ["{}", "{} €", "£{}", "{} kg"])
    has_time = "seen" in table and (table["seen"].dt.hour > 0).any()
    date, truth = pick(random, DATES) + pick(random, CLOCKS[int(has_time) :]), pick(random, TRUTHS)
    writers = {
        "amount": lambda value: money.format(f"{value:,.2f}".translate(marks)),
        "count": lambda value: f"{value:,.0f}".translate(marks),
        "seen": lambda value: value.strftime(date),
        "kind": str,
        "paid": lambda value: truth[int(value)],
    }
    gap = pick(random, ["", "NA", "#N/A", "null", "?"])
    return pd.DataFrame(
        {n: [gap if pd.isna(v) else writers[n](v) for v in table[n]] for n in table}
    )


def save_text(table, labels, random, folder):
    separator = pick(random, ",;\t|")
    cells = as_typed(table, random, pick(random, ".,")).assign(label=labels)
    rows = [list(cells), *cells.to_numpy().tolist()]
    if random.random() < 0.3:
        rows = [[*row, ""] for row in rows]
    if random.random() < 0.3:
        rows.insert(9, [""] * len(rows[0]))
    rows = pick(random, [[], [], [["Spring export"], []], [["# made by hand"]]]) + rows
    rows += pick(random, [[], [[], []]])
    text = io.StringIO()
    quoting, end = pick(random, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), pick(random, ["\n", "\r\n"])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end).writerows(rows)
    content = text.getvalue().encode(pick(random, ["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    name = pick(random, ["t.csv", "t.txt", "t.CSV", "t.xls", "t.csv.gz", "t.zip"])
    if name == "t.zip":
        with zipfile.ZipFile(folder / name, "w") as archive:
            for member in ("export/t.csv", "__MACOSX/export/._t.csv", "README.txt"):
                archive.writestr(member, content)
    else:
        (folder / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    return name


def save_typed(table, labels, random, folder):
    table = table.assign(label=labels)
    if "paid" in table:
        table["paid"] = table["paid"].astype("boolean")
    name = pick(random, ["t.xlsx", "t.parquet", "t.jsonl"])
    if name == "t.xlsx":
        top, left = random.integers(0, 3, 2)
        table.to_excel(folder / name, index=False, startrow=top, startcol=left, engine="openpyxl")
    elif name == "t.parquet":
        table.to_parquet(folder / name)
    else:
        table.to_json(folder / name, orient="records", lines=True, date_format="iso")
    return name


@pytest.mark.parametrize("seed", range(40))
def test_a_table_comes_back_however_it_was_saved(read, tmp_path, seed):
    random = np.random.default_rng(seed)
    table, labels = random_table(random)
    identities = []
    for save in (save_text, save_typed):
        dataset = read(None, save(table, labels, random, tmp_path))
        inputs = drop_offsets(dataset.inputs)
        pd.testing.assert_frame_equal(inputs, table, check_column_type=False, rtol=1e-12)
        assert dataset.index["label"].equals(labels)
        identities.append(dataset.index["identity"])
    assert identities[0].equals(identities[1])
