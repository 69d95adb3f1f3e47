"""From a photo of writing on paper to characters that look like a model's training images."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from classline.dataset.schema import Array
from classline.reading.photos import UnreadableImage, fitted


class Style(NamedTuple):
    """How a dataset draws its characters. Each size is a share of the frame's side."""

    longer_side: float
    greatest_width: float
    stroke_width: float


class Span(NamedTuple):
    """A range of rows or columns, without its end."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


MNIST_STYLE = Style(longer_side=20 / 28, greatest_width=20 / 28, stroke_width=0.095)
# scikit-learn's 8x8 digits fill the height, in a thick pen. Any frame below this side is like them.
SMALL_STYLE = Style(longer_side=1.0, greatest_width=0.7, stroke_width=0.16)
SMALL_SIDE = 16

# An image of the right size whose border is darker than this is already light on black.
DARK_BORDER = 32
# Photos are brought to one size, so that the filters below mean the same for all.
WORKING_SIDE = 800
# Enlarging a tiny image further would only blur it.
LARGEST_SCALE = 8

# A rough copy of this side shows whether the writing is light or dark. The window is wider than
# any stroke in it, so its median is the paper.
ROUGH_SIDE = 48
ROUGH_WINDOW = 31
# Darkness is relative to the paper, which counts as at least this light, or noise would be ink.
DARKEST_PAPER = 100
# The ink's darkness is read at this quantile, so that a few stray pixels do not set it.
INK_QUANTILE = 0.9995
# Anything fainter is the grain of blank paper.
FAINTEST_INK = 0.08
# A stroke's edge lies where it has faded to this share of the ink's darkness.
EDGE_OF_INK = 0.45

# Each stroke needs a mask of the whole photo, so their number bounds the memory.
MOST_STROKES = 200
# A stroke with less than this share of the largest one's area is a speck.
SPECK_SHARE = 0.04
# Two strokes are above one another if they share this much of the narrower one's width.
STACKED_OVERLAP = 0.5
# As shares of the tallest piece's height: the shortest whole character, and the widest gap
# between a character and a piece that belongs to it.
SHORTEST_CHARACTER = 0.4
WIDEST_GAP = 0.1

# Characters are drawn large and then shrunk, which gives them soft edges.
DRAWN_SIDE = 112
# A stroke's area over its outline is about half its width.
WIDTH_PER_AREA_OVER_OUTLINE = 1.8
# Out of 255: how much of a pixel a shrunk stroke must cover.
INKED_LEVEL = 100


def characters(image: Image.Image, shape: tuple[int, int, int], split: bool) -> list[Array]:
    """Returns the written characters from left to right, or without `split` all ink as one.

    An image that is already like the training images stays as it is.
    """
    height, width, _ = shape
    grey = image.convert("L")
    if not split and grey.size == (width, height) and np.median(_border(grey)) < DARK_BORDER:
        return [fitted(image, shape)]

    scale = min(WORKING_SIDE / max(grey.size), LARGEST_SCALE)
    working_width = max(round(grey.width * scale), 1)
    working_height = max(round(grey.height * scale), 1)
    grey = grey.resize((working_width, working_height), Image.Resampling.BICUBIC)
    strokes = _strokes(_ink(grey))
    masks = _without_fragments(_stacked(strokes)) if split else [np.any(strokes, axis=0)]
    return [fitted(_framed(mask, height), shape) for mask in masks]


def _border(grey: Image.Image) -> Array:
    pixels = np.asarray(grey)
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _ink(grey: Image.Image) -> Array:
    """Returns a mask of what stands out from the paper around it, so that shadows do not count."""
    pixels = ndimage.gaussian_filter(np.asarray(grey, np.float32), sigma=1)
    if _is_light_on_dark(grey):
        pixels = 255 - pixels

    # A closing paints over every dark line that is thinner than its window.
    window = max(min(pixels.shape) // 3, 3)
    padded_paper = ndimage.grey_closing(np.pad(pixels, window, "edge"), window)
    paper = padded_paper[window:-window, window:-window]

    darkness = (paper - pixels) / np.maximum(paper, DARKEST_PAPER)
    darkness -= np.median(darkness)
    ink_darkness = np.quantile(darkness, INK_QUANTILE)
    if ink_darkness < FAINTEST_INK:
        raise UnreadableImage("no writing found")
    return darkness > EDGE_OF_INK * ink_darkness


def _is_light_on_dark(grey: Image.Image) -> bool:
    rough = np.asarray(grey.resize((ROUGH_SIDE, ROUGH_SIDE), Image.Resampling.BOX), np.float32)
    contrast = rough - ndimage.median_filter(rough, ROUGH_WINDOW, mode="reflect")
    # Cubes keep their signs, and let the few pixels of strong contrast decide.
    return bool((contrast**3).sum() > 0)


def _strokes(ink: Array) -> list[Array]:
    """Returns a mask for each connected stroke, without the specks."""
    # The paper is number 0. Pixels that touch at a corner are connected.
    stroke_numbers, _ = ndimage.label(ink, np.ones((3, 3)))
    areas = np.bincount(stroke_numbers.ravel())[1:]
    largest = np.argsort(-areas, kind="stable")[:MOST_STROKES]
    kept = largest[areas[largest] >= SPECK_SHARE * areas.max()]
    return [stroke_numbers == position + 1 for position in kept]


def _stacked(strokes: list[Array]) -> list[Array]:
    """Joins strokes that lie above one another, such as a 5 and its loose bar, left to right."""
    pieces: list[Array] = []
    for stroke in sorted(strokes, key=_columns):
        if pieces and _are_stacked(_columns(pieces[-1]), _columns(stroke)):
            pieces[-1] = pieces[-1] | stroke
        else:
            pieces.append(stroke)
    return pieces


def _are_stacked(left: Span, right: Span) -> bool:
    overlap = min(left.end, right.end) - right.start
    return overlap > STACKED_OVERLAP * min(left.length, right.length)


def _without_fragments(pieces: list[Array]) -> list[Array]:
    """Joins each short piece to the nearest whole character, or drops it if none is near."""
    heights = [_rows(piece).length for piece in pieces]
    tallest = max(heights)
    whole = []
    fragments = []
    for piece, height in zip(pieces, heights, strict=True):
        if height >= SHORTEST_CHARACTER * tallest:
            whole.append(piece)
        else:
            fragments.append(piece)

    for fragment in fragments:
        columns = _columns(fragment)
        gaps = [_gap(columns, _columns(character)) for character in whole]
        nearest = np.argmin(gaps)
        if gaps[nearest] < WIDEST_GAP * tallest:
            whole[nearest] = whole[nearest] | fragment
    return whole


def _gap(first: Span, second: Span) -> int:
    """Returns the distance between two spans, which is negative if they overlap."""
    return max(first.start - second.end, second.start - first.end)


def _columns(mask: Array) -> Span:
    inked = np.flatnonzero(mask.any(axis=0))
    return Span(int(inked[0]), int(inked[-1]) + 1)


def _rows(mask: Array) -> Span:
    return _columns(mask.T)


def _framed(mask: Array, side: int) -> Image.Image:
    """Draws a character light on black: scaled, centred, and in the training images' pen."""
    style = MNIST_STYLE
    if side < SMALL_SIDE:
        style = SMALL_STYLE
        mask = _upright(mask)
    longer_side = DRAWN_SIDE * style.longer_side
    greatest_width = DRAWN_SIDE * style.greatest_width
    rows = _rows(mask)
    columns = _columns(mask)
    cropped = mask[rows.start : rows.end, columns.start : columns.end]

    # The width of the writer's pen in the frame, and how much wider the strokes must become.
    outline = cropped & ~ndimage.binary_erosion(cropped)
    pen_in_photo = WIDTH_PER_AREA_OVER_OUTLINE * cropped.sum() / outline.sum()
    pen = pen_in_photo * longer_side / max(cropped.shape)
    growth = max(DRAWN_SIDE * style.stroke_width - pen, 0)

    scale = (longer_side - growth) / max(cropped.shape)
    height = max(round(rows.length * scale), 1)
    width = max(round(min(columns.length * scale, greatest_width - growth)), 1)
    scaled = Image.fromarray(cropped).convert("L").resize((width, height), Image.Resampling.BOX)
    # A thin pen covers little of any pixel, so every trace of it counts.
    inked_level = 0 if growth > pen else INKED_LEVEL
    frame = _centred(np.asarray(scaled) > inked_level, margin=int(growth / 2))

    thickened = ndimage.distance_transform_edt(~frame) <= growth / 2
    return Image.fromarray(thickened).convert("L").resize((side, side), Image.Resampling.BOX)


def _centred(character: Array, margin: int) -> Array:
    """Puts the character's centre of mass as near the frame's centre as the margin allows."""
    height, width = character.shape
    centre_of_mass = np.array(ndimage.center_of_mass(character))
    top, left = np.round(DRAWN_SIDE / 2 - centre_of_mass).astype(int)
    top = np.clip(top, margin, DRAWN_SIDE - height - margin)
    left = np.clip(left, margin, DRAWN_SIDE - width - margin)
    frame = np.zeros((DRAWN_SIDE, DRAWN_SIDE), bool)
    frame[top : top + height, left : left + width] = character
    return frame


def _upright(mask: Array) -> Array:
    """Shears a character to undo the writer's slant, of which the 8x8 digits have little."""
    rows, columns = np.nonzero(mask)
    covariance = np.cov(rows, columns, bias=True)
    # In columns a row: the slope of the line that fits the ink best, up to 45 degrees.
    slant = np.clip(covariance[0, 1] / max(covariance[0, 0], 1), -1, 1)
    columns = columns - np.round(slant * rows).astype(int)
    columns -= columns.min()
    sheared = np.zeros((len(mask), columns.max() + 1), bool)
    sheared[rows, columns] = True
    return sheared
