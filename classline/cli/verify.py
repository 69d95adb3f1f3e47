"""`classline verify`: rebuild the result from nothing, and compare the bytes."""

import sys
from collections.abc import Mapping

from classline.reporting.markdown import plain_table
from classline.tracking.environment import describe_environment
from classline.workspace.rebuild import check_lock_is_current, rebuild


def run() -> None:
    check_lock_is_current()
    print("Rebuilding everything in a temporary copy, with an empty cache.", flush=True)
    rebuilt = rebuild()

    rows = [
        [output.stage, output.path, "same" if output.is_same else "DIFFERS"]
        for output in rebuilt.outputs
    ]
    print("\n" + plain_table(["stage", "output", "bytes"], rows))
    differing = [output for output in rebuilt.outputs if not output.is_same]
    if not differing:
        print(f"\nAll {len(rows)} outputs match dvc.lock.")
        return
    print(f"\n{len(differing)} of {len(rows)} outputs differ, first in {differing[0].stage}.")
    _show_changes("metric", rebuilt.recorded_metrics, rebuilt.metrics)
    _show_changes("environment", rebuilt.recorded_environment, describe_environment())
    sys.exit(1)


def _show_changes(title: str, recorded: Mapping[str, object], now: Mapping[str, object]) -> None:
    rows = []
    for key in {**recorded, **now}:
        before = str(recorded.get(key, "-"))
        after = str(now.get(key, "-"))
        if before != after:
            rows.append([key, before, after])
    if rows:
        print("\n" + plain_table([title, "recorded", "now"], rows))
    else:
        print(f"\nThe {title} values are the same.")
