"""`classline add`: a user's data becomes a dataset."""

from pathlib import Path
from typing import Any

from classline.config.source import AppendedAs, Reading
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.detection.description import describe
from classline.detection.pretrained_choice import with_pretrained
from classline.project.errors import UserError
from classline.project.output import say
from classline.workspace.own_datasets import earlier_source, name_from, revised, store
from classline.workspace.paths import check_exist


def run(
    path: Path,
    name: str | None,
    test: Path | None,
    replace: bool,
    append: bool,
    appended_as: AppendedAs | None,
    dry_run: bool,
    **options: Any,
) -> None:
    check_exist(path, test)
    if path == test:
        raise UserError("--test names the training data. Leave it out to have a test set drawn.")
    name = name or name_from(path)
    earlier = earlier_source(name, replace, append, dry_run)
    reading = Reading(**{key: options.pop(key) for key in options.keys() & Reading.model_fields})
    choices = Choices(reading=reading, appended_as=appended_as, **options)
    if (appended_as or choices.new_classes) and not append:
        raise UserError("--new-rows, --corrections and --new-classes go with --append.")
    try:
        if earlier is None:
            addition = added(path, test, choices)
        else:
            addition = revised(name, earlier, append, path, test, choices)
        addition = with_pretrained(addition, earlier)
        say(describe(name, addition))
        if dry_run:
            say("\nThis was a dry run: nothing was written.")
        else:
            store(name, addition, earlier)
    except (PermissionError, FileNotFoundError, NotADirectoryError) as error:
        raise UserError(f"{error.filename} cannot be opened: {error.strerror}.") from None
