import numpy as np
import pandas as pd
import pytest

from classline.dataset.privacy import find_storable_values
from classline.features.text import Vocabulary

CONTACT_DETAILS = [
    "kim.berg+shop@mail.example.org",
    "JÖRG@exämple.de",
    "kim\N{FULLWIDTH COMMERCIAL AT}example.org",
    "+44 20 7946 0958",
    "+4915112345678",
    "(202) 555-0143",
    "202.555.0143",
    "202\N{NON-BREAKING HYPHEN}555\N{NON-BREAKING HYPHEN}0143",
    "07700 900123",
    "01 99 00 12 34",
]


def fit_vocabulary(text):
    return Vocabulary.fit(pd.Series([text] * 5), np.arange(5), with_pieces=True)


@pytest.mark.parametrize("detail", [*CONTACT_DETAILS, "2025550143", "555-0143", "٠٧٧٠٠٩٠٠١٢٣"])
def test_a_frequent_contact_detail_contributes_no_term(detail):
    vocabulary = fit_vocabulary(f"please contact {detail} today")
    assert vocabulary.words == ["please", "contact", "today", "please contact"]
    assert vocabulary.pieces == fit_vocabulary("please contact today").pieces


def test_short_numbers_remain_terms():
    assert {"404", "2024", "error 404"} <= set(fit_vocabulary("error 404 since 2024").words)


def test_a_list_of_numeric_tokens_keeps_the_terms_that_are_no_phone_numbers():
    words = fit_vocabulary("17 5021 4388 2025550143").words
    assert words == ["17", "5021", "4388", "17 5021"]


@pytest.mark.parametrize("detail", CONTACT_DETAILS)
def test_a_frequent_contact_detail_is_no_storable_category(detail):
    values = pd.Series([detail, "Oslo"] * 5)
    assert find_storable_values(values, np.arange(10)).tolist() == ["Oslo"]


@pytest.mark.parametrize(
    "code",
    ["02134", "02134-1234", "4006381333931", "123456789012345678", "01-02-2024", "Work@Home", ""],
)
def test_a_frequent_code_is_a_storable_category(code):
    assert find_storable_values(pd.Series([code] * 3), np.arange(3)).tolist() == [code]
