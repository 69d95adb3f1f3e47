import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

from classline.reading.photos import fitted
from classline.splitting.copy_names import named_copies
from classline.splitting.near_duplicates import near_duplicate_groups
from tests.splitting.rows import index_for, overlap_of, split_inputs


def photos(count, random):
    smooth = ndimage.gaussian_filter(random.normal(size=(count, 24, 24, 1)), (0, 1.5, 1.5, 0))
    return 120 + 200 * smooth


@pytest.mark.parametrize(("count", "shots"), [(400, 5), (12, 30)])
def test_brightened_and_noisy_copies_share_a_group_and_different_photos_do_not(count, shots):
    random = np.random.default_rng(0)
    origin = random.permutation(np.repeat(np.arange(count), shots))
    copies = photos(count, random)[origin] * random.uniform(0.8, 1.1, (len(origin), 1, 1, 1))
    images = (copies + random.normal(0, 2, copies.shape)).clip(0, 255).astype(np.uint8)
    groups = pd.Series(near_duplicate_groups(images, origin % 4))
    assert groups.groupby(origin).nunique().max() == 1
    assert groups.nunique() == count


def test_a_chain_of_simple_shapes_does_not_become_one_group():
    bars = np.zeros((300, 28, 28, 1))
    centres = np.linspace(4, 24, 300)[:, None]
    bars[..., 0] = 255 * np.exp(-((np.arange(28) - centres) ** 2) / 8)[:, None]
    bars += np.random.default_rng(0).uniform(0, 25, bars.shape)
    groups = near_duplicate_groups(bars.clip(0, 255).astype(np.uint8), np.zeros(300))
    assert np.bincount(groups).max() <= 50


def test_identical_images_are_grouped_even_if_blank_or_labelled_differently():
    images = photos(6, np.random.default_rng(0)).astype(np.uint8)
    images[1], images[4:] = images[0], 0
    assert near_duplicate_groups(images, np.arange(6) % 2).tolist() == [0, 0, 2, 3, 4, 4]


def colour_photos(count):
    noise = np.random.default_rng(0).normal(size=(count, 48, 64, 3))
    smooth = 120 + 500 * ndimage.gaussian_filter(noise, (0, 4, 4, 0))
    return [Image.fromarray(photo) for photo in smooth.clip(0, 255).astype(np.uint8)]


def stored(photo):
    file = io.BytesIO()
    photo.save(file, "jpeg", quality=80)
    return fitted(Image.open(file), (24, 32, 3))


def test_mirror_images_and_quarter_turns_are_found_from_the_pixels():
    originals = colour_photos(120)
    turned = [photo.transpose(way) for way in Image.Transpose for photo in originals]
    images = np.stack([stored(photo) for photo in originals + turned])
    groups = near_duplicate_groups(images, np.arange(960) % 2)
    assert groups.tolist() == list(range(120)) * 8


def test_the_order_of_the_files_does_not_change_the_groups():
    random = np.random.default_rng(0)
    shots = photos(500, random).repeat(4, 0) + random.normal(0, 8, (2000, 24, 24, 1))
    images, order = shots.clip(0, 255).astype(np.uint8), random.permutation(2000)
    groups = near_duplicate_groups(images, np.zeros(2000))[order]
    shuffled = near_duplicate_groups(images[order], np.zeros(2000))
    assert 500 < len(set(groups)) < 1900  # so many pairs are borderline
    assert pd.factorize(groups)[0].tolist() == pd.factorize(shuffled)[0].tolist()


def families(*paths):
    """Among plain photos, so that the class is of a usual size."""
    paths = pd.Series([*paths, *(f"cat/other_{number}.jpg" for number in range(30))])
    found = named_copies(paths, paths.str.split("/").str[0])
    assert (found[-30:] == -1).all()
    return found[:-30].tolist()


@pytest.mark.parametrize(
    "copy",
    [
        "IMG_12_jpg.rf.0a1b2c3d4e5f60718293a4b5c6d7e8f9.jpg",
        "IMG_12.jpg_0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9.jpg",
        "IMG_12_aug3.jpg",
        "IMG_12-augmented-10.png",
        "aug_3_IMG_12.jpg",
        "flipped_IMG_12.jpg",
        "IMG_12_rot90_flip.jpg",
        "IMG_12_crop_2.jpg",
        "IMG_12 copy.jpg",
        "IMG_12 copy 2.JPG",
        "IMG_12 - Copy (2).jpg",
        "IMG_12 - Kopie.jpg",
        "IMG_12 (3rd copy).jpg",
        "Copy of IMG_12.jpg",
        "IMG_12のコピー.jpg",
        "made/IMG_12_aug1 copy.jpg",
    ],
)
def test_a_copy_is_known_by_its_name(copy):
    original, named, neighbour = families("cat/IMG_12.jpg", f"cat/{copy}", "cat/IMG_1.jpg")
    assert original == named != neighbour == -1


def test_copies_belong_together_without_their_original():
    found = families("cat/7_jpg.rf.aa.jpg", "cat/7_jpg.rf.bb.jpg", "cat/8_jpg.rf.cc.jpg")
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize(
    "pattern",
    [
        "cat/{}.jpg",
        "cat/cat.{}.jpg",
        "cat/cat ({}).jpg",
        "cat/IMG_2024_{}.jpg",
        "cat/aug_{}.jpg",
        "cat/carrot_{}.jpg",
        "cat/wheat_crop_{}.jpg",
        "cat/day {}/photo.jpg",
        "cat/day {0}/photo_aug{0}.jpg",
        "cat/image_jpg.rf.{}.jpg",
    ],
)
def test_plain_numbered_photos_stay_independent(pattern):
    linked = [number for number in families(*map(pattern.format, range(40))) if number >= 0]
    assert len(linked) == len(set(linked))


def test_one_name_in_two_classes_or_folders_is_two_photos():
    paths = "cat/a/1.jpg", "cat/a/1 copy.jpg", "cat/b/1.jpg", "dog/a/1 copy.jpg"
    first, copy, *others = families(*paths)
    assert first == copy
    assert first not in others


def cropped_set(name):
    originals = colour_photos(40)
    crops = [photo.crop((5, 4, 62, 46)) for photo in originals]
    images = np.stack([stored(photo) for photo in originals + crops])
    names = [f"{n}.jpg" for n in range(40)] + [name(n) for n in range(40)]
    return images, index_for(images, np.arange(80) % 2, name=names)


def test_cropped_copies_stay_with_the_photo_that_they_are_named_after():
    rows = split_inputs(*cropped_set(lambda number: f"{number}_crop1.jpg"))
    assert rows["part"][:40].tolist() == rows["part"][40:].tolist()


def test_the_closest_pairs_show_each_photo_once():
    images, index = cropped_set(lambda number: f"{number}_crop1.jpg")
    rows = split_inputs(images, index)
    pairs = overlap_of(rows, images, index).closest_pairs
    assert len({one % 40 for one, *_ in pairs}) == len(pairs) == 8


def test_copies_that_were_missed_are_the_closest_pairs():
    images, index = cropped_set(lambda number: f"{number + 40}.jpg")
    rows = split_inputs(images, index)
    pairs = overlap_of(rows, images, index).closest_pairs
    assert [abs(one - other) for one, other, _ in pairs] == [40] * 8
    assert [rows["part"][one] == "test" != rows["part"][other] for one, other, _ in pairs] == [
        True
    ] * 8
