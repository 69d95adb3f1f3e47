import numpy as np
import pandas as pd
import pytest

from classline.detection import pretrained_choice
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.detection.pretrained_choice import encoder_for, with_pretrained
from tests import samples

PHRASES = {
    "en": "my card has not arrived|where is the parcel|I was charged twice|please call me back",
    "de": "meine Karte ist nicht angekommen|wo ist das Paket|bitte rufen Sie mich zurück",
    "es": "mi tarjeta no ha llegado|donde esta el paquete|me cobraron dos veces",
    "ja": "カードがまだ届いていません|荷物はどこですか|二重に請求されました",
}


def texts(*languages):
    random = np.random.default_rng(0)
    phrases = [PHRASES[language].split("|") for language in languages * 60]
    return pd.Series([", ".join(random.choice(some, 3)) for some in phrases])


@pytest.mark.parametrize("languages", [["de"], ["es"], ["ja"], ["en", "en", "es"], ["en", "ja"]])
def test_another_language_gets_the_multilingual_encoder_also_among_english(languages):
    assert encoder_for(texts(*languages)) == "multilingual-minilm"


@pytest.fixture
def addition(tmp_path):
    table = pd.DataFrame({"note": texts("en") + " " + np.arange(60).astype(str)})
    table.assign(label=["a", "b"] * 30).to_csv(tmp_path / "notes.csv", index=False)
    return added(tmp_path / "notes.csv", None, Choices(label="label"))


def test_english_gets_its_own_encoder(addition):
    assert with_pretrained(addition, None).source.encoder == "e5-small-v2"


def test_too_much_text_gets_none_and_the_line_that_turns_it_on(addition, monkeypatch):
    monkeypatch.setattr(pretrained_choice, "TOKENS_PER_MINUTE", 100)
    chosen = with_pretrained(addition, None)
    assert chosen.source.encoder is None
    assert chosen.hints[-1].endswith("encoder: e5-small-v2")


def test_a_dataset_keeps_its_choice_until_it_gets_its_first_text(addition, tmp_path):
    assert with_pretrained(addition, addition.source).source.encoder is None
    samples.customers().to_csv(tmp_path / "plain.csv", index=False)
    plain = with_pretrained(added(tmp_path / "plain.csv", None, Choices(label="churn")), None)
    assert plain.source.encoder is None
    assert with_pretrained(addition, plain.source).source.encoder == "e5-small-v2"
