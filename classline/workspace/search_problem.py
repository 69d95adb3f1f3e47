"""Setting up a search from the project's settings and data."""

from classline.config.space import Space
from classline.evaluation.pairing import FALLBACK_METRIC
from classline.project.errors import UserError, use_one_of
from classline.search.trials import Problem
from classline.workspace.dataset_files import dataset_path
from classline.workspace.programs import dvc
from classline.workspace.settings import project_settings
from classline.workspace.training_files import read_training_data
from classline.workspace.training_settings import read_train_settings


def read_problem(model: str) -> Problem:
    """Runs the stages that prepare the data, and returns all that a trial of the model needs."""
    resolved = project_settings()
    params = resolved.params
    if model not in params.models:
        raise UserError(
            f"'{model}' is not in the models of params.yaml. {use_one_of(model, params.models)}"
        )
    print("Preparing the data.", flush=True)
    dvc("repro", "features", capture=True)

    settings = getattr(params, model)
    data = read_training_data(model)
    reason = settings.why_not_applicable(data.size)
    if reason:
        raise UserError(f"{model} is not applicable: {reason}.")
    file = dataset_path(params.dataset)
    space = resolved.dataset.search.get(model, settings.search_space)
    if not space:
        raise UserError(f"{model} has nothing to search. Give it a `search` section in {file}.")

    # A searched setting must not change these, as `mlp.units` would change the architecture.
    for_data = settings.for_data(data.size)
    fixed: Space = {key: [value] for key, value in for_data if value != getattr(settings, key)}
    # Log loss uses every probability, so it tells settings apart with far less noise.
    metric = "log_loss" if settings.gives_probabilities else FALLBACK_METRIC
    _, shared = read_train_settings(model)
    problem = Problem(model, settings, fixed | space, shared, data, metric)
    problem.check_space(file)
    return problem
