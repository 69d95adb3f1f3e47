"""Fitting the user's aim to the classes of the data."""

import numpy as np

from classline.config.aim import Aim
from classline.dataset.labels import find_class
from classline.dataset.schema import Array
from classline.project.errors import UserError

# If the commonest class has at most this many times the rarest one's rows, weights change little.
NEARLY_EVEN = 1.5


def with_costs(
    aim: Aim, costs: dict[str, float] | None, classes: list[str], class_names: dict[str, str]
) -> Aim:
    """Gives each class its cost. `class_names` has the names that the dataset gives its labels.

    >>> with_costs(Aim(), {"late": 5}, ["paid", "late"], class_names={}).costs
    [1.0, 5]
    """
    if not costs:
        return aim
    name_of_label = {name: name for name in classes}
    name_of_label |= {label: name for label, name in class_names.items() if name in classes}
    cost_of_class: dict[str, float] = {}
    for wanted, cost in costs.items():
        name = find_class(wanted, name_of_label, "evaluate.costs names")
        if name in cost_of_class:
            raise UserError(f"params.yaml: evaluate.costs names the class '{name}' twice.")
        cost_of_class[name] = cost
    return aim.model_copy(update={"costs": [cost_of_class.get(name, 1.0) for name in classes]})


def without_needless_metric(aim: Aim, targets: Array) -> Aim:
    """Drops a metric that would move no weight, so that another one need not retrain the models."""
    counts = np.bincount(targets)
    is_even = len(counts) > 2 and counts.max() <= NEARLY_EVEN * counts.min()
    is_fixed = aim.costs or aim.flag_share or aim.target_recall or aim.threshold
    return aim.model_copy(update={"serves": None}) if is_even or is_fixed else aim
