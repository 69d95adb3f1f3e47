"""`classline upgrade`: bring a project up to the installed version."""

import sys

from classline.workspace.upgrade import old_and_new_release, upgrade


def run() -> None:
    old, new = old_and_new_release()
    if old == new:
        print(f"This project already has Classline {new.version}.")
        return
    outcome = upgrade(old, new)

    print(f"Merged Classline {new.version} into this project, which had {old.version}.")
    print("docs/changelog.md says what is new.")
    for dataset, error in outcome.hidden_champions.items():
        print(
            f"\nThe champion of {dataset} was hidden from DVC, so `dvc push` never sent it. "
            "After you commit, push again: dvc push --all-commits"
        )
        if error:
            print(error)
    for name in outcome.kept_files:
        print(f"Kept your {name} in place of the new one.")
    if outcome.conflicts:
        print("\nThese need your hand:")
        for name, reason in sorted(outcome.conflicts.items()):
            print(f"  {name}: {reason}")
    print(
        f"\n{'Then' if outcome.conflicts else 'Next'}:\n"
        f'  git add --all && git commit -m "Upgrade to Classline {new.version}"\n'
        "  make    # installs the new pins into .venv, and trains again\n"
        "To undo the upgrade before that: git merge --abort"
    )
    if outcome.conflicts:
        sys.exit(1)
