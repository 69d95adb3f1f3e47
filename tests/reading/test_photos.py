"""One image file, as phones and scanners save it."""

import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from pillow_heif import from_pillow

from classline.reading import photos
from tests.project import ROOT

PICTURE = np.add.outer(np.arange(60) * 3, np.arange(80)).astype(np.uint8)


def turned(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(PICTURE)).save(path, exif=exif, quality=98)


SAVERS = {
    "turned.jpg": turned,
    "phone.heic": lambda path: from_pillow(Image.fromarray(PICTURE).convert("RGB")).save(
        path, quality=95
    ),
    "deep.png": lambda path: Image.fromarray(PICTURE.astype(np.uint16) * 257).save(path),
    "print.jpg": lambda path: Image.fromarray(PICTURE).convert("CMYK").save(path, quality=98),
    "palette.gif": lambda path: Image.fromarray(PICTURE).convert("P").save(path),
    "ink.png": lambda path: Image.fromarray(np.dstack([PICTURE * 0, 255 - PICTURE])).save(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_photo_looks_the_same_however_it_was_saved(tmp_path, name):
    SAVERS[name](tmp_path / name)
    seen = photos.fitted(photos.open_photo(tmp_path / name, 80), (60, 80, 1))
    assert np.abs(seen[..., 0].astype(int) - PICTURE).mean() < 2


def test_an_image_past_the_pixel_limit_is_refused_from_its_header(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 20000 20000 255\n")
    with pytest.raises(photos.UnreadableImage, match="past the limit"):
        photos.open_photo(tmp_path / "huge.pgm", 64)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["p.png", "p.tif"])
def test_every_orientation_is_undone_as_pillow_does(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PICTURE).convert("RGB").save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as image:
        expected = ImageOps.exif_transpose(image)
    assert np.array_equal(photos.open_photo(tmp_path / name, 80), expected)


def test_a_photo_with_an_odd_tag_is_read(tmp_path):
    turned_and_text_for_a_number = struct.pack(">HHII HHI4s", 274, 3, 1, 6 << 16, 282, 2, 3, b"72")
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + turned_and_text_for_a_number + bytes(4)
    Image.fromarray(PICTURE).save(tmp_path / "odd.jpg", exif=exif, dpi=(72, 72))
    assert photos.open_photo(tmp_path / "odd.jpg", 80).size == (60, 80)


def test_a_jpeg_may_be_larger_than_pillow_allows_but_not_past_the_limit(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "small.jpg")
    content = (tmp_path / "small.jpg").read_bytes()
    for name, size in (("phone.jpg", (12240, 16320)), ("huge.jpg", (20000, 20000))):
        claimed = content.replace(struct.pack(">HH", *PICTURE.shape), struct.pack(">HH", *size), 1)
        (tmp_path / name).write_bytes(claimed)
    assert photos.sample_sizes([tmp_path / "phone.jpg"]) == [(16320, 12240)]
    with pytest.raises(photos.UnreadableImage, match="past the limit of 250,000,000"):
        photos.open_photo(tmp_path / "huge.jpg", 64)


READ_BESIDE_PILLOW = """
import sys, warnings
from pathlib import Path
import pandas, pyarrow  # which add filters for their own warnings
from PIL import Image, ImageFile

def settings():
    tables = [Image.OPEN, Image.SAVE, Image.EXTENSION, Image.MIME, Image.DECODERS]
    return {
        "most pixels": Image.MAX_IMAGE_PIXELS,
        "truncated": ImageFile.LOAD_TRUNCATED_IMAGES,
        "formats": [list(Image.ID), *map(dict, tables)],
        "warnings": list(warnings.filters),
    }

Image.init()  # Pillow registers its own formats at first need
before = settings()
import classline
import classline.reading.images
for name in sys.argv[1:]:
    print(classline.reading.images.open_image(Path(name), 80, None).size)
print("changed:", [name for name, value in settings().items() if value != before[name]])
"""


def test_importing_and_reading_change_no_setting_of_pillow(tmp_path):
    names = ["turned.jpg", "deep.png", "phone.heic"]
    for name in names:
        SAVERS[name](tmp_path / name)
    command = [sys.executable, "-c", READ_BESIDE_PILLOW, *(tmp_path / name for name in names)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.splitlines() == [*["(80, 60)"] * 3, "changed: []"], done.stderr
