"""Every interface returns one prediction for each row, in order, whatever the other rows are."""

import io
import json

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from classline.cli import predict as predict_command
from classline.cli.arguments import parser
from classline.config.source import Reading
from classline.project.errors import UserError
from classline.reading.files import table_file
from classline.reading.remarks import InputWarning
from classline.serving.answers import Answerer, Wanted, answer_files
from tests import samples
from tests.serving.server import get_url, post, run_export_server

pytestmark = pytest.mark.filterwarnings("ignore::classline.reading.remarks.InputWarning")

# Above 2**53, so that a float cannot hold them.
CODES = [407_576_555_756_192_263 + 10**15 * number for number in range(6)]
# Values that agree with the training data's decimal point and day-first dates.
VALUES = {
    "merchant": [*CODES, CODES[0] + 1, None],
    "price": ["12.5", "1,500", "2.750", "$900", "lots", "NA", None],
    "count": [0, 3, 40, None],
    "placed": ["03/04/2024 08:00", "25/12/2023 17:30", "2024-02-01", "soon", None],
    "shipped": ["2024-05-06", "2024-05-07T10:00:00+02:00", "25/12/2024", "02.03.2024", None],
    "member": [True, False, None],
    "note": ["refund please", 'a "parcel", again', "locked; out", "two\nlines", "note", None],
}
# Values of other conventions and types, which one file or one Arrow column cannot mix in.
MIXED_VALUES = {
    "merchant": [str(CODES[1]), "none of them", 7.5],
    "price": ["4,5", "1.234,5", 12.5],
    "count": ["1,200", 2.5, "many"],
    "placed": ["12/25/2023 09:00"],
    "member": ["yes", 1],
}
UNITS_ROW = {"price": "EUR", "count": "pieces"}


def train_classifier(table, directory, **options):
    table.to_csv(directory / "train.csv", index=False, **options)
    return samples.trained_on_file(directory / "train.csv", directory / "model")[0]


def create_orders():
    random = np.random.default_rng(0)
    row_count = 300
    merchant = random.integers(len(CODES), size=row_count)
    price = random.uniform(1, 3000, row_count).round(2)
    count = random.integers(0, 50, row_count)
    placed = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 8000, row_count), "h")
    delay = random.integers(0, 90, row_count)
    messages, topics = samples.messages(row_count)
    risk = merchant % 2 + price / 3000 + count / 50 + delay / 90 + (topics == 0)
    return pd.DataFrame(
        {
            "merchant": np.take(CODES, merchant),
            "price": price,
            "count": count,
            "placed": placed.strftime("%d/%m/%Y %H:%M"),
            "shipped": (placed + pd.to_timedelta(delay, "D")).strftime("%Y-%m-%d"),
            "member": random.choice(["yes", "no"], row_count),
            "note": messages["message"],
            "label": np.where(risk + random.normal(0, 1, row_count) > 2.3, "late", "on time"),
        }
    )


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    classifier = train_classifier(create_orders(), tmp_path_factory.mktemp("orders"))
    assert classifier.schema.columns["merchant"].type == "category"
    with run_export_server(classifier) as server:
        yield classifier, get_url(server)


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    table = create_orders()[["note", "label"]]
    classifier = train_classifier(table, tmp_path_factory.mktemp("notes"))
    with run_export_server(classifier) as server:
        yield classifier, get_url(server)


@pytest.fixture
def run_command(monkeypatch, capfd):
    def run_command(classifier, path, *options):
        monkeypatch.setattr(predict_command, "chosen_classifier", lambda _: classifier)
        arguments = vars(parser().parse_args(["predict", str(path), *options]))
        del arguments["command"]
        predict_command.run(**arguments)
        output, run_command.warnings = capfd.readouterr()
        predictions = pd.read_csv(io.StringIO(output))
        assert predictions["row"].tolist() == list(range(len(predictions)))
        return predictions

    return run_command


def draw_records(random, classifier, values):
    """Return a shuffled batch that has two blank rows."""
    names = list(classifier.schema.raw_columns)
    records = [
        {name: values[name][random.integers(len(values[name]))] for name in names}
        for _ in range(12)
    ]
    records += [dict.fromkeys(names)] * 2
    return [records[index] for index in random.permutation(len(records))]


def predict_each_alone(classifier, records):
    return [classifier.answers(record)["probability"].item() for record in records]


def to_frame(records):
    return pd.DataFrame(records, dtype=object)


def send_requests(model, mlflow_server, records):
    _, url = model
    frame = to_frame(records)
    bodies = {
        "text/csv": frame.to_csv(index=False),
        "dataframe_records": {"dataframe_records": records},
        "dataframe_split": {"dataframe_split": frame.to_dict("split")},
        "instances": {"instances": records},
        "inputs by column": {"inputs": frame.to_dict("list")},
    }
    predictions = {}
    for form, body in bodies.items():
        predictions[f"export, {form}"] = pd.DataFrame(post(url, body).json()["predictions"])
        predictions[f"MLflow, {form}"] = mlflow_server.post(body)
    return predictions


def assert_probabilities(predictions_by_interface, expected):
    for interface, predictions in predictions_by_interface.items():
        np.testing.assert_allclose(
            predictions["probability"].to_numpy(float), expected, atol=2e-6, err_msg=interface
        )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model_name", ["orders", "notes"])
def test_each_row_gets_the_prediction_that_it_gets_alone(
    model_name, seed, request, serve, run_command, tmp_path, monkeypatch
):
    model = request.getfixturevalue(model_name)
    classifier, _ = model
    records = draw_records(np.random.default_rng(seed), classifier, VALUES)
    expected = predict_each_alone(classifier, records)
    assert len(set(expected)) > 3
    if seed == 0:  # a few rows in each chunk
        monkeypatch.setattr(table_file, "CELLS_AT_ONCE", 120)

    arrow_table = pa.Table.from_pylist(records)
    to_frame(records).to_csv(tmp_path / "rows.csv", index=False)
    pq.write_table(arrow_table, tmp_path / "rows.parquet")
    (tmp_path / "rows.json").write_text(json.dumps(records))
    sparse_records = [
        {name.upper() if index % 2 else name: value for name, value in record.items()}
        if any(value is not None for value in record.values())
        else {}
        for index, record in enumerate(records)
    ]
    (tmp_path / "rows.jsonl").write_text("\n\n".join(map(json.dumps, sparse_records)))
    mlflow_server = serve(classifier.folder)
    predictions = {
        "dicts": classifier.answers(records),
        "sparse dicts": classifier.answers(sparse_records),
        "dict of lists": classifier.answers(arrow_table.to_pydict()),
        "pandas, objects": classifier.answers(to_frame(records)),
        "pandas, Arrow types": classifier.answers(
            arrow_table.to_pandas(types_mapper=pd.ArrowDtype)
        ),
        "polars": classifier.answers(polars.from_arrow(arrow_table)),
        "Arrow": classifier.answers(arrow_table),
        "pyfunc, dicts": mlflow_server.model.predict(records),
        "pyfunc, pandas": mlflow_server.model.predict(to_frame(records)),
        "MLflow, Parquet": mlflow_server.post((tmp_path / "rows.parquet").read_bytes()),
        "MLflow, sparse instances": mlflow_server.post({"instances": sparse_records}),
        "path": classifier.answers(tmp_path / "rows.csv"),
    }
    for path in sorted(tmp_path.glob("rows.*")):
        predictions[f"command, {path.name}"] = run_command(classifier, path)
    assert_probabilities(predictions | send_requests(model, mlflow_server, records), expected)

    # A sheet ends with its last value, and its numbers are floats.
    sheet = to_frame([*records, dict.fromkeys(records[0]) | {"note": "refund"}])
    sheet.map(str, na_action="ignore").to_excel(tmp_path / "sheet.xlsx", index=False)
    of_sheet = run_command(classifier, tmp_path / "sheet.xlsx")
    assert_probabilities({"command, workbook": of_sheet[:-1]}, expected)


@pytest.mark.parametrize("seed", range(3))
def test_rows_of_other_types_and_conventions_share_a_batch(seed, orders, serve):
    classifier, _ = orders
    values = {name: VALUES[name] + MIXED_VALUES.get(name, []) * 2 for name in VALUES}
    records = draw_records(np.random.default_rng(seed), classifier, values)
    predictions = send_requests(orders, serve(classifier.folder), records)
    predictions["dicts"] = classifier.answers(records)
    predictions["pandas"] = classifier.answers(to_frame(records))
    of_csv = {name: predictions.pop(name) for name in list(predictions) if "csv" in name}
    assert_probabilities(predictions, predict_each_alone(classifier, records))
    # In a CSV, a float is text too.
    text_records = to_frame(records).map(str, na_action="ignore").to_dict("records")
    assert_probabilities(of_csv, predict_each_alone(classifier, text_records))


def create_record(**values):
    return dict.fromkeys(VALUES) | values


def test_only_a_free_form_file_has_units_and_totals(orders, serve, run_command, tmp_path):
    classifier, _ = orders
    data = [create_record(price=str(10 + index), count=str(index)) for index in range(12)]
    header = {name: name for name in VALUES}
    total = create_record(price="186", count="66")
    records = [create_record(**UNITS_ROW), *data[:6], header, *data[6:], total]
    expected = predict_each_alone(classifier, records)
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "rows.parquet")
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, records)))
    predictions = send_requests(orders, serve(classifier.folder), records)
    for name in ("rows.parquet", "rows.jsonl"):
        predictions[name] = run_command(classifier, tmp_path / name)
    assert_probabilities(predictions, expected)

    content = to_frame([*records, create_record()]).to_csv(index=False)
    (tmp_path / "rows.csv").write_text(f"Orders\nMay\n\n{content}")
    of_file = {"file": run_command(classifier, tmp_path / "rows.csv")}
    assert_probabilities(of_file, predict_each_alone(classifier, [*data, create_record()]))
    for lines in (
        "lines 1 to 2 of",
        "Line 5 of",
        "skipped: 12.",
        "Line 19 of",
        "no values: line 20",
    ):
        assert lines in run_command.warnings


def test_an_empty_line_is_a_row_of_one_column(notes, run_command, tmp_path):
    classifier, url = notes
    content = "note\n\nrefund please\n\na; b; c\n\n"
    texts = [None, "refund please", None, "a; b; c", None]
    expected = predict_each_alone(classifier, [{"note": text} for text in texts])
    assert_probabilities(
        {"request": pd.DataFrame(post(url, content).json()["predictions"])}, expected
    )
    (tmp_path / "rows.csv").write_text(content)
    assert_probabilities({"file": run_command(classifier, tmp_path / "rows.csv")}, expected[:-1])
    assert "line 6 of rows.csv" in run_command.warnings


def test_a_blank_row_of_pixels_gets_an_error_and_keeps_its_index(tmp_path):
    images, labels = samples.digits(200)
    classifier = samples.saved("sgd", samples.training_data(images, labels), tmp_path / "model")
    pixels = pd.DataFrame(images[:3].reshape(3, -1), dtype=object).add_prefix("pixel")
    pixels.iloc[1] = None
    pixels.to_csv(tmp_path / "pixels.csv", index=False)
    chunks = answer_files(Answerer(classifier), [tmp_path / "pixels.csv"], Reading(), Wanted())
    predictions = pd.concat(chunks)
    assert predictions["image"].str[-2:].tolist() == ["#0", "#1", "#2"]
    assert predictions["error"].ne("").tolist() == [False, True, False]
    assert predictions["predicted"][[0, 2]].tolist() == classifier.predict(images[[0, 2]]).tolist()


def test_codes_that_pandas_rounded_for_a_null_are_still_known(orders):
    classifier, _ = orders
    records = [create_record(merchant=code) for code in [*CODES, None]]
    frame = pd.DataFrame(records)
    assert frame["merchant"].dtype == float
    assert_probabilities(
        {"pandas": classifier.answers(frame)}, predict_each_alone(classifier, records)
    )


@pytest.mark.parametrize("convert", [pd.DataFrame, polars.from_pandas])
def test_a_column_with_a_time_zone_keeps_its_offsets(orders, convert):
    classifier, _ = orders
    times = pd.to_datetime(["2024-01-05 23:00", "2024-07-05 01:00", None])
    frame = pd.DataFrame([create_record()] * 3, dtype="str").assign(
        placed=times.tz_localize("Asia/Tokyo"),
        shipped=(times + pd.Timedelta(days=9)).tz_localize("America/Denver"),
    )
    expected = predict_each_alone(classifier, frame.to_dict("records"))
    assert_probabilities({"frame": classifier.answers(convert(frame))}, expected)
    local_times = {name: frame[name].dt.tz_localize(None) for name in ("placed", "shipped")}
    assert classifier.answers(frame.assign(**local_times))["probability"][0] != expected[0]


def test_a_float_is_no_evidence_of_the_decimal_mark(tmp_path):
    table = create_orders()[["price", "count", "label"]]
    classifier = train_classifier(table.astype({"count": float}), tmp_path, sep=";", decimal=",")
    records = [{"price": "1.500", "count": 2.5}, {"price": "7", "count": "many"}]
    expected = classifier.answers({"price": 1500, "count": 2.5})["probability"][0]
    assert classifier.answers(records)["probability"][0] == expected


def test_an_ambiguous_date_depends_only_on_its_row(orders):
    classifier, _ = orders
    ambiguous = create_record(placed="03/04/2024 08:00", shipped="2024-05-06")
    month_first = create_record(placed="03/04/2024 08:00", shipped="05/25/2024")
    explicit = [
        ambiguous | {"placed": "2024-04-03 08:00"},
        create_record(placed="2024-03-04 08:00", shipped="2024-05-25"),
        create_record(placed="2023-12-25"),
    ]
    with pytest.warns(InputWarning, match=r"03/04/2024.*'dmy'.*12/25/2023"):
        predictions = classifier.answers(
            [ambiguous, month_first, create_record(placed="12/25/2023")]
        )
    assert_probabilities({"dicts": predictions}, predict_each_alone(classifier, explicit))

    # `shipped` was trained on ISO dates, which have no order to fall back on.
    with pytest.raises(UserError, match=r"line 2: 'shipped' holds '03/04/2024'.*YYYY-MM-DD"):
        classifier.answers([month_first, create_record(shipped="03/04/2024")])


def test_a_file_that_contradicts_a_row_is_refused(orders, run_command, tmp_path):
    classifier, _ = orders
    records = [create_record(price="1,500", count="4,5"), create_record(price="2.5")]
    to_frame(records).to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(UserError, match=r"line 2: 'price' holds '1,500'.*--decimal"):
        run_command(classifier, tmp_path / "rows.csv")
    predictions = run_command(classifier, tmp_path / "rows.csv", "--decimal", ",")
    assert_probabilities({"file": predictions}, predict_each_alone(classifier, records))


def test_a_request_to_a_model_without_a_header_keeps_its_first_row(tmp_path, serve):
    table = create_orders()[["price", "count", "label"]]
    classifier = train_classifier(table, tmp_path, header=False)
    rows = [(None, 3), (900, 40), (12, None)]
    records = [{"column_1": price, "column_2": count} for price, count in rows]
    predictions = serve(classifier.folder).post(",3\n900,40\n12,\n")
    assert_probabilities({"request": predictions}, predict_each_alone(classifier, records))
