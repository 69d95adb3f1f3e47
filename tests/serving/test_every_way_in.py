"""A random table gives the same answers by every way in."""

import warnings

import numpy as np
import pandas as pd
import polars
import pytest

from classline.config.columns import Column
from classline.config.source import Reading
from classline.monitoring.measures import COMMON_WORDS
from classline.serving.answers import Answerer, Wanted, answer_files
from classline.serving.checking import check_file
from tests import samples

ROWS = 120
CATEGORIES = [
    ["None", "Gold", "Silver"],
    ["NA", "EU", "APAC"],
    ["01", "02", "10"],
    ["Café", "Straße", "東京"],
    ["a, b", 'say "x"', "=1+1"],
]
DATES = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%Y-%m-%d %H:%M"]


def random_table(random):
    """Returns cells as text, the separator, and the formulas. Each kind of column may be absent."""
    uses_comma = random.random() < 0.4
    signal = random.normal(size=ROWS)

    def numbers(values, pattern):
        cells = pd.Series(values).map(pattern.format)
        return cells.str.translate(str.maketrans(",.", ".,")) if uses_comma else cells

    moments = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 10**6, ROWS), "min")
    optional = {
        "price": numbers(random.lognormal(7, 1, ROWS), random.choice(["${:,.2f}", "{:.2f} kg"])),
        "count": pd.Series(random.integers(0, 9, ROWS)).astype(str),
        "tier": random.choice(CATEGORIES[random.integers(len(CATEGORIES))], ROWS),
        "member": random.choice([["yes", "no"], ["TRUE", "FALSE"]][random.integers(2)], ROWS),
        "placed": moments.strftime(str(random.choice(DATES))),
        "note": samples.messages(ROWS, random.integers(1000))[0]["message"],
    }
    table = pd.DataFrame({name: cells for name, cells in optional.items() if random.random() < 0.8})
    table = table.mask(random.random(table.shape) < 0.08, "")
    table["level"] = numbers(signal, "{:.4f}")
    table["label"] = np.where(signal + random.normal(0, 0.5, ROWS) > 0, "high", "low")
    formulas = {}
    if "count" in table and random.random() < 0.7:
        formulas["ratio"] = Column(type="number", formula="level / count")
    return table, ";" if uses_comma else ",", formulas


@pytest.mark.parametrize("seed", range(12))
def test_a_random_table_gives_the_same_answers_by_every_way_in(seed, tmp_path, serve):
    table, separator, formulas = random_table(np.random.default_rng(seed))
    path = tmp_path / "table.csv"
    table.to_csv(path, sep=separator, index=False)
    classifier, dataset = samples.trained_on_file(path, tmp_path / "model", columns=formulas)
    scores = classifier.scores(dataset.inputs)
    of_pipeline = scores[:, 1].round(6)
    assert np.ptp(of_pipeline) > 0.5

    def by_command(file):
        chunks = answer_files(Answerer(classifier), [file], Reading(), Wanted())
        return pd.concat(chunks)

    with_nulls = table.astype(object).where(table != "", None)
    records = with_nulls.to_dict("records")
    with_nulls.to_parquet(tmp_path / "table.parquet")
    typed = dataset.inputs.drop(columns=list(formulas))
    server = serve(tmp_path / "model")
    with warnings.catch_warnings(action="error"):
        answers = {
            "the command": by_command(path),
            "the command, on Parquet": by_command(tmp_path / "table.parquet"),
            "a path": classifier.answers(path),
            "a frame of text": classifier.answers(table),
            "a typed frame": classifier.answers(typed),
            "polars": classifier.answers(polars.from_pandas(typed)),
            "dicts": classifier.answers(records),
            "one row at a time": pd.concat(classifier.answers(row) for row in records[:10]),
        }
    answers |= {
        "text/csv": server.post(path.read_text()),
        "dataframe_records": server.post({"dataframe_records": records}),
        "instances": server.post({"instances": records}),
        "inputs": server.post({"inputs": records}),
        "inputs by column": server.post({"inputs": with_nulls.to_dict("list")}),
    }
    for way, found in answers.items():
        expected = of_pipeline[: 10 if way == "one row at a time" else ROWS]
        np.testing.assert_allclose(found["probability"], expected, atol=2e-6, err_msg=way)

    check = check_file(classifier, path, Reading())
    assert check.remarks == []
    assert check.scores.left_out == {"it trained on them": ROWS}
    of_table = Answerer(classifier).drift
    of_table.see(dataset.inputs, classifier.manifest.decision.classes(scores))
    assert check.drifts == of_table.drifts()
    assert all(drift.gaps.size == 0 for drift in check.drifts)
    shifted = {drift.distribution.aspect for drift in check.drifts[:-1] if drift.shift.size}
    assert shifted <= {COMMON_WORDS}  # which the model counted as if each text were new
