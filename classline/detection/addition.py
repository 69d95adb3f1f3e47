"""A dataset from a user's files: a new one, or an earlier one replaced or appended to."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from classline.config.columns import Column
from classline.config.source import Reading, Source
from classline.dataset.names import loose, match, matches
from classline.dataset.storage import Dataset
from classline.detection.append_guards import (
    check_ids_name_one_row,
    check_little_is_overwritten,
    likely_meaning,
    new_category_notes,
)
from classline.detection.changes import Changes, changes_between
from classline.detection.choices import Choices
from classline.detection.labels import check_appended_labels, check_test_labels, other_spellings
from classline.detection.source import detect_source
from classline.ingest.formats.image_list import listed_images
from classline.ingest.formats.load import current_rows, every_row, read_source, respelled
from classline.ingest.formats.table import key_of, raw_table
from classline.ingest.keys import choose_image_id
from classline.project.errors import UserError
from classline.reading import photos
from classline.reading.files.folders import files_under, is_folder, is_image
from classline.reading.files.table_file import OpenFiles


@dataclass(frozen=True)
class Addition:
    """What `classline add` has read and not yet stored. The source has absolute paths."""

    source: Source
    dataset: Dataset
    hints: list[str]
    files: OpenFiles
    changes: Changes | None = None


def added(path: Path, test: Path | None, choices: Choices) -> Addition:
    source, hints = detect_source(path, test, choices)
    return _read(source, hints, None, choices.files)


def stored_source(source: Source, folder: Path, files: OpenFiles) -> Source:
    """Describes the copy in `folder`, with absolute paths and what older versions left out."""
    names = {name: str((folder / name).absolute()) for name in (*source.train, *source.test)}
    if source.format == "table" and not source.key:
        with suppress(UserError):  # an unreadable copy needs no key: it can only be replaced
            tables = [raw_table(source, folder, name, files) for name in names]
            source = source.model_copy(update={"key": key_of(tables, source)})
    source = source.record_initial_columns(source.get_initial_columns())
    return with_file_names(source, names)


def with_file_names(source: Source, names: dict[str, str]) -> Source:
    update = {
        "train": [names[name] for name in source.train],
        "test": [names[name] for name in source.test],
        "files": {names[name]: one for name, one in source.files.items() if name in names},
    }
    return source.model_copy(update=update)


def replaced(
    earlier: Source, before: Dataset | None, path: Path, test: Path | None, choices: Choices
) -> Addition:
    """What the user does not say again stays as it was, the test file included."""
    source, hints = detect_source(path, test, _with_earlier_choices(choices, earlier, path))
    if source.format != earlier.format and earlier.test and not source.test:
        raise UserError(
            f"{path.name} has another form than the test set {Path(earlier.test[0]).name}. Give a "
            "new one with --test, or choose another --name."
        )
    if source.format != earlier.format and not (source.has_image_files and earlier.has_image_files):
        return _read(source, hints, None, choices.files)
    if earlier.has_image_files and not earlier.key:  # its rows keep the keys of their images
        source = source.model_copy(update={"key": []})
    source = _carry_initial_columns(source, earlier)
    kept_choices = ("image_size", "characters", "backbone", "encoder")
    update = {key: getattr(earlier, key) for key in kept_choices}
    if source.label == earlier.label:
        update["spellings"] = earlier.spellings
    if earlier.test and not source.test:
        said = choices.reading.model_dump(include={"decimal", "dates"}, exclude_none=True)
        kept = [name for name in earlier.test if name in earlier.files or said]
        files = {name: earlier.reading(name).model_copy(update=said) for name in kept}
        update |= {"test": earlier.test, "files": source.files | files}
        hints.append(f"The test set is still {Path(earlier.test[0]).name}. Replace it with --test.")
    if not before:
        hints.append("The earlier rows are not at hand, so what has changed is not counted.")
    return _read(source.model_copy(update=update), hints, before, choices.files)


def appended(
    earlier: Source, before: Dataset, path: Path, test: Path | None, choices: Choices
) -> Addition:
    _check_roles_stay(earlier, choices)
    new, hints = _appended_files(earlier, path, test, choices)
    number = 1 + max((reading.appended or 0 for reading in earlier.files.values()), default=0)
    files = {
        name: new.files.get(name, Reading()).model_copy(update={"appended": number})
        for name in (*new.train, *new.test)
    }
    if set(files) & {*earlier.train, *earlier.test}:
        raise UserError(f"{path.name} is the dataset's own copy. Append another file.")
    update = {"train": earlier.train + new.train, "test": earlier.test + new.test}
    source = earlier.model_copy(update=update | {"files": earlier.files | files})
    source = _with_white_level(source, choices.files)
    rows = every_row(source, Path(), choices.files)
    if id_column := _find_id_of_shared_images(source, rows, choices.files):
        keyed = earlier.model_copy(update={"key": [id_column]})
        addition = appended(keyed, read_source(keyed, Path(), choices.files), path, test, choices)
        hint = f"Several '{id_column}' share an image, so it becomes the key. The test rows change."
        return replace(addition, hints=[*addition.hints, hint])
    brought = rows.index[rows.index["appended"] == number].dropna(subset="label")
    if brought.empty:
        raise UserError(f"{path.name} has no labels. Give it to predict instead.")
    old = before.index.dropna(subset="label")
    meaning = choices.appended_as or likely_meaning(source, old["identity"], brought["identity"])
    files = {name: one.model_copy(update={"appended_as": meaning}) for name, one in files.items()}
    source = source.model_copy(update={"files": earlier.files | files})
    addition = _addition(source, rows, hints, before, choices.files)

    notes = new_category_notes(before, addition.dataset)
    if not choices.new_classes:
        labels = brought["label"].replace(addition.source.spellings)
        known = set(old["label"].unique())
        notes += check_appended_labels(labels, known, path.name, source.has_image_files)
    assert addition.changes
    if choices.appended_as is None:
        check_little_is_overwritten(addition.changes, len(brought), source, path.name)
    elif meaning == "corrections":
        check_ids_name_one_row(addition.changes, earlier)
    return replace(addition, hints=addition.hints + notes)


def image_files(source: Source, name: str, files: OpenFiles) -> list[Path]:
    """Lists the images of one of the source's folders or lists."""
    if source.image_column:
        paths = listed_images(source, Path(), name, files).typed[source.image_column]
        return list(filter(None, paths))
    return list(filter(is_image, files_under(Path(name))))


def _find_id_of_shared_images(source: Source, rows: Dataset, files: OpenFiles) -> str | None:
    """Return the id column of a list without a key, if a new id has the image of an earlier one.

    Such a list, from Classline 0.3.0 or earlier, identifies its rows by their images alone.
    """
    if not source.image_column or source.key:
        return None
    first_file = listed_images(source, Path(), source.train[0], files)
    id_column = choose_image_id([first_file.text], source)
    if id_column is None:
        return None
    by_id = every_row(source.model_copy(update={"key": [id_column]}), Path(), files).index
    is_appended = by_id["appended"] == by_id["appended"].max()
    has_new_id = is_appended & ~by_id["identity"].isin(by_id["identity"][~is_appended])
    has_known_image = rows.index["identity"].isin(rows.index["identity"][~is_appended])
    return id_column if (has_new_id & has_known_image).any() else None


def _carry_initial_columns(source: Source, earlier: Source) -> Source:
    """Keep the initial types of the columns that remain, unless the key has changed."""
    if set(map(loose, source.key)) != set(map(loose, earlier.key)):
        return source
    initial = earlier.get_initial_columns()
    columns = source.get_stored_columns()
    for name, earlier_name in matches(columns, initial).items():
        column = initial[earlier_name]
        previous = earlier.columns.get(earlier_name, column)
        # The new file's decimal mark and date order apply, unless the format was edited.
        for field in ("decimal", "date_format"):
            new_format = getattr(columns[name], field)
            if (
                new_format
                and getattr(column, field)
                and getattr(previous, field) == getattr(column, field)
            ):
                column = column.model_copy(update={field: new_format})
        if column.type != "constant":
            columns[name] = column
    return source.record_initial_columns(columns)


def _check_roles_stay(earlier: Source, choices: Choices) -> None:
    inputs = {loose(name) for name, column in earlier.columns.items() if column.is_input}
    others = set(map(loose, earlier.columns)) - inputs
    roles = {loose(name) for name in (earlier.label, earlier.group, earlier.time) if name}
    for name in choices.named_columns:
        if loose(name) not in (inputs if name in choices.use else others | roles):
            raise UserError("--append keeps what each column is for. Change that with --replace.")


def _read(source: Source, hints: list[str], before: Dataset | None, files: OpenFiles) -> Addition:
    source = _with_white_level(source, files)
    return _addition(source, every_row(source, Path(), files), hints, before, files)


def _with_white_level(source: Source, files: OpenFiles) -> Source:
    if not source.has_image_files:
        return source
    images = (image for name in source.train for image in image_files(source, name, files))
    return source.model_copy(update={"white": photos.white_level(images)})


def _addition(
    source: Source, rows: Dataset, hints: list[str], before: Dataset | None, files: OpenFiles
) -> Addition:
    dataset = current_rows(rows, source)
    known = set(before.index["label"].dropna().unique()) if before else set()
    spellings = other_spellings(dataset.index, known)
    dataset = respelled(dataset, spellings)
    every = {other: spellings.get(usual, usual) for other, usual in source.spellings.items()}
    return Addition(
        source.model_copy(update={"spellings": every | spellings}),
        dataset,
        check_test_labels(dataset.index) + hints,
        files,
        changes_between(before, dataset) if before else None,
    )


def _with_earlier_choices(choices: Choices, earlier: Source, path: Path) -> Choices:
    if not earlier.label or (is_folder(path) and earlier.format != "image_list"):
        return choices
    group = None if choices.no_group else choices.group or earlier.group
    first = earlier.reading(earlier.train[0])
    # Unicode and cp1252 are detected again. Any other encoding came from --encoding.
    asked_for = None if (first.encoding or "").startswith(("utf", "cp1252")) else first.encoding
    reading = choices.reading.model_dump(exclude_none=True) | {"one_hot": first.one_hot}
    return replace(
        choices,
        label=choices.label or earlier.label,
        group=group,
        no_group=choices.no_group or not earlier.choose_group,
        time=choices.time or earlier.time,
        reading=Reading(**{"encoding": asked_for, "sheet": first.sheet} | reading),
        image_column=earlier.image_column,
        key=earlier.key,
        columns=_kept_columns(earlier, group),
    )


def _kept_columns(earlier: Source, group: str | None) -> dict[str, Column]:
    """Keeps the earlier types, but not of a constant column or of an id that only named groups."""
    kept = {name: column for name, column in earlier.columns.items() if column.type != "constant"}
    new_group = match(group, kept) if group else None
    if new_group == earlier.group:
        return kept
    if new_group:
        kept[new_group] = kept[new_group].with_type("id")
    if earlier.group in kept and kept[earlier.group].type == "id":
        del kept[earlier.group]
    return kept


def _appended_files(
    earlier: Source, path: Path, test: Path | None, choices: Choices
) -> tuple[Source, list[str]]:
    if earlier.format in ("table", "pixel_csv"):
        if is_folder(path):
            raise UserError(f"The dataset is a table, and {path.name} is a folder.")
        said = _with_earlier_choices(choices, earlier, path).reading
        expected = [earlier.label or "", *earlier.columns]
        files = {}
        for one in filter(None, (path, test)):
            files[str(one)] = choices.files.open(one, expected, said).reading
        names = list(files)
        return Source(format=earlier.format, train=names[:1], test=names[1:], files=files), []
    new, hints = detect_source(path, test, _with_earlier_choices(choices, earlier, path))
    if new.format != earlier.format:
        raise UserError(f"{path.name} has another form than the dataset. Give it a new --name.")
    return new, hints
