import numpy as np
import pandas as pd
import pytest
from PIL import Image

from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.project.errors import UserError
from tests.samples import digits, idx_bytes, write_image_folders

IMAGES, LABELS = digits(30)
PICTURE = np.add.outer(np.arange(60) * 3, np.arange(80)).astype(np.uint8)


def read(path, test=None, **choices):
    return added(path, test, Choices(**choices)).dataset


def pixels(dataset):
    """The image must be the only input."""
    (name,) = dataset.inputs
    return dataset.inputs[name].array.pixels


def assert_holds_digits(dataset, order=slice(None)):
    assert np.array_equal(pixels(dataset), IMAGES[order])
    assert dataset.index["label"].tolist() == LABELS[order].astype(str).tolist()


def test_class_folders_are_read_and_clutter_is_not(tmp_path):
    write_image_folders(tmp_path, IMAGES, LABELS)
    write_image_folders(tmp_path / ".ipynb_checkpoints", IMAGES[:1], LABELS[:1])
    write_image_folders(tmp_path / "__MACOSX", IMAGES[:1], LABELS[:1])
    for name in ("3/.DS_Store", "3/._0003.png", "3/Thumbs.db", "3/broken.jpg", "notes.txt"):
        (tmp_path / name).write_text("not a picture")
    dataset = read(tmp_path)
    assert_holds_digits(dataset, np.argsort(LABELS, kind="stable"))
    assert "notes.txt" in dataset.info.notes[0]
    assert "3/broken.jpg: not an image" in dataset.info.notes[1]


def test_train_and_test_folders_may_differ_in_case_and_sit_in_a_wrapper(tmp_path):
    write_image_folders(tmp_path / "pets/Train", IMAGES[:4], ["Cat", "Cat", "Dog", "Dog"])
    write_image_folders(tmp_path / "pets/test", IMAGES[4:6], ["cat", "dog"])
    index = read(tmp_path).index
    assert index["label"][index["official_test"]].tolist() == ["Cat", "Dog"]


def test_a_class_may_be_called_train(tmp_path):
    write_image_folders(tmp_path, IMAGES[:2], ["bus", "train"])
    assert read(tmp_path).index["label"].tolist() == ["bus", "train"]


def test_large_photos_of_mixed_sizes_get_one_small_size(tmp_path):
    for name, size in (("a/1.jpg", (1200, 900)), ("a/2.png", (400, 300)), ("b/1.JPG", (800, 600))):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", size, "red").save(tmp_path / name)
    assert pixels(read(tmp_path)).shape == (3, 48, 64, 3)


def test_a_folder_of_idx_files(tmp_path):
    for prefix, rows in (("train", slice(20)), ("t10k", slice(20, None))):
        (tmp_path / f"{prefix}-images-idx3-ubyte.gz").write_bytes(idx_bytes(IMAGES[rows, ..., 0]))
        (tmp_path / f"{prefix}-labels-idx1-ubyte.gz").write_bytes(idx_bytes(LABELS[rows]))
    (tmp_path / "train.csv").write_text("label,pixel1\n")
    assert_holds_digits(read(tmp_path))
    assert read(tmp_path).index["official_test"].sum() == 10

    (tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(idx_bytes(LABELS)[:20])
    with pytest.raises(UserError, match="cut short"):
        read(tmp_path)
    (tmp_path / "train-images-idx3-ubyte").write_bytes(b"\0\0\x08\x03" + b"\x7f\0\0\0" * 3)
    with pytest.raises(UserError, match="limit"):
        read(tmp_path)


def test_a_csv_of_pixels(tmp_path):
    table = pd.DataFrame(IMAGES.reshape(30, -1).astype(int)).add_prefix("pixel")
    table.insert(0, "label", LABELS)
    table.to_csv(tmp_path / "p.csv", index=False, lineterminator="\r\n")
    assert_holds_digits(read(tmp_path / "p.csv"))

    table.loc[4, "pixel9"] = 256
    table.to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(UserError, match="line 6: a pixel is '256'"):
        read(tmp_path / "p.csv")


def lay_out(root, *folders):
    for number, folder in enumerate(folders):
        write_image_folders(root, IMAGES[2 * number : 2 * number + 2], [folder] * 2)
    return root


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set", "test_set"),
        ("TrainingData", "Testing Images"),
        ("signs_train/signs_train", "signs_test/signs_test"),
    ],
)
def test_parts_are_known_by_their_many_names(tmp_path, train, test):
    lay_out(tmp_path, *(f"{part}/{kind}" for part in (train, test) for kind in ("cat", "dog")))
    index = read(tmp_path).index
    assert index["label"].tolist() == ["cat", "cat", "dog", "dog"] * 2
    assert index["official_test"].tolist() == [False] * 4 + [True] * 4


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["train", "valid", "test"], "no class folders"),
        (["train/cat", "train/dog", "test/cats", "test/dogs"], "do not occur in training"),
        (["train/cat", "train/dog", "val/0", "val/1"], "none of the training classes"),
    ],
)
def test_a_layout_that_would_give_wrong_classes_stops(tmp_path, folders, message):
    with pytest.raises(UserError, match=message):
        read(lay_out(tmp_path, *folders))


def test_parts_without_labels_are_named_and_left_out(tmp_path):
    lay_out(tmp_path, "train/ant/images", "train/bee/images", "val/images", "test/images")
    addition = added(tmp_path, None, Choices())
    assert addition.dataset.index["label"].tolist() == ["ant", "ant", "bee", "bee"]
    assert [hint.split()[0] for hint in addition.hints] == ["test/", "val/"]


@pytest.mark.parametrize("cell", ["images/{}.png", "{}.PNG", "{}", "C:\\scans\\old\\{}.png"])
@pytest.mark.parametrize("given", ["", "labels.csv"])
def test_a_table_lists_images_by_path_or_name(tmp_path, cell, given):
    write_image_folders(tmp_path, IMAGES, ["images"] * 30)
    rows = {"digit": [*LABELS, 1], "file": [cell.format(f"{n:04}") for n in range(31)]}
    pd.DataFrame(rows).to_csv(tmp_path / "labels.csv", index=False)
    dataset = read(tmp_path / given, label="digit" if cell == "{}" else None)
    assert_holds_digits(dataset)
    assert "but not found" in dataset.info.notes[0]


def test_listed_images_have_groups_times_and_a_test_part(tmp_path):
    for part, rows in (("train", slice(20)), ("test", slice(20, 30))):
        count = len(LABELS[rows])
        write_image_folders(tmp_path, IMAGES[rows], [part] * count)
        table = {
            "file": [f"{n:04}.png" for n in range(count)],
            "patient_id": [f"{part}{n // 2}" for n in range(count)],
            "taken": pd.date_range("2024-01-10", periods=count).strftime("%d/%m/%Y"),
            "label": LABELS[rows],
        }
        pd.DataFrame(table).to_csv(tmp_path / f"{part}.csv", index=False)
    (tmp_path / "sample_submission.csv").write_text("file,label\n")
    assert read(tmp_path).index["group"].nunique() == 15
    dataset = read(tmp_path, time="taken", group="patient_id")
    assert_holds_digits(dataset)
    assert dataset.index["official_test"].sum() == 10
    assert dataset.index["time"][1] == pd.Timestamp("2024-01-11")
    assert list(dataset.info.input_schema.raw_columns) == ["file"]


def test_class_folders_outrank_a_table_beside_them_unless_a_label_is_named(tmp_path):
    lay_out(tmp_path, "cat", "dog")
    rows = "cat/0000.png,Ann\ncat/0001.png,Bo\ndog/0000.png,Ann\ndog/0001.png,Bo\n"
    (tmp_path / "credits.csv").write_text(f"file,by\n{rows}")
    assert set(read(tmp_path).index["label"]) == {"cat", "dog"}
    assert set(read(tmp_path, label="by").index["label"]) == {"Ann", "Bo"}


def test_twelve_bit_images_share_one_scale(tmp_path):
    deep = np.stack([PICTURE.astype(np.uint16) * 16, PICTURE.astype(np.uint16) * 4])[:, :40, :40]
    dataset = read(write_image_folders(tmp_path, deep, ["bright", "dim"]))
    assert dataset.info.input_schema.white == 4095
    assert np.abs(pixels(dataset)[..., 0] - deep / 4095 * 255).max() <= 0.5
