"""The metrics at a cut-off, against trying every cut-off."""

import numpy as np
import pytest

from classline.training.trade_off import TradeOff


@pytest.mark.parametrize("seed", range(5))
def test_each_metric_is_the_best_that_a_cut_off_gives(seed):
    random = np.random.default_rng(seed)
    is_hit = random.random(200) < 0.4
    scores = (random.normal(size=200) + 2 * is_hit).round(1)
    flagged = [is_hit[scores >= cut_off] for cut_off in np.unique(scores)]
    precise = [rows for rows in flagged if rows.mean() >= 0.8 and len(rows) >= 10]
    complete = [rows for rows in flagged if rows.sum() >= 0.9 * is_hit.sum()]

    _, curve = TradeOff.of(scores, is_hit)
    assert curve.recall_at_precision(0.8) == max(map(np.sum, precise)) / is_hit.sum()
    assert curve.share_at_precision(0.8) == max(map(len, precise)) / 200
    assert curve.precision_at_recall(0.9) == max(map(np.mean, complete))
    tie_breaks = random.random((2000, 200)) / 100
    top = np.argsort(-scores - tie_breaks)[:, :70]
    assert curve.precision_at_share(0.35) == pytest.approx(is_hit[top].mean(), abs=0.002)
