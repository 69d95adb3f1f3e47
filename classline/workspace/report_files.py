"""What the `report` stage reads from the project, and what it writes to reports/."""

from functools import partial

from classline.dataset.frozen_features import embedded_columns, read_encoder_setup, read_setup
from classline.dataset.info import read_info
from classline.dataset.storage import read_index
from classline.evaluation.champion import NOTES, ChampionNotes
from classline.evaluation.findings import Finding
from classline.models.saved.names import MANIFEST
from classline.project.files import file_hash, read_json, write_json, write_text
from classline.reporting import results
from classline.reporting.examples import label_errors_table
from classline.reporting.page import pages
from classline.reporting.run import ReportSettings, Run
from classline.reporting.spreadsheet import to_csv
from classline.reporting.summary import summary
from classline.splitting.overlap import Overlap
from classline.training.scored import read_scored
from classline.workspace import layout
from classline.workspace.encoded_files import (
    examples_for,
    read_all_targets,
    read_classes,
    read_targets,
)
from classline.workspace.evaluation_files import read_blocks, read_leaderboard


def read_run(settings: ReportSettings) -> Run:
    board = read_leaderboard(settings.models, settings.metric)
    trained = [result.name for result in board.results if not result.training.not_applicable]
    final = layout.FINAL_MODEL / MANIFEST
    notes = layout.CHAMPION_SCORES / NOTES
    champion = ChampionNotes.read(notes) if notes.exists() else None
    has_answered = champion is not None and not champion.obstacle
    return Run(
        settings=settings,
        info=read_info(layout.RAW),
        classes=read_classes(),
        targets=read_targets(),
        overlap=Overlap.read(layout.SPLIT / "overlap.json"),
        board=board,
        scored={name: read_blocks(name) for name in trained},
        final_sha256=file_hash(final) if final.exists() else None,
        champion=champion,
        champion_scored=read_scored(layout.CHAMPION_SCORES)["test"] if has_answered else None,
        dataset_folder=layout.RAW,
        features_folder=layout.FEATURES,
        appended_file_findings=_check_appended_files(),
    )


def _check_appended_files() -> tuple[Finding, ...]:
    files = read_index(layout.RAW).get("appended_file")
    if files is None:
        return ()
    # Imported here, since it loads the training code, which a report does not otherwise need.
    from classline.evaluation.appended_files import find_mislabelled_files

    schema = read_info(layout.RAW).input_schema
    backbone = read_setup(layout.FEATURES)
    embedded = embedded_columns(schema, backbone, read_encoder_setup(layout.FEATURES))
    findings = find_mislabelled_files(
        read_all_targets().join(files, on="row"),
        partial(examples_for, embedded_columns=embedded),
        schema,
        read_classes(),
        has_backbone=backbone is not None,
    )
    return tuple(findings)


def write_reports(run: Run) -> None:
    write_json(layout.METRICS, results.metrics(run))
    write_json(layout.DETAILS, results.details(run, read_json(layout.FINGERPRINT)))
    write_text(layout.TEST_KEYS, to_csv(results.test_keys(run)))
    write_text(layout.TEST_GROUPS, to_csv(results.test_groups(run)))
    write_text(layout.TEST_CONFIDENCE, to_csv(results.test_confidence(run)))
    _write_by_model(run)
    write_text(layout.SUMMARY, summary(run))
    write_text(layout.LABEL_ERRORS, to_csv(label_errors_table(run)))
    whole, without_rows = pages(run)
    write_text(layout.PAGE, whole)
    write_text(layout.PAGE_WITHOUT_ROWS, without_rows)


def _write_by_model(run: Run) -> None:
    for result in run.board.ranked:
        file = f"{result.name}.csv"
        if test := run.scored[result.name].get("test"):
            write_text(layout.PREDICTIONS / file, to_csv(results.predictions(test, run.classes)))
        if result.training.curve:
            write_text(layout.CURVES / file, to_csv(results.learning_curve(result)))
    # Git cannot hold an empty folder, and DVC would miss it in a clone.
    headers = {layout.CURVES: results.CURVE_COLUMNS, layout.PREDICTIONS: results.PREDICTION_COLUMNS}
    for folder, columns in headers.items():
        if not folder.exists():
            write_text(folder / "none.csv", ",".join(columns) + "\n")
