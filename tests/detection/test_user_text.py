"""Labels, column names and ids that resemble other syntax keep their meaning."""

import numpy as np
import pandas as pd
import pytest

from classline.config.dataset_file import Champion
from classline.config.validation import read_yaml, without_blanks
from classline.detection.addition import added, appended
from classline.project.errors import UserError
from classline.workspace import params_file
from classline.workspace.dataset_files import dataset_path, read_dataset_file, write_champion

ROW_COUNT = 60
TABLE = pd.DataFrame(
    {
        "spend": np.random.default_rng(0).uniform(0, 900, ROW_COUNT).round(2),
        "label": ["a", "b"] * (ROW_COUNT // 2),
    }
)
YAML_LOOKALIKES = ["null", "NULL", "~", "True", "no", "1e3", "0x1F", "2024-01-31", "<<", "=", "*a"]


def promote():
    write_champion("shop", Champion(model="sgd", snapshot="0.dir"))


@pytest.mark.parametrize("name", [*YAML_LOOKALIKES, "a: b", "a #b", "[a]", "it's"])
def test_any_name_can_be_the_label_column(shop, name):
    shop.add(added, TABLE.rename(columns={"label": name}), label=name)
    promote()
    assert shop.source.label == name
    assert shop.dataset.index["label"].tolist() == TABLE["label"].tolist()


@pytest.mark.parametrize("role", ["group", "time"])
def test_a_column_named_null_keeps_its_role(shop, role):
    shop.add(added, TABLE.assign(null=np.arange(ROW_COUNT) // 2), **{role: "null"})
    promote()
    assert shop.dataset.index[role].nunique() == ROW_COUNT // 2


def test_spellings_merge_into_the_label_null(shop):
    shop.add(added, TABLE.assign(label=["null", "null", "NULL", "ok", "ok"] * 12))
    promote()
    assert shop.dataset.index["label"].value_counts().to_dict() == {"null": 36, "ok": 24}


@pytest.mark.parametrize("rewrite", ["promote", "append"])
def test_unquoted_class_names_survive_a_rewrite(shop, rewrite):
    shop.add(added, TABLE)
    names = {text: text for text in [*YAML_LOOKALIKES[:-1], "1", "1.0", "+1"]}
    with dataset_path("shop").open("a") as file:
        file.write("class_names:\n" + "".join(f"  {text}: {text}\n" for text in names))
        file.write("credit: null\n")
    promote() if rewrite == "promote" else shop.add(appended, TABLE)
    assert read_dataset_file("shop").class_names == names
    assert read_dataset_file("shop").credit == ""


@pytest.mark.parametrize(
    ("written", "expected"), [("'null'", "null"), ("NULL", "NULL"), ("null", None), ("~", None)]
)
def test_only_an_unquoted_null_is_a_blank_setting(tmp_path, written, expected):
    path = tmp_path / "params.yaml"
    path.write_text(f"encode:\n  positive_class: {written}\nevaluate:\n  costs: {{null: 5}}\n")
    params_file.update(path, {"dataset": "null"})
    params = without_blanks(read_yaml(path))
    assert params["encode"].get("positive_class") == expected
    assert params["evaluate"]["costs"] == {"null": "5"}
    assert params["dataset"] == "null"


@pytest.mark.parametrize("separator", [",", ".", " ", "'"])
@pytest.mark.parametrize("name", ["customer_id", "invoice"])
def test_an_id_with_thousands_separators_is_no_input(shop, name, separator):
    ids = [f"{number:,}".replace(",", separator) for number in range(990, 990 + ROW_COUNT)]
    shop.add(added, TABLE.assign(**{name: ids}))
    assert list(shop.dataset.inputs) == ["spend"]
    assert shop.source.key == [name]


@pytest.mark.parametrize("separator", [",", "."])
def test_an_id_matches_with_and_without_thousands_separators(shop, separator):
    numbers = [1, *range(1000, 999 + ROW_COUNT)]
    ids = [f"{number:,}".replace(",", separator) for number in numbers]
    shop.add(added, TABLE.assign(order_id=ids))
    assert shop.dataset.index["identity"].is_unique
    assert "0 added, 0 changed" in shop.add(appended, TABLE.assign(order_id=numbers))


def test_an_appended_id_of_1000_does_not_replace_the_id_1(shop):
    shop.add(added, TABLE.assign(order_id=range(1, ROW_COUNT + 1)))
    ids = [f"{number:,}" for number in range(990, 990 + ROW_COUNT)]
    assert "60 added, 0 changed" in shop.add(appended, TABLE.assign(order_id=ids))


@pytest.mark.parametrize("name", ["index", "weight"])
def test_measurements_with_three_decimals_stay_numbers(shop, name):
    measurements = [f"{value:.3f}" for value in np.random.default_rng(1).uniform(1, 9, ROW_COUNT)]
    shop.add(added, TABLE.assign(**{name: measurements}))
    assert shop.source.columns[name].type == "number"


def test_an_invalid_time_among_times_of_day_is_reported(shop):
    times = [f"{number // 3}:{number:02}" for number in range(ROW_COUNT - 1)]
    with pytest.raises(UserError, match="line 61: 'opens' holds '99:00'"):
        shop.add(added, TABLE.assign(opens=[*times, "99:00"]))


def test_durations_are_not_times_of_day(shop):
    shop.add(added, TABLE.assign(lap=[f"{number // 2 + 20}:30" for number in range(ROW_COUNT)]))
    assert shop.source.columns["lap"].type == "category"
