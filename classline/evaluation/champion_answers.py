"""The champion's answers, in the classes of today's data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from classline.dataset.examples import Examples
from classline.dataset.info import DatasetInfo
from classline.dataset.names import listed
from classline.dataset.schema import Array
from classline.evaluation.pairing import RENAMED_SHARE
from classline.models.classifier import Classifier, load_classifier
from classline.models.saved.names import FROZEN, SCORED_FIT
from classline.models.saved.row_hashes import find_row_hashes, get_row_hash_directory
from classline.monitoring.profile import Labelling
from classline.project.errors import UserError
from classline.reading.raw_table import RawTable
from classline.splitting.learned import Learned, Rows
from classline.splitting.learned_file import read_learned
from classline.training.answering import answered_by
from classline.training.scored import Scored


@dataclass(frozen=True)
class TodaysData:
    info: DatasetInfo
    index: pd.DataFrame
    # The key and group of every labelled row.
    keyed: pd.DataFrame
    # The row, part, key, group and target of the rows in use.
    in_use: pd.DataFrame
    classes: list[str]


def fits_to_compare(champion: Classifier, data: TodaysData) -> Iterator[Classifier]:
    """Yields the champion and, if it is final, its scored fit, which has seen fewer rows.

    A champion that has seen into the test period is left out: it would know later rows than the
    models that it is compared with.
    """
    if not champion.manifest.is_final or _precedes_test_period(champion, data):
        yield champion
    if champion.manifest.is_final:
        networks = {name: champion.folder / name for name in FROZEN}
        yield load_classifier(champion.folder / SCORED_FIT, networks)


def _load_row_hashes(champion: Classifier) -> Learned:
    # A scored fit is inside the champion's directory, and its row hashes are beside that.
    search_directories = [get_row_hash_directory(champion.folder.parent)]
    path = find_row_hashes(champion.folder, champion.manifest.row_hashes_sha256, search_directories)
    if path is None:
        raise UserError("the hashes of its training rows are missing")
    return read_learned(path, champion.schema)


def _precedes_test_period(champion: Classifier, data: TodaysData) -> bool:
    learned = _load_row_hashes(champion)
    test = data.in_use[data.in_use["part"] == "test"]
    times = Rows.of(data.index.loc[test["row"]], test).times
    if times is None or learned.latest_time is None or learned.time_column != data.info.time:
        return False
    return bool((times > learned.latest_time).all())


def champion_answers(
    champion: Classifier, data: TodaysData, raw_rows: Callable[[Array], RawTable]
) -> Scored:
    """Answers the test rows whose classes the champion knows, and that it has learned nothing of.

    `raw_rows` fetches rows of the dataset by their numbers.
    """
    learned = _load_row_hashes(champion)
    labelling = champion.required_profile("compare").labelling
    own_targets, counterpart = align_classes(champion.classes, labelling, learned, data)
    learned = learned.within(Rows.of(data.index.loc[data.keyed.index], data.keyed), data.info)

    in_use = data.in_use
    can_answer = np.isin(own_targets, np.flatnonzero(counterpart >= 0))
    if in_use["target"][can_answer].nunique() < 2:
        raise UserError(f"its classes are not those of the data: {listed(champion.classes)}")
    is_asked = can_answer & (in_use["part"] == "test").to_numpy()
    if not is_asked.any():
        raise UserError("there are no test rows that it can answer")

    asked = in_use[is_asked]
    numbers = asked["row"].to_numpy()
    inputs = champion.read(raw_rows(numbers)).table
    rows = Rows.of(data.index.loc[numbers], asked)
    rows = replace(rows, targets=own_targets[is_asked], inputs=inputs)
    reasons = learned.reasons_to_leave_out(rows, champion.schema, exact_keys=True)
    embedded = champion.with_embeddings(inputs)
    test = Examples(numbers, embedded, asked["target"].to_numpy(), rows.related, rows.keys)
    answers = answered_by(champion.model, test, champion.scores(embedded))
    return in_classes_of_data(answers, counterpart, len(data.classes))[reasons == ""]


def align_classes(
    classes: list[str], labelling: Labelling, learned: Learned, data: TodaysData
) -> tuple[Array, Array]:
    """Return the champion's class of each row in use, and the data's class of each of `classes`.

    Either is -1 where there is none. A class whose label no row has any more was merged or renamed
    if `spellings` says so, or if its training rows now have one other class.
    """
    labels = data.index["label"][data.in_use["row"]]
    targets = data.in_use["target"].to_numpy()
    own_targets = labelling.targets(labels, classes)
    counterpart = counterparts(own_targets, targets, len(classes))

    successors = _find_relabelled_classes(learned, data.in_use)
    target_of_label = dict(zip(labels, targets, strict=True))
    spellings = pd.Series(data.info.spellings, dtype="str")
    respelled_classes = labelling.targets(spellings.index.to_series(), classes)
    for own, label in zip(respelled_classes, spellings, strict=True):
        if label in target_of_label:
            successors[own] = target_of_label[label]

    for own in np.setdiff1d(np.arange(len(classes)), own_targets):
        if own in successors:
            counterpart[own] = successors[own]
            own_targets[(own_targets < 0) & (targets == successors[own])] = own
    return own_targets, counterpart


def _find_relabelled_classes(learned: Learned, in_use: pd.DataFrame) -> dict[int, int]:
    """Map each of the champion's classes to the class that nearly all its rows now have."""
    if learned.targets is None:  # format version 2
        return {}
    rows = pd.DataFrame({"key": learned.keys, "own": learned.targets}).merge(in_use, on="key")
    fractions = rows.groupby("own")["target"].value_counts(normalize=True)
    return dict(fractions.index[fractions >= RENAMED_SHARE].tolist())


def counterparts(own_targets: Array, targets: Array, own_classes: int) -> Array:
    """Finds for each of the champion's classes the data's class that its rows have, or -1.

    `own_targets` and `targets` give each row's class on either side. A class such as "not 7" has
    no counterpart once its rows are in several classes.
    """
    pairs = pd.DataFrame({"own": own_targets, "now": targets})[own_targets >= 0].drop_duplicates()
    single = pairs.drop_duplicates("own", keep=False)
    found = np.full(own_classes, -1)
    found[single["own"]] = single["now"]
    return found


def in_classes_of_data(answers: Scored, counterpart: Array, classes: int) -> Scored:
    """An answer without a counterpart becomes the number `classes`, which is always wrong."""
    scores = np.zeros((len(answers.rows), classes))
    for own in np.flatnonzero(counterpart >= 0):
        scores[:, counterpart[own]] += answers.scores[:, own]
    predicted = np.where(counterpart >= 0, counterpart, classes)[answers.predicted]
    is_unseen_class = np.zeros(scores.shape, bool)
    return replace(answers, scores=scores, predicted=predicted, is_unseen_class=is_unseen_class)
