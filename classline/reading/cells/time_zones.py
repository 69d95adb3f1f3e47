"""Parsing the time zone that follows a time of day."""

import re

import numpy as np
import pandas as pd

from classline.dataset.schema import Array

NUMERIC_OFFSET = r"([-+])(\d\d):?(\d\d)?"
# Hours east of UTC. North American abbreviations follow RFC 5322. IST is ambiguous, and is absent.
HOURS_BY_ABBREVIATION = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1},
    **{"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SAST": 2},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9},
    **{"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
# Matches up to the end of the time of day, or the whole value if it has none.
BEFORE_ZONE = r"^(?:.*?\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp]\.?[Mm]\.?)?|.*)"


def parse_offsets(timestamps: pd.Series) -> Array:
    """Return each timestamp's UTC offset in seconds, or NaN if it has none.

    >>> parse_offsets(pd.Series(["2024-03-01T09:00+05:30", "1/3/2024 9:00 PM EST", "2024-03-01"]))
    array([ 19800., -18000.,     nan])
    """
    zones = timestamps.str.replace(BEFORE_ZONE, "", regex=True)
    codes, distinct_zones = pd.factorize(zones)
    return np.array([_parse_zone(zone) for zone in distinct_zones], float)[codes]


def _parse_zone(zone: str) -> float:
    """A numeric offset takes precedence over an abbreviation, as in `GMT+0200`."""
    if match := re.search(NUMERIC_OFFSET, zone):
        sign, hours, minutes = match.groups("0")
        return int(f"{sign}1") * (int(hours) * 3600 + int(minutes) * 60)
    return HOURS_BY_ABBREVIATION.get(zone.strip(), np.nan) * 3600
