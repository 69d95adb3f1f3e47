"""Lists of images, alone and beside other inputs, by every way in."""

import base64

import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from PIL import Image

from classline.config.source import Reading
from classline.project.errors import UserError
from classline.serving.answers import Answerer, Wanted, answer_files
from classline.serving.checking import check_file
from classline.splitting.learned import SAME_GROUP
from tests import samples


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return samples.write_products(tmp_path_factory.mktemp("shop"))


def by_command(classifier, path, explain=False):
    chunks = answer_files(Answerer(classifier), [path], Reading(), Wanted(explain=explain))
    return pd.concat(chunks, ignore_index=True)


def test_any_model_of_images_answers_a_list_under_its_ids(shop, tmp_path):
    images, labels = samples.digits(200)
    folder = samples.write_image_folders(
        tmp_path / "digits", images[labels < 2], labels[labels < 2]
    )
    classifier, _ = samples.trained_on_file(folder, tmp_path / "model", "sgd")
    listed = pd.read_csv(shop / "train.csv")
    answers = by_command(classifier, shop / "train.csv")
    assert answers["photo"].equals(listed["photo"])
    expected = classifier.answers([shop / name for name in listed["photo"]])
    assert answers["probability"].equals(expected["probability"])


def test_a_photo_a_price_and_a_description_make_one_model(shop, tmp_path, serve):
    use = ["price", "description"]
    classifier, _ = samples.trained_on_file(shop / "train.csv", tmp_path / "model", use=use)
    new = pd.read_csv(shop / "new.csv")
    answers = by_command(classifier, shop / "new.csv", explain=True)
    assert list(answers)[:3] == ["photo", "sku", "predicted"]
    assert (answers["predicted"] == new["label"]).mean() > 0.85
    assert answers["reason_1"].str.startswith("price = ").mean() > 0.5

    paths = [shop / name for name in new["photo"]]
    encoded = new.assign(photo=[base64.b64encode(path.read_bytes()).decode() for path in paths])
    server = serve(tmp_path / "model")
    for found in (
        classifier.answers(shop / "new.csv"),
        classifier.answers(new.assign(photo=paths)),
        classifier.answers(new.assign(photo=[Image.open(path).copy() for path in paths])),
        server.post({"dataframe_records": encoded.to_dict("records")}),
        server.post({"instances": encoded.to_dict("records")}),
        server.post(encoded.to_csv(index=False)),
    ):
        np.testing.assert_allclose(found["confidence"], answers["confidence"], atol=2e-6)
    with pytest.raises(MlflowException, match="Image 1 is not an image file in base64"):
        server.post({"dataframe_records": new.assign(photo=str(paths[0])).to_dict("records")})

    check = check_file(classifier, shop / "new.csv", Reading())
    assert check.scores.rows == len(new)
    assert {drift.distribution.column for drift in check.drifts[:-1]} == set(check.importance)
    assert check.importance["photo"] > check.importance["description"]
    assert check_file(classifier, shop / "train.csv", Reading()).scores.rows == 0


@pytest.mark.parametrize("trained_with_missing", [False, True])
def test_a_row_without_an_image_is_predicted_through_every_interface(
    shop, tmp_path, serve, trained_with_missing
):
    training_rows = pd.read_csv(shop / "train.csv")
    if trained_with_missing:
        training_rows.loc[::10, "photo"] = None
    training_rows.to_csv(shop / "training.csv", index=False)
    model_directory = tmp_path / "model"
    classifier, _ = samples.trained_on_file(shop / "training.csv", model_directory, use=["price"])
    rows = pd.read_csv(shop / "new.csv")[:3].assign(price=[25.0, 25.0, 90.0])
    path = shop / rows["photo"][0]
    rows.assign(photo=[rows["photo"][0], None, None]).to_csv(shop / "missing.csv", index=False)

    expected = by_command(classifier, shop / "missing.csv")["probability"].astype(float)
    assert expected[1] != expected[2]
    encoded = rows.assign(photo=[base64.b64encode(path.read_bytes()).decode(), "", ""])
    records = [record | {"photo": record["photo"] or None} for record in encoded.to_dict("records")]
    server = serve(model_directory)
    for predictions in (
        classifier.answers(rows.assign(photo=[path, None, None])),
        pd.concat(server.post({"dataframe_records": [record]}) for record in records),
        server.post({"dataframe_records": records}),
        server.post(encoded.to_csv(index=False)),
    ):
        np.testing.assert_allclose(predictions["probability"], expected, atol=2e-6)


def test_check_scores_new_rows_with_a_placeholder_image_but_not_with_a_reused_one(shop, tmp_path):
    training_rows = pd.read_csv(shop / "train.csv")
    placeholder = training_rows["photo"][0]
    training_rows.loc[:59, "photo"] = placeholder
    training_rows.to_csv(shop / "placeholders.csv", index=False)
    classifier, _ = samples.trained_on_file(
        shop / "placeholders.csv", tmp_path / "model", use=["price"]
    )
    rows = pd.read_csv(shop / "new.csv")
    rows.loc[:9, "photo"] = placeholder
    rows.loc[10:14, "photo"] = training_rows["photo"][100:105].to_numpy()
    rows.to_csv(shop / "reused.csv", index=False)
    scores = check_file(classifier, shop / "reused.csv", Reading()).scores
    assert (scores.rows, scores.left_out) == (len(rows) - 5, {SAME_GROUP: 5})


def test_check_scores_a_list_that_has_a_column_for_each_class(tmp_path):
    images, digits = samples.digits(600)
    images, digits = images[digits < 3], digits[digits < 3]
    names = [f"leaf_{number}.png" for number in range(len(images))]
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image[..., 0]).save(tmp_path / name)
    marks = pd.get_dummies(np.take(["healthy", "rust", "scab"], digits), dtype=int)
    listing = pd.DataFrame({"image": names}).join(marks)
    listing[:140].to_csv(tmp_path / "train.csv", index=False)
    listing[140:].to_csv(tmp_path / "new.csv", index=False)

    classifier, _ = samples.trained_on_file(tmp_path / "train.csv", tmp_path / "model", "sgd")
    scores = check_file(classifier, tmp_path / "new.csv", Reading()).scores
    assert scores.rows == len(listing) - 140
    assert scores.estimates["accuracy"].value > 0.8


def test_a_listed_image_that_is_missing_gets_an_error_and_no_answer(shop, tmp_path):
    classifier, _ = samples.trained_on_file(shop / "train.csv", tmp_path / "model", use=["price"])
    rows = pd.read_csv(shop / "new.csv")[:3]
    rows.loc[1, "photo"] = "gone.png"
    rows.to_csv(shop / "gone.csv", index=False)
    answers = by_command(classifier, shop / "gone.csv")
    assert answers["predicted"].isna().tolist() == [False, True, False]
    assert answers["error"].tolist() == ["", "no such image was found", ""]
    with pytest.raises(UserError, match=r"gone\.png cannot be read"):
        classifier.predict(shop / "gone.csv")
