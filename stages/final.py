"""In a split by time, fits the best model again on every row. Other data needs nothing."""

from classline.project.errors import exit_on_user_error
from classline.project.files import read_json, tree_hash, write_text
from classline.tracking.record import input_key, log_stage
from classline.workspace import layout


@exit_on_user_error()
def main() -> None:
    settings = read_json(layout.SETTINGS / "final.json")
    if not layout.FINAL_TARGETS.exists():
        write_text(layout.FINAL_MODEL / "none.txt", "Only a split by time has a final model.\n")
        log_stage("final", settings["dataset"], parameters={"model": None})
        return

    # These are slow to import, and most runs never get here.
    from classline.training.stopwatch import timed
    from classline.workspace.evaluation_files import read_leaderboard
    from classline.workspace.final_files import write_final

    best = read_leaderboard(settings["models"], settings["metric"]).best.name
    with timed("final"):
        write_final(best)
    log_stage(
        "final",
        settings["dataset"],
        input_key("final", tree_hash(layout.MODELS / best)),
        parameters={"model": best},
        model=layout.FINAL_MODEL.as_posix(),
    )


if __name__ == "__main__":
    main()
