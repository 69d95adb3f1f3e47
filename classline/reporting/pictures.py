"""Images as data URIs."""

import base64
import io
import math

import numpy as np
from PIL import Image

from classline.dataset.schema import Array

# From none to most. `.scale` in style.css shows the same colours.
HEAT_COLOURS = np.array([[247, 251, 255], [107, 174, 214], [8, 48, 107]])
# Attention from this quantile up is fully lit, so that one peak does not darken all the rest.
FULLY_LIT_QUANTILE = 0.95
# Out of 255. The ignored parts of a photo stay just visible.
DIMMEST_LIGHT = 40


def png(image: Array) -> str:
    """Encodes uint8 pixels, shaped (height, width, channels)."""
    pixels = image[..., 0] if image.shape[2] == 1 else image
    return _encoded(Image.fromarray(pixels), "png")


def heat_map(shares: Array) -> str:
    """Draws a pixel for each value, which must lie between 0 and 1."""
    stops = np.linspace(0, 1, len(HEAT_COLOURS))
    channels = [np.interp(shares, stops, levels) for levels in HEAT_COLOURS.T]
    return png(np.dstack(channels).round().astype(np.uint8))


def spotlit(thumbnail: bytes, attention: Array) -> str:
    """Darkens a photo where the backbone paid it little attention.

    `attention` has a value for each patch of a square grid, row by row.
    """
    photo = Image.open(io.BytesIO(thumbnail))
    side = math.isqrt(len(attention))
    light = np.minimum(attention / np.quantile(attention, FULLY_LIT_QUANTILE), 1)
    levels = DIMMEST_LIGHT + (255 - DIMMEST_LIGHT) * light.reshape(side, side)
    mask = Image.fromarray(levels.astype(np.uint8)).resize(photo.size, Image.Resampling.BICUBIC)
    black = Image.new("RGB", photo.size)
    return _encoded(Image.composite(photo, black, mask), "jpeg")


def data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _encoded(image: Image.Image, kind: str) -> str:
    content = io.BytesIO()
    image.save(content, kind)
    return data_uri(kind, content.getvalue())
