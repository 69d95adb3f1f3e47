"""A summary of the training data, which a model keeps to compare new data with."""

import itertools
from typing import Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict

from classline.dataset.counts import commonest_first
from classline.dataset.examples import Examples
from classline.dataset.names import spelling
from classline.dataset.privacy import MIN_GROUP_COUNT, find_storable_values
from classline.dataset.schema import Array, InputSchema
from classline.features.quantiles import compute_private_quantiles
from classline.monitoring.measures import find_common_words, measures
from classline.project.frozen import Frozen

PROFILE = "profile.json"
# Past this many, watching them would slow every prediction.
MOST_COLUMNS = 500
MOST_CATEGORIES = 20
DECILES = np.linspace(0, 1, 11)
MOST_ROWS_OF_TEXT_OR_IMAGES = 20_000
# Rare categories enter the `outside` count several rows at a time, which inflates its variance.
POOLED_DISPERSION = MIN_GROUP_COUNT + 1


class Distribution(Frozen):
    """`counts` holds the gaps, the values outside what training saw, then each bin or category.

    For the training rows, `outside` is a leave-one-out estimate: the minimum and the maximum, or
    the rows whose category would not be stored without their own group.
    """

    column: str
    aspect: str = ""
    # A lower bound, the deciles and an upper bound.
    quantiles: list[float] = []
    # The commonest. The last count is of all others.
    categories: list[str] | None = None
    counts: list[int] = []
    # The variance of the training `outside` count, relative to that of independent rows.
    outside_dispersion: float = 1.0

    @classmethod
    def fit(cls, column: str, aspect: str, values: pd.Series, groups: Array) -> Self:
        present = values.dropna()
        if pd.api.types.is_numeric_dtype(values):
            deciles = compute_private_quantiles(values.to_numpy(float), groups, DECILES)
            quantiles = deciles[~np.isnan(deciles)].tolist()
            distribution = cls(column=column, aspect=aspect, quantiles=quantiles)
            outside_count = 2 if quantiles else len(present)
        else:
            storable = present[present.isin(find_storable_values(values, groups))]
            still_storable = find_storable_values(values, groups, MIN_GROUP_COUNT + 1)
            outside_count = int((~present.isin(still_storable)).sum())
            distribution = cls(
                column=column,
                categories=commonest_first(storable).index[:MOST_CATEGORIES].tolist(),
                outside_dispersion=POOLED_DISPERSION if outside_count else 1,
            )
        counts = distribution.count(values, present.unique())
        counts[1] = outside_count
        return distribution.model_copy(update={"counts": counts.tolist()})

    def count(self, values: pd.Series, known: Array | list[str]) -> Array:
        """`known` are all the categories that the model stores."""
        given = values.dropna()
        if self.categories is None:
            low, *edges, high = self.quantiles or [np.inf, -np.inf]
            outside = (given < low) | (given > high)
            bins = len(edges) + 1
            places = np.searchsorted(edges, given)
        else:
            outside = ~given.isin(known)
            bins = len(self.categories) + 1
            places = pd.Index(self.categories, dtype="str").get_indexer(given) % bins
        return np.r_[len(values) - len(given), outside.sum(), np.bincount(places, minlength=bins)]


class Labelling(Frozen):
    """How to find the labels and the keys in a new file."""

    model_config = ConfigDict(extra="ignore")  # version 2 has one more field

    column: str | None = None
    key: list[str] = []
    # By label as the data writes it.
    classes: dict[str, str] = {}

    def targets(self, labels: pd.Series, classes: list[str]) -> Array:
        """Finds each label's class number, however the label is spelled. An unknown one has -1."""
        by_label = {name: name for name in self.classes.values()} | self.classes
        by_spelling = {spelling(label): name for label, name in by_label.items()}
        names = {
            label: by_label.get(label, by_spelling.get(spelling(label)))
            for label in labels.dropna().unique()
        }
        return pd.Index(classes).get_indexer(labels.map(names))


class Profile(Frozen):
    labelling: Labelling
    distributions: list[Distribution]
    # By column of text.
    words: dict[str, list[str]] = {}
    # Groups divided by rows. Related rows are less evidence than their number suggests.
    independent_share: float = 1.0
    # By class: how often the model answered it on rows that it had not seen.
    answers: list[int] = []
    # The accuracy on the same rows. `check` compares with it if the model has no test scores.
    held_out_accuracy: float | None = None

    @classmethod
    def of(cls, examples: Examples, schema: InputSchema, labelling: Labelling) -> Self:
        schema = _first_columns(schema)
        independent_share = len(np.unique(examples.groups)) / len(examples)
        texts = schema.names_of("text")
        if schema.names_of("text", "image"):
            sample = np.random.default_rng(0).permutation(len(examples))
            examples = examples[np.sort(sample[:MOST_ROWS_OF_TEXT_OR_IMAGES])]
        inputs = examples.inputs
        groups = examples.groups
        words = {name: find_common_words(inputs[name], groups) for name in texts}
        # A new text has not helped to make its words common, so neither may a text of training.
        as_if_new = {
            name: find_common_words(inputs[name], groups, excluded_count=1) for name in texts
        }
        found = measures(inputs, schema, as_if_new)
        distributions = [Distribution.fit(*key, values, groups) for key, values in found.items()]
        return cls(
            labelling=labelling,
            distributions=distributions,
            words=words,
            independent_share=independent_share,
        )

    def count(
        self, inputs: pd.DataFrame, schema: InputSchema, categories: dict[str, list[str]]
    ) -> list[Array]:
        """Counts other inputs by each of the distributions."""
        found = measures(inputs, _first_columns(schema), self.words)
        return [
            one.count(found[one.column, one.aspect], categories.get(one.column, []))
            for one in self.distributions
        ]


def _first_columns(schema: InputSchema) -> InputSchema:
    columns = dict(itertools.islice(schema.input_columns.items(), MOST_COLUMNS))
    return schema.model_copy(update={"columns": columns})
