"""Running a search's trials on Ray, and then its winner again on fresh folds."""

from collections.abc import Callable

from classline.parallel.remote import RemoteFunction, Task, TaskFailed
from classline.project.errors import UserError
from classline.search.proposals import Proposer
from classline.search.trials import Journal, Point, Problem, Recheck, Trial


def search(
    problem: Problem,
    journal: Journal,
    trials: int,
    cores_per_trial: int,
    on_trial: Callable[[Trial], None],
) -> None:
    """Runs until the journal has that many trials beside the current settings, and a recheck."""

    def record(trial: Trial) -> None:
        journal.add(trial)
        on_trial(trial)

    on_gpu = problem.settings.may_use_gpu
    remote = RemoteFunction(problem.run, cores_per_trial, on_gpu)
    if not journal.trials:
        current = _outcome(remote, remote.start({}), {})
        if current.outcome == "failed":
            raise UserError(current.remark)
        record(current)

    proposer = Proposer(problem, journal)
    running: dict[Task, Point] = {}
    while len(journal.trials) <= trials:
        while len(running) < min(remote.at_once, trials + 1 - len(journal.trials)):
            point = proposer.propose()
            running[remote.start(point)] = point
        done = remote.first_finished(list(running))
        trial = _outcome(remote, done, running.pop(done))
        proposer.learn(trial)
        record(trial)

    if journal.needs_recheck(problem.metric):
        print("Scoring the best and the current settings on fresh folds.", flush=True)
        fresh = RemoteFunction(problem.on_fresh_folds().held_out, cores_per_trial, on_gpu)
        before, after = fresh.map([{}, journal.best(problem.metric).point])
        journal.add_recheck(Recheck.of(before, after, problem.metric), problem.metric)


def _outcome(remote: RemoteFunction, task: Task, point: Point) -> Trial:
    try:
        return remote.result(task)
    except TaskFailed as error:
        return Trial(point=point, outcome="failed", remark=str(error))
