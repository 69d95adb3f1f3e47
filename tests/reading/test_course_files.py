"""The files that courses, survey programs and public collections hand out."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from classline.detection.addition import added, appended
from classline.project.errors import UserError
from tests import samples

ROWS = pd.DataFrame(
    {
        "width": np.arange(24) * 0.1 + 0.05,
        "town": ["New York", "Oslo", "Köln"] * 8,
        "label": ["a", "b"] * 12,
    }
).round(2)
CLEAN = ROWS.to_csv(index=False)
BODY = CLEAN.partition("\n")[2]
ARFF = """% A comment, with a comma
@RELATION places
@attribute width numeric
@attribute 'town' {'New York', Oslo, Köln}
@attribute label {a,b}
@data
"""
SAME_TABLE = {
    "spaces.data": ROWS.to_csv(index=False, sep=" ").replace(" ", "   ").replace("w   Y", "w Y"),
    "from_r.txt": ROWS.set_axis(range(1, 25)).to_csv(sep=" ", index_label=False, quoting=2),
    "dense.arff": ARFF + BODY.replace("New York", "'New York'"),
    "sparse.arff": ARFF + "".join(f"{{0 {w}, 1 '{t}', 2 {k}}}\n" for w, t, k in ROWS.to_numpy()),
    "objects.json": "\ufeff\n" + ROWS.to_json(orient="records", indent=2),
    "lists.json": json.dumps([list(ROWS), *ROWS.to_numpy().tolist()]),
    "three_headers.csv": "width,town,label\nHow wide?,Where?,Which?\n"
    + ",".join(['"{""ImportId"":""QID1""}"'] * 3)
    + f"\n{BODY}",
    "headings.csv": f"Facts,Facts,Outcome\n{CLEAN}",
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_each_form_gives_the_table_of_a_clean_file(read, name):
    dataset = read(SAME_TABLE[name], name)
    clean = read(CLEAN)
    assert dataset.inputs.equals(clean.inputs)
    assert dataset.index["label"].equals(clean.index["label"])


def test_stata_gives_the_labels_of_its_codes_and_short_fractions(read, tmp_path):
    coded = ROWS.astype({"width": "float32", "label": "category"})
    coded.to_stata(tmp_path / "t.dta", write_index=False, version=118)
    dataset = read(None, "t.dta")
    assert dataset.inputs.equals(read(CLEAN).inputs)
    assert dataset.index["label"].tolist() == ROWS["label"].tolist()


def test_arff_has_dates_and_gaps(read):
    header = (
        '@relation r\n@attribute day date "yyyy-MM-dd"\n@attribute x real\n@attribute y {a,b}\n'
    )
    rows = "@data\n2024-01-31,?,a\n2024-02-01,2,b\n2024-03-15,3.5,a\n"
    inputs = read(header + rows, "t.arff").inputs
    assert inputs["day"].dt.day.tolist() == [31, 1, 15]
    assert inputs["x"].isna().tolist() == [True, False, False]


def test_a_surveys_row_of_kinds_is_no_respondent(read):
    answers = "".join(f"{n},{('Yes', 'No')[n % 3 > 0]},{'ab'[n % 2]}\n" for n in range(20))
    dataset = read(f"RespondentID,Do you swim?,Group\n,Response,Response\n{answers}")
    assert dataset.index["label"].tolist() == ["a", "b"] * 10


def test_a_tsv_that_quotes_nothing_keeps_its_quotation_marks(read):
    texts = samples.sentences(150).tolist()
    texts[120] = '"Soon" she said'
    texts[130] = '"never closed'
    content = "label\tmessage\n" + "".join(f"{'ab'[n % 2]}\t{t}\n" for n, t in enumerate(texts))
    assert read(content, "t.tsv").inputs["message"].tolist() == texts


def test_a_stray_zero_byte_far_down_is_only_part_of_its_cell(read):
    assert len(read(CLEAN + BODY * 9 + "1,Os\0lo,a\n").index) == 241


def test_web_addresses_are_text(read):
    rows = "".join(f"https://site{n}.example.org/page-{n},{'ab'[n % 2]}\n" for n in range(40))
    read(f"url,label\n{rows}")
    assert read.source.columns["url"].type == "text"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.sav", b"$FL2\0\xe9", "SPSS files cannot be read"),
        ("t.rds", b"\x1f\x8b\0", "R files cannot be read"),
        ("t.bin", b"ab\ncd\0" + bytes(range(256)), "line 2 holds the byte 0x00"),
        ("t.dta", b"x,label\n1,a\n" * 40, "cannot be read as Stata"),
        ("t.arff", ARFF + "1,Bonn,a\n", "not valid ARFF.*Bonn"),
        ("t.json", "[1, 2]", "an object for each row"),
        ("t.json", '[{"x": 1},', "not valid JSON"),
        (
            "t.csv",
            "kind,text,,\n" + "a,hi,,\nb,ho,,\n" * 9 + "a,x,y,z\nb,x,y,w\n",
            "2 of 20 rows.*--label",
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_cannot_be_read_is_named(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(content, name)


def test_a_list_of_images_may_have_a_column_for_each_class(shop, tmp_path):
    images, targets = samples.digits(60)
    classes = np.take(["healthy", "rust", "scab"], targets % 3)
    names = [f"leaf_{number}.png" for number in range(len(images))]
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image[..., 0]).save(tmp_path / name)
    listing = pd.DataFrame({"image": names}).join(pd.get_dummies(classes, dtype=int))
    assert "whichever of healthy, rust, scab holds 1" in shop.add(added, listing[:40])
    shop.add(appended, listing[40:])
    assert shop.dataset.index["label"].tolist() == classes.tolist()
