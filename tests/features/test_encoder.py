"""With random weights of the right shapes. tests/integration has the real ones."""

import json
import os
import pickle
import string
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

from classline import load_classifier
from classline.dataset.embeddings import embed_texts, with_embedding
from classline.dataset.frozen_features import EncoderSetup
from classline.features import bert
from classline.features.cache import CachedExtractor
from classline.features.frozen import TextExtractor
from classline.models.saved.names import ENCODER
from classline.monitoring.profile import PROFILE
from classline.project.files import write_json
from classline.serving.responses import respond
from classline.training.profiling import training_profile, with_answers
from tests import samples

WORDS = sorted(set(" ".join(samples.messages()[0]["message"]).split()))
MARKERS = ["[UNK]", "[SEP]"]
TOKENS = [*MARKERS, *WORDS, *string.ascii_lowercase, *(f"##{x}" for x in string.ascii_lowercase)]
FLAGS = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [{"id": n, "content": marker, **FLAGS} for n, marker in enumerate(MARKERS)],
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {token: number for number, token in enumerate(TOKENS)},
    },
}
SHAPES = {"intermediate.dense": [1536, 384], "output.dense": [384, 1536]}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    random = np.random.default_rng(0)
    weights = {
        "embeddings.word_embeddings.weight": random.normal(size=(len(TOKENS), 384)),
        "embeddings.position_embeddings.weight": random.normal(0, 0.1, (512, 384)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, 384)),
    }
    norms = ["embeddings.LayerNorm"]
    for block in (f"encoder.layer.{number}" for number in range(bert.BLOCKS)):
        norms += [f"{block}.{name}" for name in bert.NORMS.values()]
        for layers in bert.DENSE_LAYERS.values():
            for name in layers:
                shape = SHAPES.get(name, [384, 384])
                weights[f"{block}.{name}.weight"] = random.normal(0, 0.01, shape)
                weights[f"{block}.{name}.bias"] = np.zeros(shape[0])
    for name in norms:
        weights |= {f"{name}.weight": np.ones(384), f"{name}.bias": np.zeros(384)}
    folder = tmp_path_factory.mktemp("encoder")
    save_file({name: one.astype(np.float32) for name, one in weights.items()}, folder / "weights")
    (folder / "tokenizer").write_text(json.dumps(TOKENIZER))
    (folder / ENCODER).write_bytes(bert.as_onnx(folder / "weights", folder / "tokenizer", "q "))
    return TextExtractor(folder / ENCODER)


@pytest.fixture(scope="module")
def classifier(encoder, tmp_path_factory):
    table, targets = samples.messages(200)
    data = samples.training_data(table.assign(age=np.arange(200.0) % 7), targets)
    inputs = with_embedding(data.examples.inputs, "message", embed_texts(table["message"], encoder))
    setup = EncoderSetup(encoder="e5-small-v2", columns=["message"])
    data = replace(data, examples=replace(data.examples, inputs=inputs), encoder=setup)
    trained = samples.fitted("logistic", data, {"cv_folds": 3}, aim={"target_accuracy": 0.9})
    folder = tmp_path_factory.mktemp("model")
    profile = training_profile(data, pd.Series(np.take(data.classes, targets)))
    write_json(folder / PROFILE, with_answers(profile, trained.scored))
    trained.model.save(folder, encoder.network.parent)
    return load_classifier(folder)


def test_only_new_texts_are_computed_and_a_text_does_not_depend_on_others(encoder, tmp_path):
    texts = ["", "refund " * 900, *samples.messages(10)[0]["message"]]
    first, second = (CachedExtractor(encoder, tmp_path / "known.db") for _ in range(2))
    first(texts[3:10])
    assert np.array_equal(second(texts), np.concatenate([encoder([text]) for text in texts]))
    assert (first.computed, second.computed) == (7, 5)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_the_number_of_cores_changes_no_bit(encoder):
    texts = samples.messages(8)[0]["message"].tolist()
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        on_one = TextExtractor(encoder.network)(texts)
    finally:
        os.sched_setaffinity(0, cores)
    assert np.array_equal(on_one, encoder(texts))


def test_a_marker_in_a_text_is_only_text(encoder):
    assert TOKENS.index("[SEP]") not in encoder.feed("refund [SEP] please")["tokens"]


def test_a_saved_model_takes_raw_text_by_every_way_in(classifier, tmp_path):
    table, targets = samples.messages(30, seed=1)
    table["age"] = 3
    answers = classifier.answers(table)
    assert answers["predicted"].tolist() == [f"class {target}" for target in targets]
    table.to_csv(tmp_path / "new.csv", index=False)
    assert classifier.answers(tmp_path / "new.csv").equals(answers)
    assert pickle.loads(pickle.dumps(classifier)).answers(table[7:8]).equals(answers[7:8])
    assert respond(classifier, table)["confidence"].equals(answers["confidence"])
    assert {"onnxruntime", "tokenizers"} <= set(classifier.manifest.requirements)


def test_a_text_that_is_unlike_the_training_texts_is_not_sure(classifier):
    usual = samples.messages(40, seed=1)[0].assign(age=3)
    assert classifier.answers(usual)["sure"].mean() > 0.8
    foreign = pd.DataFrame({"message": samples.sentences(10, words=3) + " refund", "age": 3})
    assert not classifier.answers(foreign)["sure"].any()
    assert not classifier.answers([{"message": None, "age": None}])["sure"].any()


@pytest.mark.parametrize("other_words", [0, 25])
def test_the_reasons_quote_the_telling_word_of_a_short_or_a_long_text(classifier, other_words):
    rest = samples.sentences(1, other_words)[0]
    rows = [{"message": f"hello {rest} {word}, thanks", "age": 3} for word in ("refund", "login")]
    assert classifier.explain(rows)["reason_1"].tolist() == [
        "\"refund\" in message raises 'class 0'",
        "\"login\" in message raises 'class 1'",
    ]
