import pytest

from classline.parallel.remote import reserve
from classline.project.errors import UserError

NODES = [{"memory": 1e9}, {"CPU": 16.0}, {"CPU": 8.0, "GPU": 1.0}, {"CPU": 3.0, "GPU": 4.0}]


@pytest.mark.parametrize(
    ("nodes", "can_use_gpu", "gpus", "at_once"),
    [(NODES, False, 0, 13), (NODES, True, 1, 2), (NODES[:2], True, 0, 8)],
)
def test_as_many_trials_run_as_the_nodes_hold(nodes, can_use_gpu, gpus, at_once):
    assert reserve(nodes, 2, can_use_gpu) == ({"cpu": 2, "gpu": gpus}, at_once)


@pytest.mark.parametrize(
    ("cores", "can_use_gpu", "message"), [(17, False, "node offers 16"), (9, True, "GPU offers 8")]
)
def test_a_trial_that_no_node_can_hold_is_refused(cores, can_use_gpu, message):
    with pytest.raises(UserError, match=message):
        reserve(NODES, cores, can_use_gpu)
