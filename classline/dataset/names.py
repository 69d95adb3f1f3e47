"""Matching names as people type them: in any letter case, with spaces or underscores."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

# More names than this make a message hard to read.
MOST_LISTED = 5


def clean(text: str) -> str:
    """Strips the text, and gives each accented letter one encoding."""
    return unicodedata.normalize("NFC", text).strip()


def loose(name: str) -> str:
    """Returns the name without capitals, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\-]+", "", clean(name).casefold())


def words(name: str) -> list[str]:
    """Splits a name into lower-case words. `#` counts as a word, and digits do not.

    >>> words("customerId_2")
    ['customer', 'id']
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|#", spaced.lower())


def spelling(value: str) -> str:
    """Returns the form that `Low` shares with `low`, and `1.0` with `1`."""
    folded = unicodedata.normalize("NFKC", value).casefold()
    single_spaced = " ".join(folded.split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", single_spaced)


def match(name: str, options: Collection[str]) -> str | None:
    """Finds the option that is spelled exactly so or, failing that, the only one like it.

    >>> match("petal width", ["Petal_Length", "Petal_Width"])
    'Petal_Width'
    """
    if name in options:
        return name
    return matches([name], options).get(name)


def matches(names: Iterable[str], options: Collection[str]) -> dict[str, str]:
    """Returns the `match` of each name that has one."""
    exact_options = set(options)
    forms = [loose(option) for option in options]
    form_counts = Counter(forms)
    option_of_form = dict(zip(forms, options, strict=True))

    matched = {}
    for name in names:
        if name in exact_options:
            matched[name] = name
            continue
        form = loose(name)
        if form_counts[form] == 1:
            matched[name] = option_of_form[form]
    return matched


def listed(names: Iterable[str], most: int = MOST_LISTED) -> str:
    """Joins the first names with commas, and counts the rest."""
    all_names = list(names)
    text = ", ".join(all_names[:most])
    if len(all_names) > most:
        text += f" and {len(all_names) - most:,} more"
    return text
