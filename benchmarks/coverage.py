"""How often the paired 95% interval holds the true difference, in simulated test sets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from classline.dataset.examples import Examples
from classline.evaluation.metrics import Metrics
from classline.evaluation.pairing import LEVEL
from classline.evaluation.significance import paired_test
from classline.models.saved.decision import Decision
from classline.training.answering import score
from classline.training.scored import Scored

POPULATION = 200_000
METRICS = ("accuracy", "f1_macro", "f1", "recall", "precision", "roc_auc", "log_loss")
# The rows in a test set, and the share of the positive class.
TEST_SETS = {"30 rows": (30, 0.5), "100 rows": (100, 0.5), "500 rows, 2% positive": (500, 0.02)}
# The share of the rows that the worse model answers at random.
DAMAGE = (0.02, 0.1, 0.5)


def two_models(positive: float, damage: float) -> tuple[Scored, Scored]:
    """A good model's answers on a whole population, and those of a damaged copy of it."""
    random = np.random.default_rng(0)
    rows = np.arange(POPULATION)
    targets = (random.random(POPULATION) < positive).astype(int)
    signal = random.normal(size=POPULATION) + 3 * (targets - 0.5)
    good = np.column_stack([np.zeros(POPULATION), 3 * signal + np.log(positive / (1 - positive))])
    is_damaged = random.random(POPULATION) < damage
    bad = np.where(is_damaged[:, None], random.permutation(good), good)
    no_inputs = pd.DataFrame(index=rows)
    examples = Examples(rows=rows, inputs=no_inputs, targets=targets, groups=rows, keys=rows)
    return score(examples, good, Decision()), score(examples, bad, Decision())


def coverage(metric: str, rows: int, positive: float, damage: float, draws: int) -> float:
    before, after = two_models(positive, damage)
    truth = Metrics(after, True)()[metric] - Metrics(before, True)()[metric]
    random = np.random.default_rng(1)
    covered: list[bool] = []
    while len(covered) < draws:
        chosen = random.integers(POPULATION, size=rows)
        if np.ptp(before.targets[chosen]):  # rows of one class are never compared
            one, other = (replace(side[chosen], groups=np.arange(rows)) for side in (before, after))
            change = paired_test(one, other, metric, LEVEL, swaps=399)
            covered.append(change.low <= truth <= change.high)
    return float(np.mean(covered))


if __name__ == "__main__":
    for name, (rows, positive) in TEST_SETS.items():
        for metric in METRICS:
            shares = [coverage(metric, rows, positive, damage, draws=500) for damage in DAMAGE]
            print(name, metric, *(f"{share:.1%}" for share in shares), flush=True)
