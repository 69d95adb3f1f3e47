"""Every way of predicting takes the decision that the model stores."""

import io

import numpy as np
import pandas as pd
import pytest

from classline.cli import predict
from classline.project.errors import UserError
from tests import samples


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    data = samples.training_data(*samples.messages(600))
    aim = {"costs": [1, 1, 50], "target_accuracy": 0.9}
    return samples.saved("logistic", data, tmp_path_factory.mktemp("model"), aim=aim)


def command(classifier, rows, folder, output="out.csv", **options):
    pd.DataFrame(rows).assign(other=1).to_csv(folder / "new.csv", index=False)
    options = {"split_characters": False, "explain": False, "probabilities": False} | options
    predict.run([folder / "new.csv"], str(classifier.folder), folder / output, **options)
    return folder / output


def test_costs_and_sure_are_the_same_by_every_way(classifier, tmp_path, serve):
    rows = [{"message": text} for text in ("refund please", "hello today", "my parcel is late")]
    expected = {"predicted": ["class 0", "class 2", "class 2"], "sure": [True, False, True]}
    text = command(classifier, rows, tmp_path).read_text()
    assert ",true," in text
    for answers in (
        classifier.answers(rows),
        serve(classifier.folder).post({"dataframe_records": rows}),
        pd.read_csv(io.StringIO(text)),
        pd.read_parquet(command(classifier, rows, tmp_path, "out.parquet")),
        pd.read_excel(command(classifier, rows, tmp_path, "out.xlsx"), engine="calamine"),
    ):
        assert answers[["predicted", "sure"]].to_dict("list") == expected


def test_an_empty_input_is_never_sure(tmp_path):
    table, targets = samples.loans(600)
    images, digits = samples.digits()
    cases = {
        "table": (table, targets, [dict.fromkeys(table), table.iloc[0].to_dict()]),
        "images": (images, digits, np.array([images[0] * 0, images[0]])),
    }
    for name, (inputs, labels, new) in cases.items():
        data = samples.training_data(inputs, labels)
        model = samples.saved("sgd", data, tmp_path / name, aim={"target_accuracy": 0.3})
        assert model.answers(new)["sure"].tolist() == [False, True]


def test_probabilities_are_a_column_for_each_class(classifier, tmp_path):
    rows = [{"message": "refund please"}, {"message": "locked out"}]
    answers = pd.read_csv(command(classifier, rows, tmp_path, probabilities=True))
    expected = classifier.predict_proba(rows)
    assert answers[expected.columns].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)


def test_a_class_does_not_take_another_column_s_name(tmp_path):
    data = samples.training_data(*samples.messages(100))
    data.classes[0] = "confidence"
    model = samples.saved("logistic", data, tmp_path / "model")
    answers = pd.read_csv(command(model, [{"message": "refund"}], tmp_path, probabilities=True))
    assert list(answers)[-3:] == [f"probability_{name}" for name in data.classes]


def test_a_model_without_probabilities_says_so(tmp_path):
    model = samples.saved("sgd", samples.customer_data(), tmp_path / "model", loss="hinge")
    with pytest.raises(UserError, match="gives no probabilities"):
        command(model, [{"spend": 1}], tmp_path, probabilities=True)
