"""What a user's file or folder holds, as the `source` of a dataset's file."""

from pathlib import Path

from classline.config.source import Source
from classline.dataset.names import listed
from classline.detection import layouts
from classline.detection.choices import Choices
from classline.detection.table import table_source
from classline.project.errors import UserError
from classline.reading.files.folders import files_under, is_folder, is_image
from classline.reading.files.idx import IDX_IMAGES


def detect_source(path: Path, test: Path | None, choices: Choices) -> tuple[Source, list[str]]:
    """Returns the source, whose files have absolute paths, and hints for the user."""
    if test and is_folder(test) != is_folder(path):
        raise UserError(f"{path.name} and {test.name} must both be folders or both be files.")
    if not is_folder(path):
        if is_image(path) or IDX_IMAGES.search(path.name):
            raise UserError(f"{path.name} has no labels on its own. Give the dataset's folder.")
        return table_source([path], [test] if test else [], choices, {})
    tables = layouts.listing_tables(path)
    has_images = any(map(is_image, files_under(path)))
    listing = (tables["train"] or tables["other"]) if has_images else []
    if listing and (choices.named_columns or not layouts.has_class_folders(path)):
        return _listed(path, test, tables, choices)
    if choices.named_columns:
        raise UserError(
            "--label, --group, --time, --drop and --use name columns, which a folder lacks."
        )
    source, hints = layouts.folder_source(path)
    if listing:
        hints.append(f"The folders name the classes. To use {listing[0].name}, give --label.")
    if test:
        other, _ = layouts.folder_source(test)
        if source.test or other.format != source.format:
            raise UserError(f"{path.name} has its own test part or another form. Leave out --test.")
        source = source.model_copy(update={"test": other.train + other.test})
    elif not source.train:
        source = source.model_copy(update={"train": source.test, "test": []})
    return source, hints


def _listed(
    folder: Path, test: Path | None, tables: dict[str, list[Path]], choices: Choices
) -> tuple[Source, list[str]]:
    train = tables["train"]
    tests = tables["test"]
    if not train and len(tables["other"]) > 1:
        names = listed(path.name for path in tables["other"])
        raise UserError(
            f"{folder.name} has the tables {names}. Give the one that lists the images."
        )
    train = train or tables["other"]
    folders = dict.fromkeys(train + tests, folder)
    if test:
        tests = [path for paths in layouts.listing_tables(test).values() for path in paths]
        folders |= dict.fromkeys(tests, test)
        if not tests:
            raise UserError(
                f"{test.name} has no table that lists its images, as {folder.name} has."
            )
    return table_source(train, tests, choices, folders)
