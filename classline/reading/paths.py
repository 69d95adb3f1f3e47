"""Raw rows from whatever a user names for a model to answer: tables, images and folders."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from classline.config.source import Reading
from classline.dataset.names import match, matches
from classline.dataset.schema import Array, InputSchema
from classline.project.errors import UserError
from classline.reading.files import idx, pixel_table
from classline.reading.files.folders import files_under, is_folder, is_image
from classline.reading.files.image_finder import ImageFinder
from classline.reading.files.lines import is_table
from classline.reading.files.table_file import AS_FOUND, TableFile
from classline.reading.frames import as_objects
from classline.reading.raw_table import RawTable
from classline.reading.table_paths import (
    Labels,
    from_table_paths,
    table_chunks,
    with_marked_classes,
)

PHOTOS_AT_ONCE = 512
# The column that names the images in the answers.
IMAGE = "image"


def from_paths(
    paths: list[Path],
    schema: InputSchema,
    reading: Reading = AS_FOUND,
    labels: Labels | None = None,
) -> Iterator[RawTable]:
    """Yields a chunk of rows at a time. With `labels`, it also looks for those."""
    if not schema.is_all_images:
        yield from from_table_paths(paths, schema, reading, labels)
        return
    files = [file for path in paths for file in _files_of(path, labels, reading)]
    for are_photos, group in itertools.groupby(files, _is_photo):
        if are_photos:
            while photos := list(itertools.islice(group, PHOTOS_AT_ONCE)):
                names = pd.DataFrame({IMAGE: list(map(str, photos))})
                found = _labels_by_folder(photos, paths, labels)
                yield _of_images(as_objects(photos), schema, names, found)
            continue
        for file in group:
            for raw in _from_file(file, schema, reading, labels):
                if len(files) > 1 and raw.row_names is not None:  # all chunks need the same columns
                    raw = replace(raw, row_names=raw.row_names.iloc[:, 0].to_frame(IMAGE))
                yield raw


def _files_of(path: Path, labels: Labels | None, reading: Reading) -> list[Path]:
    if not is_folder(path):
        return [path]
    if labels and labels.column:  # the model learned from a list, and the folder may hold one
        tables = (file for file in files_under(path, depth=2) if is_table(file.name))
        for table in tables:
            file = TableFile(table, [labels.column], limited=False, reading=reading)
            if match(labels.column, with_marked_classes(file, labels).names):
                return [table]
    files = [file for file in files_under(path) if is_image(file) or _is_idx(file)]
    if not files:
        raise UserError(f"{path} holds no images.")
    return files


def _is_idx(path: Path) -> bool:
    return idx.IDX_IMAGES.search(path.name) is not None


def _is_photo(path: Path) -> bool:
    """A file whose name says nothing, as an upload's may, is taken for one too."""
    return is_image(path) or (path.is_file() and not path.suffix and not _is_idx(path))


def _labels_by_folder(
    photos: list[Path], roots: list[Path], labels: Labels | None
) -> pd.Series | None:
    """A photo's label is the first of its folders that names a class, else the one it lies in."""
    if labels is None:
        return None
    found = []
    for photo in photos:
        root = next(root for root in roots if photo.is_relative_to(root))
        folders = photo.relative_to(root).parts[:-1]
        found.append(next(filter(labels.is_known, folders), folders[-1] if folders else None))
    return pd.Series(found, dtype="str")


def _from_file(
    path: Path, schema: InputSchema, reading: Reading, labels: Labels | None
) -> Iterator[RawTable]:
    if _is_idx(path):
        yield from _numbered(path, schema, iter([_idx_with_labels(path, labels)]))
        return
    expected = [labels.column] if labels and labels.column else []
    file = TableFile(path, expected, limited=False, reading=reading, preserve_rows=labels is None)
    file = with_marked_classes(file, labels)
    label = match(expected[0] if expected else "label", file.names)
    pixels = len(pixel_table.pixel_columns(file, label))
    if pixel_table.image_shape(pixels):
        yield from _numbered(path, schema, pixel_table.read_pixel_rows(file, label))
    elif pixel_table.image_shape(pixels - 1):
        raise UserError(
            f"{path.name} has one column more than an image has pixels. Remove the label column, "
            "or add a header that names the others pixel1, pixel2 and so on."
        )
    else:
        yield from _listed(file, schema, labels and replace(labels, column=label))


def _idx_with_labels(path: Path, labels: Labels | None) -> tuple[Array, pd.Series]:
    images = idx.read_idx_images(path)
    file = idx.labels_beside(path) if labels else None
    found = idx.read_idx_labels(file, path, len(images)) if file else None
    return images, pd.Series(found, range(len(images)), dtype="str")


def _numbered(
    path: Path, schema: InputSchema, batches: Iterator[tuple[Array, pd.Series]]
) -> Iterator[RawTable]:
    numbers = itertools.count()
    for images, labels in batches:
        names = pd.DataFrame({IMAGE: [f"{path}#{next(numbers)}" for _ in images]})
        yield _of_images(images, schema, names, labels)


def _listed(file: TableFile, schema: InputSchema, labels: Labels | None) -> Iterator[RawTable]:
    """The list may call its column of images anything, since the model needs no other."""
    image_column = schema.image_column or ""
    names = matches(schema.columns, file.names)
    if image_column not in names:
        finder = ImageFinder(file.path, file.reading.images)
        listing = finder.listing_column(file.first_cells(), by_any_name=True)
        if listing is None:
            raise UserError(
                f"{file.path.name} neither has a column for each pixel, nor one that names images "
                "in its folder."
            )
        names[image_column] = listing
    ids = [image_column, *(name for name in schema.names_of("id") if name in names)]
    for raw in table_chunks(file, schema, names, ids, labels):
        assert raw.row_names is not None
        yield replace(raw, row_names=raw.row_names.rename(columns=names))


def _of_images(
    images: Array, schema: InputSchema, names: pd.DataFrame, labels: pd.Series | None
) -> RawTable:
    return RawTable("", typed={schema.image_column or "": images}, labels=labels, row_names=names)
