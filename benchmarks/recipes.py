"""How far a recipe's accuracy moves with the seeds of training and of the split.

Usage: python -m benchmarks.recipes SEEDS RECIPE ...
"""

import sys
from statistics import mean

from benchmarks.harness import measure, on_each_core, say, scratch_project
from classline.config.resolve import flatten
from classline.config.validation import read_yaml
from classline.evaluation.result import RESULT, Result
from classline.workspace import layout, params_file


def main(seeds: str, *recipes: str) -> None:
    for recipe in recipes:
        runs = on_each_core(_accuracies, [(recipe, seed) for seed in range(int(seeds))])
        for block in runs[0]:
            values = [run[block] for run in runs]
            say(f"{recipe}, {block}", mean=mean(values), lowest=min(values), highest=max(values))


def _accuracies(task: tuple[str, int]) -> dict[str, float]:
    recipe, seed = task
    with scratch_project() as project:
        settings = flatten(read_yaml(project / layout.RECIPES / f"{recipe}.yaml"))
        model = settings["models"][0]
        params_file.update(project / layout.PARAMS, settings | {"seed": seed, "split.seed": seed})
        measure("dvc", "repro", f"evaluate@{model}", cwd=project)
        result = Result.read(project / layout.EVALUATION / model / RESULT)
    held_out = {block: values["accuracy"] for block, values in result.values().items()}
    return {"train": result.on_training_rows["accuracy"]} | held_out


if __name__ == "__main__":
    main(*sys.argv[1:])
