"""`classline predict` on files, in this process."""

import io
import stat
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from classline.cli import predict as predict_command
from classline.cli.arguments import parser
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.project.errors import UserError
from tests import samples

TABLE = samples.customers(200)
NEW = TABLE[:30].drop(columns="churn")
HEADER = "spend,visits,plan,member,joined\n"


def trained_on(path, classes):
    dataset = added(path, None, Choices()).dataset
    data = samples.training_data(dataset.inputs, pd.factorize(dataset.index["label"])[0])
    data = replace(data, info=dataset.info, classes=classes)
    return samples.saved("sgd", data, path.with_name(f"{path.stem} model"))


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    TABLE.to_csv(path := tmp_path_factory.mktemp("shop") / "shop.csv", index=False)
    return trained_on(path, ["-ve", "+ve"])


@pytest.fixture
def predict(classifier, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def predict(content, *options, name="new.csv", model=classifier):
        monkeypatch.setattr(predict_command, "chosen_classifier", lambda _: model)
        if content is not None:
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (tmp_path / name).write_text(text, "utf-8")
        arguments = vars(parser().parse_args(["predict", name, *options]))
        del arguments["command"]
        predict_command.run(**arguments)
        out, predict.remarks = capfd.readouterr()
        return pd.read_csv(io.StringIO(out)) if out else None

    return predict


def test_a_file_as_people_save_it_gives_the_same_answers(predict):
    clean = predict(NEW)
    days = pd.to_datetime(NEW["joined"])
    german = NEW.assign(joined=days.dt.strftime("%d.%m.%Y")).to_csv(sep=";", decimal=",")
    assert predict(german).equals(clean)
    assert predict(NEW.assign(joined=(days - pd.Timestamp("1899-12-30")).dt.days)).equals(clean)
    assert predict(NEW.to_json(orient="records", lines=True), name="new.jsonl").equals(clean)
    assert predict(f"{NEW.to_csv(index=False)}Total,{NEW['spend'].sum():.2f}").equals(clean)
    assert "Line 32 of new.csv adds up" in predict.remarks


def test_a_cell_in_one_row_can_stop_another_but_never_change_it(predict):
    first, second = '"1,500",3,plus,no,2024-01-01\n', '900,"4,5",plus,no,2024-01-01\n'
    assert predict(HEADER + first).equals(predict(HEADER + first.replace("1,500", "1500")))
    with pytest.raises(UserError, match=r"line 2: 'spend' holds '1,500'.*--decimal"):
        predict(HEADER + first + second)
    with pytest.raises(UserError, match="Use one decimal mark"):
        predict(HEADER + second + second.replace("4,5", "4.5"))


def test_semicolons_put_a_point_in_doubt(predict):
    content = HEADER.replace(",", ";") + "1.500;3;plus;no;2024-01-01\n"
    with pytest.raises(UserError, match="--decimal"):
        predict(content)
    assert predict(content, "--decimal", ",").equals(predict(content.replace("1.500", "1500")))


def test_a_row_that_shows_its_own_marks_gets_one_answer_everywhere(predict, classifier):
    row = dict(NEW.iloc[1], spend="2.900", visits="4,5")
    expected = classifier.answers(row | {"spend": 2900, "visits": 4.5})["probability"]
    assert classifier.answers(row)["probability"].equals(expected)
    assert predict(pd.DataFrame([row]))["probability"].equals(expected)


def test_row_numbers_match_the_file_and_the_year_9999_is_a_gap(predict):
    rows = predict(HEADER + "5,3,plus,no,\n,,,,\n\n5,3,plus,no,9999-12-31\n")
    assert rows["row"].tolist() == [0, 1, 2]
    assert rows["probability"][0] == rows["probability"][2] != rows["probability"][1]


def test_the_output_has_the_format_of_its_name_and_keeps_its_permissions(predict, tmp_path):
    rows = NEW.assign(customer_id="=1+1")
    printed = predict(rows)
    assert set(printed["predicted"]) == {"'-ve", "'+ve"}
    (tmp_path / "out.tsv").touch(0o600)
    for name in ("out.tsv", "out.xlsx", "out.parquet", "out.parquet"):
        predict(rows, "--output", name)
    assert stat.S_IMODE((tmp_path / "out.tsv").stat().st_mode) == 0o600
    assert pd.read_csv("out.tsv", sep="\t").equals(printed)
    exact = printed.assign(customer_id="=1+1", predicted=printed["predicted"].str[1:])
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), exact)
    pd.testing.assert_frame_equal(pd.read_excel("out.xlsx", engine="openpyxl"), exact)
    assert openpyxl.load_workbook("out.xlsx").active["A2"].data_type == "s"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("new.csv", "the input"),
        ("mine.csv", "holds data"),
        ("other.csv", "holds data"),
        ("data/input/other/other.csv", "belongs to the project"),
        ("link.csv", "belongs to the project"),
        ("models/new.csv", "belongs to the project"),
        ("dvc.lock", "belongs to the project"),
        ("reports/label_errors.csv", "belongs to the project"),
        ("old.xls", "End it in"),
    ],
)
def test_the_output_overwrites_no_data_and_nothing_of_the_project(predict, tmp_path, name, reason):
    for file in ("dvc.yaml", "other.csv", "data/input/other/other.csv", name.replace("link", "x")):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text("a,b\n1,2\n" if "other" in file else "c\n")
    (tmp_path / "link.csv").symlink_to("data/input/other/other.csv")
    TABLE.to_csv("mine.csv", sep=";")
    NEW.to_csv("new.csv")
    before = (tmp_path / name).read_bytes()
    with pytest.raises(UserError, match=reason):
        predict(None, "--output", name)
    assert (tmp_path / name).read_bytes() == before


def test_a_model_of_a_table_without_a_header(predict, tmp_path):
    TABLE[["spend", "plan", "churn"]].to_csv("bare.csv", index=False, header=False)
    model = trained_on(tmp_path / "bare.csv", ["a", "b"])
    assert predict("12.5,plus\n1900,basic\n", model=model)["predicted"].nunique() == 2


def test_a_model_scales_deep_images_as_training_did(predict, tmp_path):
    images, labels = samples.digits(200)
    deep = images[labels < 2].astype(np.uint16) * 17
    model = trained_on(
        samples.write_image_folders(tmp_path / "x", deep, labels[labels < 2]), ["0", "1"]
    )
    dim = deep[0, ..., 0] // 4
    expected = model.answers((dim * (255 / 4095)).round().astype(np.uint8))["probability"]
    Image.fromarray(dim).save("dim.png")
    assert predict(None, name="dim.png", model=model)["probability"].equals(expected)
    assert model.answers(Image.fromarray(dim))["probability"].equals(expected)
