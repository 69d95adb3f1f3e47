"""Publishes whatever MLflow lacks, then prints the leaderboard."""

import sys
from contextlib import suppress

from classline.project.errors import UserError, exit_on_user_error
from classline.project.files import read_json, write_text
from classline.project.output import draw_markdown
from classline.tracking.pipeline import current_records, pipeline_record
from classline.tracking.publish import MARKER, try_to_publish
from classline.tracking.record import spool
from classline.tracking.registry import build_champion_record
from classline.tracking.result_view import where_to_look
from classline.workspace import layout, snapshots


@exit_on_user_error()
def main() -> None:
    snapshots.mend_pointers()
    records = current_records()
    settings = read_json(layout.SETTINGS / "track.json")
    pipeline = pipeline_record(records, settings["share_rows"])
    champion = settings["champion"]["snapshot"] if settings["champion"] else None
    if champion:
        folder = layout.CHAMPIONS / pipeline.dataset
        with suppress(UserError):  # such as one that was not pulled
            snapshots.restore(folder, champion)
            spool(build_champion_record(pipeline.dataset, folder))
    else:
        spool(build_champion_record(pipeline.dataset, None))
    for record in (*records.values(), pipeline):  # a stage restored from the cache spools nothing
        spool(record)
    warning = try_to_publish()
    directions = None if warning else where_to_look(pipeline)
    # After a revert, only this file can differ from dvc.lock and make this stage run.
    write_text(MARKER, f"result: {pipeline.key}\nchampion: {champion}\n")

    draw_markdown(layout.SUMMARY.read_text("utf-8"))
    if directions:
        print(f"\n{directions}")
    if warning:
        print(f"\n{warning}", file=sys.stderr)


if __name__ == "__main__":
    main()
