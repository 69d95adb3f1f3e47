"""Match the keys of records with columns. One record may write `Spend` and the next `spend`."""

from collections import Counter
from collections.abc import Collection, Iterable

from classline.dataset.names import loose


def group_keys(keys: Iterable[str], column_names: Collection[str]) -> dict[str, list[str]]:
    """Return each column's keys, the exact spelling first. Any other key is its own column.

    >>> group_keys(["Spend", "note", "spend"], ["spend"])
    {'spend': ['spend', 'Spend'], 'note': ['note']}
    """
    exact_names = set(column_names)
    name_by_form = {loose(name): name for name in exact_names}
    form_counts = Counter(map(loose, exact_names))
    groups: dict[str, list[str]] = {}
    for key in keys:
        if key in exact_names:
            groups.setdefault(key, []).insert(0, key)
        else:
            form = loose(key)
            column_name = name_by_form[form] if form_counts[form] == 1 else key
            groups.setdefault(column_name, []).append(key)
    return groups
