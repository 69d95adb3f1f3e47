"""`classline recipe`: list the classic experiments, or run one."""

from classline.reporting.markdown import plain_table
from classline.workspace.recipes import recipe_titles, run_recipe


def run(name: str | None, overrides: list[str]) -> None:
    if name is None:
        for recipe, title in recipe_titles().items():
            print(f"{recipe:<16}", title)
        return
    outcome = run_recipe(name, overrides)

    print(f"\nRecipe {name}, saved as the DVC experiment {outcome.experiment}.")
    if overrides:
        print(f"This is a changed run, not the classic experiment: {', '.join(overrides)}.")
    if outcome.references:
        print("\n" + plain_table(["", "reference", "this run"], outcome.references))
    for header, *epochs in outcome.curves:
        print("\n" + plain_table(header, epochs))
    print(f"\nFor its plots: dvc plots diff {outcome.experiment}")
    print(f"For its files, in place of any uncommitted work: dvc exp apply {outcome.experiment}")
