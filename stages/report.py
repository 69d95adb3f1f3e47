"""Ranks the models and writes everything in reports/."""

from classline.project.errors import exit_on_user_error
from classline.project.files import tree_hash
from classline.reporting.run import ReportSettings
from classline.tracking.record import input_key, log_stage
from classline.workspace import layout
from classline.workspace.report_files import read_run, write_reports


@exit_on_user_error()
def main() -> None:
    settings = ReportSettings.read(layout.SETTINGS / "report.json")
    run = read_run(settings)
    write_reports(run)

    metrics: dict[str, float] = {"findings": len(run.findings)}
    for block, values in run.board.best.values().items():
        metrics |= {f"best.{block}.{name}": value for name, value in values.items()}
    log_stage(
        "report",
        run.info.name,
        input_key("report", [tree_hash(layout.EVALUATION / name) for name in settings.models]),
        parameters={"metric": run.board.metric, "best": run.board.best.name},
        metrics=metrics,
    )


if __name__ == "__main__":
    main()
