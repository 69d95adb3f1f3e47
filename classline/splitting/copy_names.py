"""Copies of a photo, known by the names that export tools and file managers give them."""

import re

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.splitting.near_duplicates import most_copies

COPY = r"copy|kopie|copie|c[oó]pia|kopia|kopya|копия|副本|のコピー|コピー|복사본"
EDIT = (
    r"aug(?:mented|mentation|ment)?|[hv]?flip(?:ped|lr|tb|ud|[_-]?[hv])?|mirror(?:ed)?"
    r"|rot(?:ated?|ation)?|[0-9]+deg|crop(?:ped)?|zoom(?:ed)?|shift(?:ed)?|shear(?:ed)?|resized?"
    r"|blur(?:red)?|nois[ey]|bright(?:ness|ened)?|contrast|edited|orig(?:inal)?"
)
# Removing these from a copy's name gives the original's. A number alone marks no copy, since
# different photos are also named `cat (2).jpg` or `cat_2.jpg`.
MARKS = re.compile(
    "|".join(
        [
            r"(?:_(?:jpe?g|png|bmp|webp|tiff?))?\.rf\.[0-9a-z]+$",  # Roboflow
            r"\.(?:jpe?g|png|bmp)_[-0-9a-f]{36}$",  # Augmentor
            r" \((?:another|[0-9]+[a-z]{2}) copy\)$",  # GNOME Files
            rf"(?<=[^-_ .(])[-_ .(]+(?:{COPY}|{EDIT})[-_ .()0-9]*$",
            r"のコピー[ 0-9]*$",
            r"^copy (?:\([0-9]+\) )?of ",
            rf"^(?:{EDIT})[0-9]*[-_](?:[0-9]+[-_](?=[a-z]))?(?=.)",
        ]
    )
)


def named_copies(paths: pd.Series, labels: pd.Series) -> Array:
    """Returns a number that a photo shares with its class's copies that are named after it.

    A photo without such copies gets -1.
    """
    path_parts = paths.str.lower().str.rpartition("/")
    folders = path_parts[0]
    names = path_parts[2].str.replace(r"\.[^.]*$", "", regex=True)
    original_names = names.map(_original_name)
    is_copy = original_names != names

    # Copies may be in another folder, unless several folders have a photo of that name.
    namesakes = (~is_copy).groupby([labels, original_names]).transform("sum")
    photos = pd.DataFrame(
        {
            "label": labels,
            "original": original_names,
            "folder": folders.where(namesakes > 1, ""),
            "is_copy": is_copy,
        }
    )
    families = photos.groupby(["label", "original", "folder"])
    has_copies = families["is_copy"].transform("sum") > 0

    # A whole class of `wheat_crop_1`, `wheat_crop_2` and so on is not one photo.
    class_sizes = labels.map(labels.value_counts()).to_numpy()
    is_plausible = families["is_copy"].transform("size") <= most_copies(class_sizes)
    return np.where(is_plausible & has_copies, families.ngroup(), -1)


def _original_name(name: str) -> str:
    """Removes the marks of a copy, one at a time, but never the whole name."""
    while True:
        shorter = MARKS.sub("", name, count=1)
        if not shorter or shorter == name:
            return name
        name = shorter
