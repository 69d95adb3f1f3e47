"""On data whose true causes are known."""

import pandas as pd
import pytest

from classline.project.errors import UserError
from tests import samples

ORDINARY = {"income": 22_000, "debt": 5000, "age": 50, "home": "own", "branch": "B1"}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in ("sgd", "logistic", "boosting", "random_forest", "extra_trees")),
        ("sgd", {"loss": "hinge"}),
        pytest.param("mlp", {}, marks=pytest.mark.slow),
    ],
)
def test_the_true_causes_come_first_with_their_value_and_direction(name, settings, tmp_path):
    classifier = samples.saved(
        name, samples.training_data(*samples.loans(1500)), tmp_path, **settings
    )
    rows = [ORDINARY | change for change in ({"debt": 9200}, {"debt": 300}, {"home": "rent"})]
    found = classifier.explain(rows)
    assert list(found) == ["reason_1", "reason_2", "reason_3"]
    assert found["reason_1"].tolist() == [
        "debt = 9,200 raises 'class 1'",
        "debt = 300 lowers 'class 1'",
        "home = rent raises 'class 1'",
    ]
    assert classifier.explain(rows[2:]).iloc[0].equals(found.iloc[2])


def test_the_reasons_for_text_are_its_words(tmp_path):
    classifier = samples.saved("logistic", samples.training_data(*samples.messages()), tmp_path)
    texts = ["Hello, my Parcel is urgent", "please help with the login", ""]
    assert classifier.explain(pd.DataFrame({"message": texts}))["reason_1"].tolist() == [
        "\"parcel\" in message raises 'class 2'",
        "\"login\" in message raises 'class 1'",
        "",
    ]


def test_images_have_no_reasons(tmp_path):
    classifier = samples.saved("sgd", samples.training_data(*samples.digits(100)), tmp_path)
    with pytest.raises(UserError, match="for tables"):
        classifier.explain(samples.digits(1)[0])


def test_a_reason_quotes_a_whole_word_in_any_script(tmp_path):
    table, targets = samples.messages()
    in_hindi = table.replace({"parcel": "पार्सल", "please": "कृपया"}, regex=True)
    classifier = samples.saved("logistic", samples.training_data(in_hindi, targets), tmp_path)
    found = classifier.explain({"message": "कृपया पार्सल, today!"})
    assert found["reason_1"][0] == "\"पार्सल\" in message raises 'class 2'"
