"""Why a row got its answer: how far the odds move when one value is replaced by typical ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classline.dataset.display import as_shown
from classline.dataset.embeddings import Embed, embed_texts, with_embedding, without_text_embeddings
from classline.dataset.schema import Array, InputSchema, take
from classline.monitoring.profile import DECILES, Distribution, Profile
from classline.monitoring.word_removal import without_each_word

REASONS = 3
# How many typical values take a cell's place in turn.
STAND_INS = 4
STAND_INS_OF_ORDINARY_ROWS = 20
MOST_WORDS = 80
# An encoder reads about this many words to explain a text: a short one without each of its words
# in turn, and a long one without the few that seem to matter most.
WORDS_READ_AGAIN = 200
FEWEST_WORDS_TRIED = 4
# The changed copies of the rows that are explained together take about this much memory.
BYTES_AT_ONCE = 2**25
# In log odds. A smaller effect is no reason.
FAINTEST = 0.02
SECONDS_PER_DAY = 86_400
# Keeps the log odds of a certain answer finite.
SMALLEST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Explained:
    """What giving reasons needs of a model."""

    schema: InputSchema
    profile: Profile
    classes: list[str]
    scores: Callable[[pd.DataFrame], Array]
    # From scores to class numbers.
    decide: Callable[[Array], Array]
    gives_probabilities: bool
    # An encoder must read each changed text anew, which is slow.
    encoder: Embed | None = None


def reasons(model: Explained, table: pd.DataFrame) -> pd.DataFrame:
    """Puts the strongest first. They are about the positive of two classes, else the predicted."""
    copies = 1 + STAND_INS * table.shape[1] + MOST_WORDS * len(model.profile.words)
    bytes_per_row = table.memory_usage().sum() / max(len(table), 1)
    step = max(int(BYTES_AT_ONCE / (copies * bytes_per_row)), 1)
    rows = []
    for start in range(0, len(table), step):
        rows += _reasons(model, take(table, slice(start, start + step)))
    return pd.DataFrame(rows, columns=[f"reason_{n + 1}" for n in range(REASONS)])


def ordinary_rows(profile: Profile, table: pd.DataFrame) -> pd.DataFrame:
    """Draws the cells from the training data's distributions. Texts and images are kept."""
    random = np.random.default_rng(0)
    drawn = {}
    for name, distribution in _plain_columns(profile).items():
        values = _stand_ins(distribution, table[name], STAND_INS_OF_ORDINARY_ROWS)
        drawn[name] = pd.Series(random.choice(values, len(table)), dtype=table[name].dtype)
    return pd.DataFrame({**table, **drawn})


def _plain_columns(profile: Profile) -> dict[str, Distribution]:
    """Leaves out the texts and the images."""
    return {found.column: found for found in profile.distributions if not found.aspect}


def _variants(model: Explained, table: pd.DataFrame, about: Array) -> tuple[pd.DataFrame, Array]:
    """Returns the rows, then copies with one cell changed, and for each the cause that it tests.

    A copy has the index of its row.
    """
    shown = as_shown(without_text_embeddings(table), model.schema.columns, thousands=True)
    variants = [table]
    causes = [np.full(len(table), "")]
    for name, distribution in _plain_columns(model.profile).items():
        cause = (f"{name} = " + shown[name]).mask(shown[name] == "", f"an empty {name}")
        for value in _stand_ins(distribution, table[name], STAND_INS):
            changed = pd.Series(value, table.index, table[name].dtype)
            variants.append(pd.DataFrame({**table, name: changed}))
            causes.append(cause.to_numpy(object))
    for name in model.profile.words:
        removals = without_each_word(table[name], MOST_WORDS)
        if removals.empty:
            continue
        if model.encoder:
            removals = _worth_reading_again(model, table, name, removals, about)
        variants.append(_with_texts(model, table, name, removals["rest"]))
        causes.append(('"' + removals["word"] + f'" in {name}').to_numpy(object))
    return pd.concat(variants), np.concatenate(causes)


def _with_texts(model: Explained, table: pd.DataFrame, name: str, texts: pd.Series) -> pd.DataFrame:
    """Returns a copy of a row for each text, whose index names the row."""
    copies = table.loc[texts.index]
    copies[name] = texts.array
    if model.encoder:
        copies = with_embedding(copies, name, embed_texts(texts, model.encoder))
    return copies


def _worth_reading_again(
    model: Explained, table: pd.DataFrame, name: str, removals: pd.DataFrame, about: Array
) -> pd.DataFrame:
    """Keeps of a long text the words that, alone, get the answers farthest from its others'."""
    words = removals.groupby(level=0)["word"].transform("size").to_numpy()
    affordable = np.maximum(WORDS_READ_AGAIN // words, FEWEST_WORDS_TRIED)
    is_long = words > affordable
    if not is_long.any():
        return removals
    alone = _with_texts(model, table, name, removals["word"][is_long])
    scores = model.scores(alone.reset_index(drop=True))
    odds = pd.Series(_log_odds(scores, about[alone.index], model.gives_probabilities), alone.index)
    oddness = (odds - odds.groupby(level=0).transform("median")).abs()
    places = np.zeros(len(removals))
    places[is_long] = oddness.groupby(level=0).rank(method="first", ascending=False)
    return removals[places <= affordable]


def _reasons(model: Explained, table: pd.DataFrame) -> list[list[str]]:
    about = np.ones(len(table), int)
    if len(model.classes) > 2:
        about = model.decide(model.scores(table))
    variants, causes = _variants(model, table, about)
    rows = variants.index.to_numpy()
    scores = model.scores(variants.reset_index(drop=True))
    odds = _log_odds(scores, about[rows], model.gives_probabilities)
    effects = pd.Series(odds[rows] - odds).groupby([rows, causes]).mean()
    effects = effects[effects.abs() >= FAINTEST]
    effects = effects.sort_values(key=abs, ascending=False, kind="stable")

    sentences: list[list[str]] = [[] for _ in range(len(table))]
    for (row, cause), effect in effects.groupby(level=0).head(REASONS).items():
        direction = "raises" if effect > 0 else "lowers"
        sentences[row].append(f"{cause} {direction} '{model.classes[about[row]]}'")
    return [found + [""] * (REASONS - len(found)) for found in sentences]


def _stand_ins(trained: Distribution, like: pd.Series, count: int) -> Array:
    """Picks values that are spread evenly over the training data's."""
    ranks = (np.arange(count) + 0.5) / count
    if trained.categories:
        shares = np.cumsum(trained.counts[2:-1]) / sum(trained.counts[2:-1])
        return np.array(trained.categories, object)[np.searchsorted(shares, ranks)]
    deciles = trained.quantiles or [np.nan] * len(DECILES)
    values = np.take(deciles, (ranks * (len(deciles) - 1)).round().astype(int))
    is_date = pd.api.types.is_datetime64_any_dtype(like)
    return (values * SECONDS_PER_DAY).astype("datetime64[s]") if is_date else values


def _log_odds(scores: Array, classes: Array, probabilities: bool) -> Array:
    chosen = np.arange(scores.shape[1]) == classes[:, None]
    if not probabilities:
        return scores[chosen] - np.where(chosen, -np.inf, scores).max(1)
    others = (scores * ~chosen).sum(1)
    return np.log(scores[chosen] + SMALLEST_PROBABILITY) - np.log(others + SMALLEST_PROBABILITY)
