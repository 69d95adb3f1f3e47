"""Whether a new dataset's photos and texts get a pretrained network. Nothing is fetched yet."""

import statistics
from dataclasses import replace
from pathlib import Path

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from classline.config.pretrained import Backbone, Encoder
from classline.config.source import Source
from classline.detection.addition import Addition
from classline.reading import photos

# Smaller images, such as MNIST's or CIFAR's, are learned from scratch.
SMALLEST_PHOTO = 64
# More photos than this are seen at a smaller size, to save time.
MOST_PHOTOS_SEEN_LARGE = 2000
# The encoder's time goes by tokens. It adds a few to each text, and cuts a long one.
BYTES_PER_TOKEN = 4.5
ADDED_TOKENS = 4
MOST_TOKENS_OF_TEXT = 128
TOKENS_PER_MINUTE = 500_000
MOST_MINUTES = 5
# The language is told from passages of this many characters, since one short text says little.
PASSAGE = 300
MOST_PASSAGES = 100
MOST_TEXTS_READ = 5000
LEAST_ENGLISH_SHARE = 0.8


def with_pretrained(addition: Addition, earlier: Source | None) -> Addition:
    """Chooses for the photos and the texts that the dataset has not had before."""
    if earlier is None:
        addition = _with_backbone(addition)
    had_text = earlier and any(column.type == "text" for column in earlier.columns.values())
    return addition if had_text else _with_encoder(addition)


def encoder_for(texts: pd.Series) -> Encoder:
    """Chooses by the language.

    >>> encoder_for(pd.Series(["Where is my parcel?", "The card that you sent has not arrived."]))
    'e5-small-v2'
    >>> encoder_for(pd.Series(["Wo ist mein Paket?", "Die Karte ist noch nicht angekommen."]))
    'multilingual-minilm'
    """
    # Sorting brings one language's texts together, so that a second language is not drowned.
    ordered = texts.sort_values()[:: len(texts) // MOST_TEXTS_READ + 1]
    joined = " ".join(ordered.str[:PASSAGE])
    count = min(len(joined) // PASSAGE + 1, MOST_PASSAGES)
    is_english = []
    for start in np.linspace(0, max(len(joined) - PASSAGE, 0), count).astype(int):
        passage = joined[start : start + PASSAGE].encode()
        is_english.append(chardet.detect(passage, include_encodings=["utf-8"])["language"] == "en")
    return "e5-small-v2" if np.mean(is_english) >= LEAST_ENGLISH_SHARE else "multilingual-minilm"


def _with_encoder(addition: Addition) -> Addition:
    inputs = addition.dataset.inputs
    names = addition.dataset.info.input_schema.names_of("text")
    if not names:
        return addition
    texts = pd.concat([inputs[name] for name in names]).dropna().drop_duplicates()
    encoder = encoder_for(texts)
    minutes = _minutes_to_encode(texts)
    if minutes > MOST_MINUTES:
        hint = (
            f"A pretrained encoder would take about {minutes:,.0f} minutes on this much text, so "
            "the models will learn from its words alone. To turn it on, put this under `source` "
            f"in the dataset's file: encoder: {encoder}"
        )
        return replace(addition, hints=[*addition.hints, hint])
    languages = "English" if encoder == "e5-small-v2" else "about 50 languages"
    hint = (
        f"The models will learn from the text's words, and from its meaning as {encoder} reads "
        f"it. That is a pretrained encoder for {languages}."
    )
    source = addition.source.model_copy(update={"encoder": encoder})
    return replace(addition, source=source, hints=[*addition.hints, hint])


def _minutes_to_encode(texts: pd.Series) -> float:
    """Estimates them for a laptop. Timing this machine would make the choice depend on it."""
    sizes = pc.binary_length(pa.array(texts, "large_string")).to_numpy()
    tokens = np.minimum(sizes / BYTES_PER_TOKEN + ADDED_TOKENS, MOST_TOKENS_OF_TEXT)
    return tokens.sum() / TOKENS_PER_MINUTE


def _with_backbone(addition: Addition) -> Addition:
    source = addition.source
    names = addition.dataset.index["name"].dropna() if source.has_image_files else []
    sizes = photos.sample_sizes(list(map(Path, names)))
    if not sizes or statistics.median(map(max, sizes)) < SMALLEST_PHOTO:
        return addition
    backbone = Backbone(side=224 if len(names) <= MOST_PHOTOS_SEEN_LARGE else 168)
    hint = (
        f"These are photos, so the models will learn from the features of {backbone.name}, a "
        f"pretrained network that sees each at {backbone.side} x {backbone.side}."
    )
    source = source.model_copy(update={"backbone": backbone})
    return replace(addition, source=source, hints=[*addition.hints, hint])
