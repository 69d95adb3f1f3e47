"""How a user's folder is laid out: its parts, its classes, or the tables that list its images."""

import re
from pathlib import Path

from classline.config.source import Source
from classline.dataset.names import listed, loose, words
from classline.project.errors import UserError
from classline.reading.files.folders import files_under, is_image, visible
from classline.reading.files.idx import IDX_IMAGES, labels_beside
from classline.reading.files.lines import is_table

PARTS = dict.fromkeys(("train", "training"), "train") | dict.fromkeys(("test", "testing"), "test")
PARTS |= dict.fromkeys(("val", "valid", "validation", "dev"), "validation")
FILLERS = r"(?:sets?|data(?:set)?|images?|imgs?|photos?|pictures?|pics?|files?|split|part|batch)*"


def folder_source(folder: Path) -> tuple[Source, list[str]]:
    """Returns the source of class folders or IDX files, with absolute paths, and hints."""
    entries = visible(folder)
    if idx := [path for path in entries if IDX_IMAGES.search(path.name) and path.is_file()]:
        return _idx(idx), []
    if not (folders := _subfolders(folder)):
        raise UserError(
            f"{folder.name} has no subfolders. Put images in one subfolder per class or, for a "
            "table, give the file itself."
        )
    if len(folders) == 1 and _is_wrapper(folders[0]):
        return folder_source(folders[0])
    parts = _parts(folders)
    # A class may be called "train" too, but it has no subfolders.
    roots = {_unwrapped(path): part for path, part in parts.items() if _subfolders(path)}
    if "train" not in roots.values():
        if len(set(parts.values())) > 1 or (parts and len(parts) == len(folders) > 1):
            raise UserError(
                f"{folder.name} has the parts {listed(path.name for path in parts)}, and no class "
                "folders to train on in them. Put each part's images in one subfolder per class, "
                "or list them with their labels in a table and give that."
            )
        return Source(format="folders", train=[str(folder)]), []

    classes = {name for root, part in roots.items() if part == "train" for name in _classes(root)}
    # A part whose only subfolder is no class, such as test/images, has no labels.
    roots = {r: part for r, part in roots.items() if len(_classes(r)) > 1 or _classes(r) & classes}
    hints = [
        f"{path.name}/ is left out: it is not a training or test part with class folders."
        for path in folders
        if not any(root.is_relative_to(path) for root in roots)
    ]
    for root, part in roots.items():
        if part == "validation" and not _classes(root) & classes:
            raise UserError(f"{root.name}/ has none of the training classes. Name them alike.")
    if "validation" in roots.values():
        hints.append("Validation images join the training images; the split draws its own.")
    train = [str(root) for root, part in roots.items() if part != "test"]
    test = [str(root) for root, part in roots.items() if part == "test"]
    return Source(format="folders", train=train, test=test), hints


def listing_tables(folder: Path) -> dict[str, list[Path]]:
    """Finds the tables that may list the folder's images, as `train`, `test` and `other`."""
    tables: dict[str, list[Path]] = {"train": [], "test": [], "other": []}
    for path in files_under(folder, depth=2):
        name = path.relative_to(folder).as_posix()
        if is_table(name) and not re.search(r"(?i)submission|\.txt$", name):
            part = next((PARTS[word] for word in words(name) if word in PARTS), "other")
            tables["train" if part == "validation" else part].append(path)
    return tables


def has_class_folders(folder: Path) -> bool:
    """Tells whether the images' folders are named after something, unlike train/ or images_2/."""
    folders = _subfolders(folder)
    parts = _parts(folders)
    named = [path for path in folders if not re.fullmatch(FILLERS + r"\d*", loose(path.name))]
    numbered = [path for path in folders if path.name.isdigit()]
    if len(classes := [path for path in named + numbered if path not in parts]) > 1:
        return sum(any(map(is_image, files_under(path))) for path in classes) > 1
    return any(map(has_class_folders, folders))


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if path.is_dir()]


def _classes(root: Path) -> set[str]:
    return {loose(path.name) for path in _subfolders(root)}


def _is_wrapper(folder: Path) -> bool:
    """Tells whether it may be the extra level that unpacking an archive adds."""
    return bool(_subfolders(folder)) and not folder.is_symlink()


def _unwrapped(part: Path) -> Path:
    inner = _subfolders(part)
    is_wrapped = len(inner) == 1 and len(_subfolders(inner[0])) > 1 and _is_wrapper(inner[0])
    return inner[0] if is_wrapped else part


def _parts(folders: list[Path]) -> dict[Path, str]:
    """Finds the folders that are named as parts, such as `training_set` or `signs_test`."""
    names = {path: words(path.name) for path in folders}
    shared = set.intersection(*map(set, names.values())) - set(PARTS) if folders[1:] else set()
    found = {}
    for path, name in names.items():
        own = "".join(word for word in name if word not in shared)
        if named := re.fullmatch(f"{FILLERS}({'|'.join(PARTS)}){FILLERS}", own):
            found[path] = PARTS[named[1]]
    return found


def _idx(files: list[Path]) -> Source:
    parts: dict[str, list[str]] = {"train": [], "test": []}
    for images in files:
        if images.suffix == ".gz" and images.with_suffix("") in files:
            continue
        prefix = IDX_IMAGES.sub("", images.name)
        labels = labels_beside(images)
        if not labels:
            raise UserError(f"{images.name} has no {prefix}labels-idx1-ubyte file beside it.")
        part = "test" if re.search("t10k|test", prefix) else "train"
        parts[part] += [str(images), str(labels)]
    return Source(format="idx", train=parts["train"], test=parts["test"])
