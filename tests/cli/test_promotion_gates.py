"""When `promote` requires --force."""

import pytest

from classline.evaluation.scorecard import Scorecard
from classline.project.errors import UserError
from classline.workspace.promotion import check_gates

FINDINGS = ["Target leakage in 'refund'.", "Low scores on 'april.csv'."]


def build_standing(verdict):
    figures = {"metric": "f1", "rows": 200, "champion": 0.6, "challenger": 0.7}
    match = figures | {"low": 0.05, "high": 0.15, "verdict": verdict}
    return {"obstacle": None, "matches": {"sgd": match}}


def build_scorecard(**findings):
    return Scorecard(model_sha256="", test={}, **findings)


@pytest.mark.parametrize("standing", [None, build_standing("better"), build_standing("worse")])
def test_blocking_findings_require_force_with_or_without_a_champion(standing):
    scorecard = build_scorecard(blocking_findings=FINDINGS)
    with pytest.raises(UserError, match="--force") as error:
        check_gates("sgd", scorecard, standing, force=False)
    assert all(finding in str(error.value) for finding in FINDINGS)
    assert ("worse" in str(error.value)) == (standing == build_standing("worse"))
    verdict = check_gates("sgd", scorecard, standing, force=True)
    assert (verdict is None) == (standing is None)


def test_other_warnings_do_not_block():
    scorecard = build_scorecard(warnings=["Test rows have duplicates in training."])
    assert check_gates("sgd", scorecard, None, force=False) is None
    assert "better" in check_gates("sgd", scorecard, build_standing("better"), force=False)
