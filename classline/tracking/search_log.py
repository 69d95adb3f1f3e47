"""A search's journal in the project, and its trials as runs in MLflow."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from classline.project.errors import UserError
from classline.search.trials import Journal, Problem, Trial
from classline.tracking.publish import try_to_publish
from classline.tracking.record import Record, input_key, spool, state_folder


class SearchLog:
    def __init__(self, problem: Problem, key: str, journal: Journal) -> None:
        self.problem = problem
        self.key = key
        self.journal = journal
        self.store_has_failed = False

    def spool_journal(self) -> None:
        """Spools the search's own run, and the trials that have already finished."""
        problem = self.problem
        parameters = {"model": problem.model, "metric": problem.metric}
        for name, options in problem.space.items():
            parameters[f"space.{name}"] = str(options)
        record = Record(
            stage=f"tune@{problem.model}",
            dataset=problem.data.info.name,
            key=self.key,
            outputs={},
            parameters=parameters,
        )
        spool(record)
        for number, trial in enumerate(self.journal.trials):
            self._spool_trial(number, trial)

    def publish_latest(self, trial: Trial) -> None:
        """Publishes the journal's newest trial. After one failure, trials wait in the spool."""
        self._spool_trial(len(self.journal.trials) - 1, trial)
        if not self.store_has_failed:
            self.store_has_failed = try_to_publish(self.key) is not None

    def _spool_trial(self, number: int, trial: Trial) -> None:
        problem = self.problem
        record = Record(
            stage="trial",
            dataset=problem.data.info.name,
            key=f"{self.key}{number:06}",
            outputs={},
            title=f"trial {number}" if number else "current settings",
            parent=self.key,
            parameters=problem.searched_settings(trial) | {"outcome": trial.outcome},
            metrics={} if trial.score is None else {problem.metric: trial.score},
        )
        spool(record)


@contextmanager
def open_search(problem: Problem) -> Iterator[SearchLog]:
    """Opens this problem's journal for one process. Other data, code or settings start anew."""
    key = input_key(f"train@{problem.model}", [problem.space, problem.metric])
    searches = state_folder() / "searches"
    try:
        with FileLock(searches / f"{key}.lock", timeout=0):
            log = SearchLog(problem, key, Journal(searches / key))
            log.spool_journal()
            yield log
    except Timeout:
        raise UserError("The same search is already running in this project.") from None
