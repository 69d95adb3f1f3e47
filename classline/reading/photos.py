"""Image files, as phones and scanners save them, to uint8 arrays."""

import struct
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError

from classline.dataset.schema import Array
from classline.reading.limits import PIXELS_PER_IMAGE

FORMATS = ["AVIF", "BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"]
DEEP_SUFFIXES = {".pgm", ".png", ".tif", ".tiff"}
# By the orientation that a camera recorded.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
DAMAGED = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)
IMAGES_MEASURED = 200
HEADER_BYTES = 32
JPEG_START = b"\xff\xd8\xff"
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


class UnreadableImage(Exception):
    pass


def sample_sizes(paths: list[Path]) -> list[tuple[int, int]]:
    """Measures the upright width and height of some evenly spaced, readable images."""
    sizes = []
    for path in paths[:: len(paths) // IMAGES_MEASURED + 1]:
        with suppress(UnreadableImage), _opened(path) as image:
            turned = image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
            sizes.append((image.height, image.width) if turned else image.size)
    return sizes


def open_photo(path: Path | BinaryIO, side: int, white: float | None = None) -> Image.Image:
    """A large JPEG is decoded at no less than twice `side`."""
    with _opened(path) as image:
        image.draft(None, (2 * side, 2 * side))
        return as_shown(image, white)


def as_shown(image: Image.Image, white: float | None = None) -> Image.Image:
    """Makes it upright, opaque and 8 bits deep. `white` is the white of a deeper image."""
    image.load()  # which turns a TIFF upright
    # Pillow's exif_transpose also writes the other tags again, and fails on odd ones.
    turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return _opaque(_eight_bits(image if turn is None else image.transpose(turn), white))


def white_level(paths: Iterable[Path]) -> float | None:
    """Finds white in images of over 8 bits. A 12-bit sensor's 16-bit files end at 4095."""
    levels = []
    for path in paths:
        if path.suffix.lower() in DEEP_SUFFIXES:
            with suppress(UnreadableImage), _opened(path) as image:
                if image.mode[0] in "IF":
                    levels.append(float(_deep_values(image).max()))
    if not levels:
        return None
    return 1 if max(levels) <= 1 else 2 ** max(int(max(levels)).bit_length(), 8) - 1


def from_pixels(pixels: Array) -> Image.Image:
    return Image.fromarray(pixels.squeeze(2) if pixels.shape[2] == 1 else pixels)


def fitted(image: Image.Image, shape: tuple[int, int, int]) -> Array:
    """Stretches the image to the shape, since a crop could cut away what matters."""
    height, width, channels = shape
    image = image.convert("L" if channels == 1 else "RGB")
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC)).reshape(shape)


@contextmanager
def _opened(path: Path | BinaryIO) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), _open_by_content(path) as image:
            if image.width * image.height > PIXELS_PER_IMAGE:
                raise UnreadableImage(
                    f"{image.width} x {image.height} is past the limit of {PIXELS_PER_IMAGE:,} "
                    "pixels"
                )
            yield image
    except UnidentifiedImageError:
        raise UnreadableImage("not an image in a known format") from None
    except Image.DecompressionBombError:
        most = 2 * (Image.MAX_IMAGE_PIXELS or 0)  # Pillow only warns up to twice its setting
        raise UnreadableImage(f"past the limit of {most:,} pixels for its format") from None
    except DAMAGED as error:
        reason = getattr(error, "strerror", None) or f"damaged: {str(error).strip()}"
        raise UnreadableImage(reason) from None


def _open_by_content(path: Path | BinaryIO) -> Image.Image:
    """Cameras' formats are opened by their own classes, and not through Pillow's global settings.

    Those know no HEIF, and their limit on pixels is below what a phone takes.
    """
    if isinstance(path, Path):
        with path.open("rb") as file:
            start = file.read(HEADER_BYTES)
    else:
        start = path.read(HEADER_BYTES)
        path.seek(0)
    if start.startswith(JPEG_START):
        return JpegImagePlugin.JpegImageFile(path)
    if start[8:12] in HEIF_BRANDS and b"avif" not in start:
        return _open_heif(path)
    return Image.open(path, formats=FORMATS)


def _open_heif(path: Path | BinaryIO) -> Image.Image:
    try:
        from pillow_heif import HeifImageFile  # under the GPL, so an export may lack it
    except ModuleNotFoundError:
        raise UnreadableImage("HEIC needs the package pillow-heif") from None
    return HeifImageFile(path)  # type: ignore[no-untyped-call]


def _eight_bits(image: Image.Image, white: float | None) -> Image.Image:
    """Pillow's own conversion clips deeper images instead of scaling them."""
    if image.mode[0] not in "IF":
        return image
    values = _deep_values(image)
    if not white and image.mode[0] == "I":
        white = 2**16 - 1
    elif not white:
        white = 1 if values.max() <= 1 else 255
    return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))


def _deep_values(image: Image.Image) -> Array:
    return np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)


def _opaque(image: Image.Image) -> Image.Image:
    """Puts it on white, as viewers do, unless that would hide a drawing made in white."""
    if not image.has_transparency_data:
        return image
    image = image.convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if np.asarray(on_white.convert("L")).min() < 250:
        return on_white
    return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)
