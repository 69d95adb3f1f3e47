"""One pipeline result, gathered for the writers in this folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from classline.config.aim import Aim
from classline.config.section import Section
from classline.dataset.blocks import held_out_name
from classline.dataset.display import moment_text, with_yes_and_no
from classline.dataset.examples import PARTS
from classline.dataset.frozen_features import BackboneSetup, read_setup
from classline.dataset.info import DatasetInfo
from classline.dataset.schema import Array, take
from classline.dataset.storage import read_columns, read_examples, read_index, read_inputs
from classline.dataset.thinning import MORE_MEMORY, thinning_note
from classline.dataset.thumbnails import read_pictures
from classline.evaluation.bands import number_text
from classline.evaluation.breakdown import Breakdown, break_down
from classline.evaluation.champion import ChampionNotes, Match, match
from classline.evaluation.decision_findings import decision_findings
from classline.evaluation.findings import Finding, few_photos, model_findings
from classline.evaluation.intervals import Estimate, estimate
from classline.evaluation.leaderboard import Leaderboard
from classline.evaluation.leaks import giveaway_findings
from classline.evaluation.result import Result
from classline.evaluation.scorecard import Scorecard, round_estimates
from classline.evaluation.segment_findings import segment_findings
from classline.evaluation.split_findings import (
    NOTABLE_OVERLAP,
    find_untrained_classes,
    lost_row_findings,
    overlap_findings,
)
from classline.reporting.pictures import data_uri, png
from classline.splitting.overlap import Overlap
from classline.training.scored import Scored

MOST_ROWS_CHECKED_FOR_LEAKS = 10_000
MOST_LEADERS = 4


class ReportSettings(Section):
    models: list[str]
    metric: str
    credit: str
    overrides: dict[str, Any]
    by: list[str] = []


@dataclass(frozen=True)
class Run:
    settings: ReportSettings
    info: DatasetInfo
    classes: list[str]
    targets: pd.DataFrame
    overlap: Overlap
    board: Leaderboard
    # By model, then by block.
    scored: dict[str, dict[str, Scored]]
    champion: ChampionNotes | None
    # Its answers to the test rows that may score it.
    champion_scored: Scored | None
    # The folders from which rows and pictures are read, as far as the report shows them.
    dataset_folder: Path
    features_folder: Path
    # Of the final model's model.json, if there is one.
    final_sha256: str | None = None
    appended_file_findings: tuple[Finding, ...] = ()

    @property
    def block(self) -> str:
        """Names the rows that the figures show. They are the test rows, if those give a score."""
        estimates = self.board.best.estimates
        if "test" in estimates:
            return "test"
        return held_out_name(estimates) or "train"

    def fullest_block(self, result: Result) -> str:
        """Names the rows for scores by class or segment. The folds have more than the test rows."""
        return "cv" if "cv" in result.estimates else self.block

    @cached_property
    def breakdowns(self) -> list[Breakdown]:
        """Scores the best model for each value or band of the columns in `evaluate.by`."""
        best = self.board.best
        scored = self.scored[best.name][self.fullest_block(best)]
        columns = read_columns(self.dataset_folder, self.settings.by, scored.rows)
        columns = with_yes_and_no(columns, self.info.input_schema.columns)
        return break_down(scored, columns, best.training.decision.probabilities, self.aim)

    @property
    def public_breakdowns(self) -> list[Breakdown]:
        """Returns as much of them as may go into Git."""
        return [breakdown.without_private() for breakdown in self.breakdowns]

    @property
    def aim(self) -> Aim:
        return self.board.best.training.decision.aim

    @property
    def leaders(self) -> list[Result]:
        """Returns the best few models, which share a figure. More would hide each other."""
        return self.board.ranked[:MOST_LEADERS]

    @cached_property
    def index(self) -> pd.DataFrame:
        return read_index(self.dataset_folder)

    @cached_property
    def periods(self) -> dict[str, tuple[str, str]]:
        """Returns each part's first and last time. It is empty unless the split is by time."""
        if not self.info.time:
            return {}
        times = self.index["time"][self.targets["row"]].groupby(self.targets["part"].to_numpy())
        first = times.min()
        last = times.max()
        return {part: (_moment(first[part]), _moment(last[part])) for part in self.counts}

    @cached_property
    def backbone(self) -> BackboneSetup | None:
        return read_setup(self.features_folder)

    @property
    def best_is_champion(self) -> bool:
        hashes = (self.board.best.model_sha256, self.final_sha256)
        return self.champion is not None and self.champion.model_sha256 in hashes

    @cached_property
    def matches(self) -> dict[str, Match]:
        """Compares each model with the champion, on the test rows that may score both."""
        if not self.champion or not self.champion_scored:
            return {}
        matches = {}
        for result in self.board.ranked:
            challenger = self.scored[result.name]["test"]
            probabilities = self.champion.probabilities and result.training.decision.probabilities
            found = match(
                self.champion_scored,
                challenger,
                self.board.metric,
                probabilities,
                self.aim,
                self.champion.aim,
            )
            update = {"of_scored_fit": self.champion.of_scored_fit}
            matches[result.name] = found.model_copy(update=update)
        return matches

    def pictures(self, rows: Array) -> list[str]:
        """Returns the rows' images as data URIs."""
        if self.backbone and self.backbone.saw_files:
            thumbnails = read_pictures(self.features_folder, rows)["thumbnail"]
            return [data_uri("jpeg", jpeg) for jpeg in thumbnails]
        images = self.inputs(rows)[self.info.input_schema.image_column].array
        return [png(image) for image in images.pixels]

    def names(self, rows: Array) -> list[str]:
        """Returns the user's own ids or file names or, failing those, the rows' lines."""
        names = []
        for row, known in zip(rows, self.index.loc[rows].to_dict("records"), strict=True):
            if pd.notna(known.get("name")):
                names.append(known["name"])
            elif pd.notna(known.get("line")):
                line = f"line {known['line']:.0f}"
                names.append(f"{line} of {known['file']}" if "file" in known else line)
            else:
                names.append(f"row {row}")
        return names

    @cached_property
    def counts(self) -> dict[str, Array]:
        """Counts the rows of each class, in each part that has any rows."""
        counts: dict[str, Array] = {}
        for part in PARTS:
            of_part = self.targets.loc[self.targets["part"] == part, "target"]
            if len(of_part):
                counts[part] = np.bincount(of_part, minlength=len(self.classes))
        return counts

    @property
    def counts_as_used(self) -> dict[str, Array]:
        """Folds pool the training and the validation rows, so those then count as one part."""
        if self.periods or not any("cv" in blocks for blocks in self.scored.values()):
            return self.counts
        pooled = {"cv": self.counts["train"] + self.counts.get("validation", 0)}
        return pooled | {part: rows for part, rows in self.counts.items() if part == "test"}

    @cached_property
    def overlapping_test_rows(self) -> Array:
        """The test rows that share a group or a duplicate with a training or validation row."""
        is_test = self.targets["part"] == "test"
        groups = self.targets["group"]
        return self.targets["row"][is_test & groups.isin(groups[~is_test])].to_numpy()

    @cached_property
    def disjoint_test_estimates(self) -> dict[str, dict[str, Estimate]]:
        """The test scores without `overlapping_test_rows`, by model. Empty if there are none.

        A model's entry is empty if the remaining test rows have fewer than two classes.
        """
        overlap_count = len(self.overlapping_test_rows)
        if not overlap_count:
            return {}
        # A bootstrap is slow on a large test set, so a negligible overlap gets only the verdict's.
        is_notable = overlap_count > NOTABLE_OVERLAP * self.counts["test"].sum()
        estimates: dict[str, dict[str, Estimate]] = {}
        for result in self.board.ranked if is_notable else [self.board.best]:
            test = self.select_disjoint_test(result)
            estimates[result.name] = {}
            if len(np.unique(test.targets)) > 1:
                probabilities = result.training.decision.probabilities
                estimates[result.name] = estimate(test, probabilities, self.aim)
        return estimates

    def select_disjoint_test(self, result: Result) -> Scored:
        """Return the predictions of `result` for the test rows that do not overlap training."""
        test = self.scored[result.name]["test"]
        return test[~np.isin(test.rows, self.overlapping_test_rows)]

    @cached_property
    def leaks(self) -> list[Finding]:
        """Returns the findings that may make every score too high."""
        schema = self.info.input_schema
        found: list[Finding] = []
        if not schema.is_all_images:  # which would be slow to read for nothing
            rows = self.training_sample(MOST_ROWS_CHECKED_FOR_LEAKS // len(self.classes))
            examples = read_examples(self.dataset_folder, rows)
            found += giveaway_findings(examples, self.classes, self.info.name, schema)
        return found + list(overlap_findings(self.overlap, schema.image_column is not None))

    @cached_property
    def findings(self) -> list[Finding]:
        by_time = bool(self.info.time)
        found = [*self.appended_file_findings, *self.leaks, *lost_row_findings(self.overlap)]
        found += find_untrained_classes(self.counts_as_used, self.classes, by_time)
        if note := thinning_note(self.targets):
            found.append(Finding("The models learned from a part of the rows", note, MORE_MEMORY))
        schema = self.info.input_schema
        # Its advice is a setting of the CNN, which takes images alone.
        if schema.image_shape and schema.is_all_images and not self.backbone:
            _, _, channels = schema.image_shape
            found += few_photos(self.board, channels, self.counts["train"].sum())
        best = self.board.best
        class_count = len(self.classes)
        if self.board.held_out:
            held = self.scored[best.name][self.board.held_out]
            found += decision_findings(best, held, self.classes)
            class_count = len(np.unique(held.targets))
        found += segment_findings(self.breakdowns, self.classes)
        return found + model_findings(self.board, by_time, class_count)

    def build_scorecard(self, result: Result) -> Scorecard:
        """Return the test scores of `result`, with the findings that cast doubt on them."""
        scorecard = Scorecard.of(result, [finding.text for finding in self.leaks])
        blocking_findings = [finding.text for finding in self.findings if finding.blocks_promotion]
        disjoint_test = None
        if result.name in self.disjoint_test_estimates:
            disjoint_test = round_estimates(self.disjoint_test_estimates[result.name])
        return scorecard.model_copy(
            update={"blocking_findings": blocking_findings, "disjoint_test": disjoint_test}
        )

    def training_sample(self, per_class: int) -> pd.DataFrame:
        """Draws up to this many training rows of each class, the same ones every time."""
        shuffled = self.targets[self.targets["part"] == "train"].sample(frac=1, random_state=0)
        return shuffled.groupby("target").head(per_class).sort_index()

    def inputs(self, rows: Array) -> pd.DataFrame:
        """Reads the inputs of these rows, which may come in any order and more than once."""
        ascending, positions = np.unique(rows, return_inverse=True)
        return take(read_inputs(self.dataset_folder, ascending), positions)


def _moment(time: pd.Timestamp | float) -> str:
    if isinstance(time, pd.Timestamp):
        return moment_text(time)
    return number_text(time)
