"""Line and scatter charts as SVG. A plotting library would take longer than the whole report.

A chart draws only numbers and its own labels. The page sets titles, legends and users' names.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from classline.dataset.schema import Array
from classline.reporting.pictures import data_uri

# In pixels: the room around the plot, and the room that an axis's label adds to it.
LEFT_MARGIN = 48
RIGHT_MARGIN = 14
TOP_MARGIN = 6
BOTTOM_MARGIN = 20
LABEL_ROOM = 16
# Ticks stand at least this far apart, except that even a short axis may have this many.
PIXELS_PER_TICK = 32
TICKS_ON_SHORT_AXIS = 5
# The share of the values' range that is left free at each end, so that no line lies on the edge.
PADDING = 0.04
# Ticks outside this range would have too many zeros for the margin.
SMALLEST_PLAIN_TICK = 1e-3
LARGEST_PLAIN_TICK = 1e4
# A phone would shrink a wider chart, and its labels with it.
WIDEST_ON_PHONE = 340
SUFFIX_OF_EXPONENT = {0: "", 3: "k", 6: "M", 9: "G"}
STYLE = """
text { font: 12px system-ui, sans-serif; fill: #5a6575; text-anchor: middle }
.y { text-anchor: end }
.turned { transform: rotate(-90deg) }
path { fill: none; stroke-width: 2; stroke-linejoin: round }
.grid { stroke: #e6e9ee; stroke-width: 1 }
.dashed { stroke-dasharray: 6 3 }
.guide { stroke-dasharray: 2 3; stroke-width: 1.2 }
.dots { stroke-width: 5; stroke-linecap: round; stroke-opacity: .75 }
.chosen { stroke-width: 12; stroke-linecap: round }
image { image-rendering: pixelated }
@media (prefers-color-scheme: dark) { text { fill: #a3adbb } .grid { stroke: #333b47 } }
"""


@dataclass(frozen=True)
class Series:
    x: ArrayLike
    y: ArrayLike
    colour: str
    # For the legend.
    label: str = ""
    style: Literal["solid", "dashed", "guide", "dots", "chosen"] = "solid"


@dataclass(frozen=True)
class Axis:
    label: str
    start: float
    end: float
    whole_numbers: bool = False

    @classmethod
    def around(cls, values: ArrayLike, label: str = "", whole_numbers: bool = False) -> Self:
        """Returns an axis that covers the finite values, with a little room at each end."""
        finite = np.extract(np.isfinite(values), values)
        low = float(finite.min()) if finite.size else 0
        high = float(finite.max()) if finite.size else 1
        extent = high - low
        if math.isclose(low, high):
            extent = abs(high) or 1
        room = PADDING * extent
        return cls(label, low - room, high + room, whole_numbers)

    def share(self, values: ArrayLike) -> Array:
        """Returns each value's place, from 0 at the start of the axis to 1 at its end."""
        return (np.asarray(values, float) - self.start) / (self.end - self.start)

    def ticks(self, pixels: int) -> Array:
        """Returns the multiples of a round step: 1, 2 or 5 times a power of ten."""
        low, high = sorted((self.start, self.end))
        most_ticks = max(pixels // PIXELS_PER_TICK, TICKS_ON_SHORT_AXIS)
        smallest_step = (high - low) / most_ticks
        if self.whole_numbers:
            smallest_step = max(smallest_step, 1)
        power = 10.0 ** math.floor(math.log10(smallest_step))
        round_steps = [power * factor for factor in (1, 2, 5, 10)]
        step = min(step for step in round_steps if step >= smallest_step)
        return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step


class Box(NamedTuple):
    """The edges of a plot, in pixels from the chart's top left corner."""

    left: int
    right: int
    top: int
    bottom: int


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    width: int
    height: int
    # The data URI of an image that fills the plot.
    image: str | None = None

    def svg(self) -> str:
        """Draws the chart, and returns it as a data URI."""
        root = f'xmlns="http://www.w3.org/2000/svg" width="{self.width}" height="{self.height}"'
        content = "\n".join([*self._axes(), *map(self._path, self.series)])
        svg = f"<svg {root}><style>{STYLE}</style>{content}</svg>"
        return data_uri("svg+xml", svg.encode())

    def for_phone(self) -> Self | None:
        return replace(self, width=WIDEST_ON_PHONE) if self.width > WIDEST_ON_PHONE else None

    @property
    def _box(self) -> Box:
        left = LEFT_MARGIN
        if self.y.label:
            left += LABEL_ROOM
        bottom = self.height - BOTTOM_MARGIN
        if self.x.label:
            bottom -= LABEL_ROOM
        return Box(left=left, right=self.width - RIGHT_MARGIN, top=TOP_MARGIN, bottom=bottom)

    def _pixels(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        """Converts values to pixels from the chart's left and from its top."""
        box = self._box
        across = box.left + self.x.share(x) * (box.right - box.left)
        down = box.bottom - self.y.share(y) * (box.bottom - box.top)
        return across.round(1), down.round(1)

    def _axes(self) -> Iterator[str]:
        """Yields the elements behind the series: grid, tick texts, image and labels."""
        left, right, top, bottom = self._box
        x_ticks = self.x.ticks(right - left)
        y_ticks = self.y.ticks(bottom - top)
        across, down = self._pixels(x_ticks, y_ticks)
        for text, x in zip(_tick_texts(x_ticks), across, strict=True):
            yield f'<path class="grid" d="M{x} {top}V{bottom}"/>'
            yield f'<text x="{x}" y="{bottom + 15}">{text}</text>'
        for text, y in zip(_tick_texts(y_ticks), down, strict=True):
            yield f'<path class="grid" d="M{left} {y}H{right}"/>'
            yield f'<text class="y" x="{left - 5}" y="{y}" dy="4">{text}</text>'
        if self.image:
            place = f'x="{left}" y="{top}" width="{right - left}" height="{bottom - top}"'
            yield f'<image {place} preserveAspectRatio="none" href="{self.image}"/>'
        yield f'<text x="{(left + right) / 2}" y="{self.height - 4}">{self.x.label}</text>'
        yield f'<text x="{(top + bottom) / -2}" y="12" class="turned">{self.y.label}</text>'

    def _path(self, series: Series) -> str:
        points = np.column_stack(self._pixels(series.x, series.y))  # (points, 2)
        points = points[np.isfinite(points).all(axis=1)]
        # A point in the same pixel as the one before it would only lengthen the page.
        steps = np.diff(points.round(), axis=0, prepend=np.nan)
        points = points[steps.any(axis=1)]
        places = [f"{x} {y}" for x, y in points.tolist()]

        style = series.style if len(places) > 1 or series.style == "chosen" else "dots"
        if style in ("dots", "chosen"):  # each is a line of no length, with round ends
            path = "".join(f"M{place}h0" for place in places)
        else:
            path = "M" + "L".join(places)
        return f'<path class="{style}" stroke="{series.colour}" d="{path}"/>'


def _tick_texts(ticks: Array) -> list[str]:
    """Writes ticks short enough for the margin: 0.25, 2020, 30k, 1.5M, 20e-6."""
    largest = np.abs(ticks).max(initial=0)
    if largest == 0 or SMALLEST_PLAIN_TICK <= largest < LARGEST_PLAIN_TICK:
        exponent = 0
    else:
        exponent = 3 * math.floor(math.log10(largest) / 3)
    suffix = SUFFIX_OF_EXPONENT.get(exponent, f"e{exponent}")
    return [f"{tick / 10.0**exponent:g}{suffix}" if tick else "0" for tick in ticks]
