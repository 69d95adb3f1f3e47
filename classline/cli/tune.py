"""`classline tune`: search one model's settings."""

import shlex
import sys
from importlib.util import find_spec

from joblib import cpu_count

from classline.evaluation.metrics import gain
from classline.parallel.cluster import join, start_here
from classline.parallel.ordered_map import cluster_address
from classline.project.errors import UserError
from classline.reporting.markdown import plain_table
from classline.search.trials import Journal, Problem, Trial
from classline.tracking.publish import try_to_publish
from classline.tracking.search_log import open_search
from classline.workspace import layout, params_file
from classline.workspace.project_lock import lock_project
from classline.workspace.search_problem import read_problem

# Several small trials use a machine's cores better than one large trial.
DEFAULT_TRIALS_AT_ONCE = 4


def run(model: str, trials: int, address: str | None, cores: int | None, apply: bool) -> None:
    if not (find_spec("ray") and find_spec("optuna")):
        raise UserError('Searching needs Ray. In the project, run: pip install -e ".[ray]"')
    if cores is None:
        cores = max(cpu_count() // DEFAULT_TRIALS_AT_ONCE, 1)
    address = address or cluster_address()
    if trials < 1 or cores < 1 or (not address and cores > cpu_count()):
        raise UserError(
            f"--trials and --cores must be at least 1. There are {cpu_count()} cores here."
        )
    problem = read_problem(model)

    with open_search(problem) as log:
        journal = log.journal

        def on_trial(trial: Trial) -> None:
            _show_progress(problem, journal, trials)
            log.publish_latest(trial)

        if journal.trials:
            print(f"Resuming after {len(journal.trials) - 1} trials.", flush=True)
        if len(journal.trials) <= trials or journal.needs_recheck(problem.metric):
            from classline.search.tuner import search  # it needs Optuna

            if address:
                join(address)
            else:
                start_here()
            search(problem, journal, trials, cores, on_trial)
        warning = try_to_publish()
    if warning:
        print(warning, file=sys.stderr)
    _conclude(problem, journal, apply)


def _show_progress(problem: Problem, journal: Journal, trials: int) -> None:
    number = len(journal.trials) - 1
    trial = journal.trials[number]
    title = f"Trial {number}/{trials}" if number else "Current settings"
    if trial.score is None:
        result = f"{trial.outcome}. {trial.remark}"
    else:
        result = f"{problem.metric} {trial.score:.4f}"
    print(f"{title}: {result} (best {journal.best(problem.metric).score:.4f})", flush=True)


def _conclude(problem: Problem, journal: Journal, apply: bool) -> None:
    current = journal.trials[0]
    best = journal.best(problem.metric)
    before = problem.searched_settings(current)
    after = problem.searched_settings(best)
    rows = [[f"{problem.model}.{name}", str(before[name]), str(after[name])] for name in after]
    rows.append([f"held-out {problem.metric}", f"{current.score:.4f}", f"{best.score:.4f}"])
    if best is current:
        print("\n" + plain_table(["", "current", "best"], rows))
        print("\nNo trial beat the current settings.")
        return

    fresh = journal.recheck(problem.metric)
    rows.append(["on fresh folds", f"{fresh.current:.4f}", f"{fresh.best:.4f}"])
    print("\n" + plain_table(["", "current", "best"], rows))
    if gain(problem.metric, fresh.best - fresh.current) <= 0:
        print("\nThe best trial was lucky, since it gains nothing on fresh folds.")
        print("Keep the current settings. params.yaml is unchanged.")
        return

    changes = {f"{problem.model}.{name}": value for name, value in after.items()}
    command = ["dvc", "exp", "run"]
    for key, value in changes.items():
        command += ["-S", params_file.override(key, value)]
    if fresh.verdict == "better":
        print("\nThe gain holds on fresh folds. To train these settings:")
    else:
        print("\nOn fresh folds the gain is within noise. To train these settings all the same:")
    print(shlex.join(command))
    if apply:
        with lock_project():
            params_file.update(layout.PARAMS, changes)
        print("params.yaml now has these settings.")
