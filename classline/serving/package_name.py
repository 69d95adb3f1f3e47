"""The name under which an export is installed."""

import re
import unicodedata

from classline.project.files import content_hash

# With it, the name is an identifier that no standard or required module has.
PREFIX = "classline"
# Classline's own wheel installs these.
TAKEN = ("classline_project", "classline_dvc_utf8")
# The name goes into file names, whose length is limited.
LONGEST_PART = 40
HASH_DIGITS = 6


def default_name(dataset: str, folder: str) -> str:
    """Names a package after its dataset and its folder, so that a new model keeps the name.

    >>> default_name("customers", "churn-model"), default_name("churn", "Churn model")
    ('classline_customers_churn_model', 'classline_churn_model')
    """
    if _plain(folder).startswith(_plain(dataset) + "_"):
        return package_name(folder)
    return package_name(dataset, folder)


def package_name(*texts: str) -> str:
    """Joins any texts into a name that both pip and `import` take.

    >>> package_name("json"), package_name("2nd try!"), package_name("Crédit")
    ('classline_json', 'classline_2nd_try', 'classline_credit')
    """
    name = "_".join([PREFIX, *map(_plain, texts)])
    return f"{name}_model" if name in TAKEN else name


def _plain(text: str) -> str:
    """Keeps ASCII letters and digits. A hash stands in for other letters, and for a long tail."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    words = re.findall("[a-z0-9]+", unaccented[:LONGEST_PART])
    if not words or not unaccented.isascii() or len(unaccented) > LONGEST_PART:
        words.append(content_hash(ascii(text))[:HASH_DIGITS])
    return "_".join(words)
