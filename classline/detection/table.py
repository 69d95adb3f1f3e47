"""A user's table as a source: its label, its files, and whether it holds or lists images."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from classline.config.source import Source
from classline.dataset.names import listed, loose, match
from classline.detection import roles
from classline.detection.choices import Choices
from classline.detection.roles import LabelledTable
from classline.ingest.labels import check_labels
from classline.project.errors import UserError
from classline.reading.cells.text_columns import rows_of
from classline.reading.files.image_finder import IMAGE_NAME, ROWS_TRIED, ImageFinder
from classline.reading.files.pixel_table import PIXEL_NAME, image_shape, pixel_columns
from classline.reading.files.table_file import ONE, TableFile
from classline.reading.files.totals import footer

# The likelier names come first.
LABEL_NAMES = (
    ("label", "target"),
    ("outcome", "diagnosis", "survived", "churn", "churned", "species", "class", "variety"),
)
# MNIST as a CSV file has its label first, and then its pixels.
MNIST_COLUMNS = 1 + 28 * 28
# A narrower table without a header is more likely to hold measurements than pixels.
FEWEST_UNNAMED_PIXELS = 256
LEAST_SHARE_LABELLED = 0.5
UP_TO_255 = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"


def table_source(
    train: list[Path], test: list[Path], choices: Choices, folders: dict[Path, Path]
) -> tuple[Source, list[str]]:
    """Returns the source, and hints for the user.

    `folders` has the folder in which each table was found, if the user gave a folder.
    """
    file = choices.files.open(train[0], [choices.label] if choices.label else [], choices.reading)
    if len(file.names) < 2:
        raise UserError(
            f"{file.path.name} has one column. Separate cells with commas, semicolons or tabs."
        )
    label = file.find(choices.label, "label column") if choices.label else _likely_label(file)
    is_guessed = not choices.label
    is_by_position = is_guessed and not any(loose(label) in names for names in LABEL_NAMES)
    as_given = choices
    choices = _as_the_file_names_them(choices, file, label)
    source, hints = _source_of_files(file, train[1:], test, label, choices, folders)
    if not _holds_pixels(file, label):
        if is_by_position:
            _check_guess(file, label)
        source = _with_columns(source, file, choices, bool(folders), hints)
    elif choices.group or choices.time or choices.use:
        raise UserError(
            f"{file.path.name} holds pixels, and --group, --time and --use are for other tables."
        )
    else:
        source = source.model_copy(update={"format": "pixel_csv"})
    if is_by_position and source.image_column and (one_hot := _one_hot_columns(file, label)):
        reading = choices.reading.model_copy(update={"one_hot": one_hot})
        return table_source(train, test, replace(as_given, reading=reading), folders)
    if is_guessed and not file.reading.one_hot:
        hints.insert(0, f"The label was taken to be '{label}'. Choose another with --label.")
    return source, hints


def _likely_label(file: TableFile) -> str:
    for names in LABEL_NAMES:
        found = [name for name in file.names if loose(name) in names]
        if len(found) > 1:
            raise UserError(f"{' or '.join(found)} could be the label. Choose one with --label.")
        if found:
            return found[0]
    if len(file.names) == MNIST_COLUMNS and not file.has_header:
        return file.names[0]
    for name, cell in reversed(file.examples().items()):
        is_padding = not cell and name in file.unnamed
        if not (is_padding or PIXEL_NAME.fullmatch(name) or re.fullmatch(IMAGE_NAME, cell)):
            return name
    return file.names[-1]


def _check_guess(file: TableFile, label: str) -> None:
    """The last column is the label only by custom, so it must also look like one."""
    labels = file.cells[label]
    is_filled = ~labels.matches("")
    if is_filled.mean() < LEAST_SHARE_LABELLED:
        raise UserError(
            f"The last column, '{label}', is filled in only {is_filled.sum():,} of {len(labels):,} "
            f"rows. Name the label's column with --label: {listed(file.names, 30)}."
        )


def _one_hot_columns(file: TableFile, label: str) -> list[str]:
    """Finds the last columns, if each is named after a class and marks its rows with 1."""
    marked = np.zeros(len(file.cells[label]), int)
    names: list[str] = []
    for name in reversed(file.names[: file.names.index(label) + 1]):
        is_one = file.cells[name].matches(ONE)
        if not (is_one | file.cells[name].matches(r"0(?:[.,]0*)?")).all():
            break
        names.insert(0, name)
        marked += is_one
        if len(names) > 1 and (marked == 1).all():
            return names
    return []


def _as_the_file_names_them(choices: Choices, file: TableFile, label: str) -> Choices:
    choices = replace(
        choices,
        label=None,
        group=choices.group and file.find(choices.group),
        time=choices.time and file.find(choices.time),
        drop=[file.find(name) for name in choices.drop],
        use=[file.find(name) for name in choices.use],
    )
    if label in choices.named_columns:
        raise UserError(
            f"'{label}' is the label, so it cannot be given to --group, --time, --drop or --use."
        )
    for name in choices.use:
        if name in (choices.group, *choices.drop):
            raise UserError(f"'{name}' cannot be given to --use and also to --group or --drop.")
    return replace(choices, label=label)


def _source_of_files(
    first: TableFile,
    train: list[Path],
    test: list[Path],
    label: str,
    choices: Choices,
    folders: dict[Path, Path],
) -> tuple[Source, list[str]]:
    readings = {first.path: first.reading}
    hints = []
    said = choices.reading.model_copy(update={"header": None if first.has_header else 0})
    for path in (*train, *test):
        file = choices.files.open(path, first.names if first.has_header else (), said)
        if path in folders and path in test and not match(label, file.names):
            hints.append(f"{path.name} is left out: it has no '{label}'.")
        else:
            readings[path] = file.reading
    for path in readings.keys() & folders.keys():
        images = Path(os.path.relpath(folders[path], path.parent)).as_posix()
        readings[path] = readings[path].model_copy(update={"images": images})
    source = Source(
        format="table",
        train=[str(path) for path in (first.path, *train)],
        test=[str(path) for path in test if path in readings],
        files={str(path): reading for path, reading in readings.items()},
        label=label,
        time=choices.time,
    )
    return source, hints


def _holds_pixels(file: TableFile, label: str) -> bool:
    columns = pixel_columns(file, label)
    if not image_shape(len(columns)):
        return False
    are_named = PIXEL_NAME.fullmatch(columns[0]) is not None
    if not are_named and (file.has_header or len(columns) < FEWEST_UNNAMED_PIXELS):
        return False
    brightness = (r"\d+" if file.has_header else UP_TO_255) + "(?:[.,]0*)?"
    start = file.first_cells()
    return all(start[name][:ROWS_TRIED].matches(brightness).all() for name in columns)


def _with_columns(
    source: Source, file: TableFile, choices: Choices, is_in_folder: bool, hints: list[str]
) -> Source:
    table = _labelled_rows(file, source.label or "")
    must_list_images = is_in_folder or bool(choices.use)
    source = _as_image_list(source, table, choices, by_any_name=must_list_images) or source
    if must_list_images and not source.image_column:
        raise _no_list_error(source, table, choices)
    typed = roles.with_types(source, table, choices)
    has_inputs = any(column.is_input for column in typed.columns.values())
    if not source.image_column and not has_inputs:
        listing = _as_image_list(source, table, choices, by_any_name=True)
        typed = roles.with_types(listing, table, choices) if listing else typed
    source = roles.with_key(typed, table, choices, hints)
    source = roles.with_group(source, table, choices, hints)
    source = roles.with_unused_ignored(source, choices)
    return source.record_initial_columns(source.get_stored_columns())


def _no_list_error(source: Source, table: LabelledTable, choices: Choices) -> UserError:
    problem = f"No column of {table.file.path.name} names images in its folder."
    if not choices.use:
        return UserError(problem)
    if listing := _as_image_list(source, table, replace(choices, use=[]), by_any_name=True):
        return UserError(
            f"'{listing.image_column}' names the images, which are an input already. Give --use "
            "only the other columns."
        )
    return UserError(
        f"{problem} --use is for such lists: in other tables every column is an input already."
    )


def _labelled_rows(file: TableFile, label: str) -> LabelledTable:
    labels = file.cells[label]
    is_footer = np.isin(labels.lines, list(footer(file.cells, label)))
    cells = rows_of(file.cells, ~labels.matches("") & ~is_footer)
    check_labels(cells[label].series(), f"The label column '{label}'")
    return LabelledTable.of(file, cells, label)


def _as_image_list(
    source: Source, table: LabelledTable, choices: Choices, by_any_name: bool
) -> Source | None:
    """Makes the source a list of images, if most cells of a column name image files that exist."""
    taken = {*choices.drop, *choices.use, *choices.columns}
    free = {name: cells for name, cells in table.cells.items() if name not in taken}
    finder = ImageFinder(table.file.path, source.files[source.train[0]].images)
    # New rows of an earlier list may all lack their images.
    earlier_name = match(choices.image_column, free) if choices.image_column else None
    if name := finder.listing_column(free, by_any_name) or earlier_name:
        return source.model_copy(update={"format": "image_list", "image_column": name})
    return None
