import numpy as np
import pytest

from classline.config.aim import Aim
from classline.project.errors import UserError
from classline.training.aiming import with_costs, without_needless_metric


def test_a_cost_finds_its_class_by_name_by_label_and_as_dvc_rewrites_it():
    classes = ["shirt", "TRUE", "01"]
    aim = with_costs(Aim(), {"7": 2, "true": 3, "1": 4}, classes, class_names={"7": "shirt"})
    assert aim.costs == [2, 3, 4]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"lat": 5}, "evaluate.costs names 'lat'. Use one of paid, late .did you mean 'late'"),
        ({"late": 5, "LATE": 2}, "names the class 'late' twice"),
    ],
)
def test_costs_that_name_no_one_class(costs, message):
    with pytest.raises(UserError, match=message):
        with_costs(Aim(), costs, ["paid", "late"], {})


def test_the_metric_reaches_training_only_where_it_can_move_a_weight():
    even, uneven = np.arange(90) % 3, np.minimum(np.arange(90) % 5, 2)
    assert without_needless_metric(Aim(), even).serves is None
    assert without_needless_metric(Aim(costs=[1, 1, 2]), uneven).serves is None
    assert without_needless_metric(Aim(), uneven).serves == "f1_macro"
    assert without_needless_metric(Aim(serves="f1"), even % 2).serves == "f1"
