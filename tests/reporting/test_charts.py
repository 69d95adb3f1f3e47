import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from classline.reporting.charts import Axis, Chart, Series


def drawn(x, y, style="solid"):
    """The texts, and the points of the one series."""
    chart = Chart("", Axis.around(x), Axis.around(y), [Series(x, y, "red", style=style)], 400, 300)
    root = ElementTree.fromstring(base64.b64decode(chart.svg().partition(",")[2]))
    points = re.findall(r"[ML](\S+) ([^MLh]+)", root[-1].get("d"))
    return {text.text: text for text in root.findall("{*}text")}, np.array(points, float)


def test_a_point_lies_at_the_ticks_of_its_values():
    texts, points = drawn([10, 30, 50], [0.2, 0.8, 0.4])
    assert points[1].tolist() == [float(texts["30"].get("x")), float(texts["0.8"].get("y"))]
    assert points[:, 0].argmin() == points[:, 1].argmax() == 0


@pytest.mark.parametrize(
    ("values", "text"),
    [([0, 0.7], "0.3"), ([1990, 2030], "2020"), ([0, 9e4], "40k"), ([0, 9e-5], "40e-6")],
)
def test_ticks_are_round_and_short(values, text):
    assert text in drawn(values, [5, 6])[0]


def test_epochs_have_whole_ticks():
    assert Axis.around([1, 3], whole_numbers=True).ticks(400).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("y", "count"),
    [([0, 0, 0], 3), ([1e30] * 3, 3), ([1, np.nan, 2], 2), ([1, np.inf, 2], 2), ([np.nan] * 3, 0)],
)
def test_constant_and_missing_values_stay_inside_the_chart(y, count):
    points = drawn([1, 2, 3], y, "dots")[1]
    assert len(points) == count
    assert ((points > 0) & (points < 400)).all()


def test_a_long_curve_is_thinned_to_the_pixels():
    x = np.linspace(0, 1, 100_000)
    assert len(drawn(x, x**2)[1]) < 700
