import numpy as np
import pytest
from PIL import Image, ImageDraw

from classline.reading.handwriting import characters
from classline.reading.photos import UnreadableImage
from tests import samples

pytestmark = pytest.mark.slow

SHAPE = (8, 8, 1)
# Pen strokes in a box 60 wide and 100 high.
STROKES = {
    0: [[(30, 0), (8, 15), (0, 50), (8, 88), (30, 100), (52, 88), (60, 50), (52, 15), (30, 0)]],
    2: [[(5, 18), (18, 2), (38, 2), (46, 25), (32, 62), (8, 96), (60, 96)]],
    3: [[(5, 10), (28, 0), (46, 14), (24, 44), (54, 60), (56, 85), (34, 100), (6, 92)]],
    5: [[(6, 10), (4, 46), (34, 44), (52, 62), (46, 90), (24, 100), (6, 92)], [(16, 0), (58, 0)]],
    6: [[(38, 0), (14, 25), (4, 65), (14, 96), (40, 100), (58, 80), (44, 58), (8, 64)]],
    7: [[(4, 4), (54, 2), (22, 100)], [(10, 52), (60, 50)]],
}


def photo(number, pen=5, size=(1200, 700), corner=(150, 120), scale=2.5):
    """Dark ink, off centre, on grainy paper that a shadow darkens to one side."""
    sheet = Image.new("L", size, 235)
    for place, digit in enumerate(number):
        for stroke in STROKES[int(digit)]:
            points = (np.array(stroke) + np.array([place * 80, 0])) * scale + corner
            ImageDraw.Draw(sheet).line(list(map(tuple, points)), 40, pen, "curve")
    lit = np.asarray(sheet) * np.linspace(1, 0.55, size[0])
    grain = np.random.default_rng(0).normal(0, 4, lit.shape)
    return Image.fromarray((lit + grain).clip(0, 255).astype(np.uint8)).convert("RGB")


@pytest.fixture(scope="module")
def read():
    model = samples.fitted("cnn", samples.training_data(*samples.digits(1797))).model

    def read(image, split=False):
        table = samples.as_table(np.stack(characters(image, SHAPE, split)))
        return "".join(map(str, model.logits(table).argmax(1)))

    return read


@pytest.mark.parametrize("pen", [4, 20])
@pytest.mark.parametrize("digit", list(map(str, STROKES)))
def test_a_photo_of_one_digit_is_read(read, digit, pen):
    assert read(photo(digit, pen)) == digit


def test_chalk_on_a_board_is_read(read):
    assert read(Image.fromarray(255 - np.asarray(photo("3", 10)))) == "3"


def test_a_number_is_read_left_to_right_with_loose_strokes_joined(read):
    assert read(photo("25073"), split=True) == "25073"


def test_a_training_image_stays_as_it_is():
    image = samples.digits(1)[0][0]
    assert np.array_equal(characters(Image.fromarray(image[..., 0]), SHAPE, False)[0], image)


def test_blank_paper_is_no_digit():
    with pytest.raises(UnreadableImage, match="no writing"):
        characters(photo(""), SHAPE, False)
