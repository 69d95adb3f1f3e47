"""A segment that is worse is found, and chance seldom gives such a finding."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from classline.evaluation.segments import segments
from classline.evaluation.shortfalls import shortfalls
from classline.training.scored import Scored

DRAWS = 100


def answers(targets, is_right, groups=None):
    rows = np.arange(len(targets))
    classes = targets.max() + 1
    predicted = np.where(is_right, targets, (targets + 1) % classes)
    return Scored.of_answers(
        rows=rows,
        targets=targets,
        groups=rows if groups is None else groups,
        scores=np.eye(classes)[predicted],
        predicted=predicted,
    )


def people(random, count):
    return pd.DataFrame(
        {
            "sex": random.choice(["f", "m"], count),
            "age": random.integers(0, 80, count).astype(float),
            "town": random.choice(list("abcde"), count, p=[0.5, 0.3, 0.1, 0.05, 0.05]),
        }
    )


def worse(scored, table):
    every = [segment for name in table for segment in segments(table[name])]
    found = shortfalls(scored, [segment.members for segment in every])
    return {segment.name: one for segment, one in zip(every, found, strict=True) if one}


def fair_model(seed, count=1000, classes=2, visits=1, kinship=0.0, mix_differs=False):
    """Its chance of a right answer depends on the class alone.

    A person has up to `visits` rows. Each repeats the person's luck with a chance of `kinship`.
    """
    random = np.random.default_rng(seed)
    table = people(random, count)
    is_rare = random.random(count) < (table["age"] / 100 if mix_differs else 0.25)
    targets = np.where(is_rare, random.integers(1, classes, count), 0)
    groups = np.repeat(np.arange(count), random.integers(1, visits + 1, count))
    is_repeated = random.random(len(groups)) < kinship
    luck = np.where(is_repeated, random.random(count)[groups], random.random(len(groups)))
    is_right = luck < np.where(is_rare, 0.3, 0.93)[groups]
    return answers(targets[groups], is_right, groups), table.iloc[groups]


@pytest.mark.parametrize(
    "data",
    [
        {"mix_differs": True},
        {"mix_differs": True, "classes": 5},
        {"count": 300, "visits": 12, "kinship": 1},
        {"count": 150, "visits": 30, "kinship": 0.5, "mix_differs": True},
    ],
    ids=["mix", "five classes", "copies", "related rows"],
)
def test_a_fair_model_gets_a_finding_at_most_one_time_in_twenty(data):
    alarms = sum(bool(worse(*fair_model(seed, **data))) for seed in range(DRAWS))
    assert alarms <= 0.05 * DRAWS


def missing_the_old(seed, count=3000):
    """Recall is 0.05 above 60, 0.35 from 19 to 40, and 0.25 at other ages."""
    random = np.random.default_rng(seed)
    table = people(random, count)
    targets = (random.random(count) < 0.2).astype(int)
    recall = np.select([table["age"] > 60, table["age"].between(19, 40)], [0.05, 0.35], 0.25)
    is_right = random.random(count) < np.where(targets == 1, recall, 0.9)
    return answers(targets, is_right), table


def names_the_old(found):
    old = [shortfall for name, shortfall in found.items() if name.startswith(("6", "7"))]
    return any(shortfall.target == 1 for shortfall in old)


def test_a_low_recall_above_sixty_is_found():
    hits = sum(names_the_old(worse(*missing_the_old(seed))) for seed in range(20))
    assert hits >= 17


def test_mistakes_that_are_spread_over_many_classes_add_up():
    random = np.random.default_rng(0)
    table = people(random, 1500)
    is_right = random.random(1500) < np.where(table["town"] == "c", 0.6, 0.85)
    found = worse(answers(random.integers(0, 50, 1500), is_right), table)
    assert list(found) == ["c"]
    assert found["c"].target is None
    assert (found["c"].inside, found["c"].outside) == pytest.approx((0.6, 0.85), abs=0.06)


def test_unrelated_rows_of_one_class_get_fishers_exact_test():
    members = np.arange(200) < 40
    is_right = np.r_[np.arange(40) < 10, np.arange(160) < 120]
    (found,) = shortfalls(answers(np.ones(200, int), is_right), [members])
    assert found.p_value == pytest.approx(fisher_exact([[10, 30], [120, 40]], "less").pvalue)
    assert (found.rows, found.inside, found.outside) == (40, 0.25, 0.75)


def test_a_gap_that_is_real_but_tiny_is_no_finding():
    rows = np.arange(100_000)
    members = rows < 50_000
    scored = answers(np.ones(len(rows), int), rows % 100 >= np.where(members, 12, 10))
    assert shortfalls(scored, [members]) == [None]
