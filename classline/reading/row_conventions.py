"""Resolve ambiguous numbers and dates for prediction, one row at a time.

A value such as `1,500` or `01/02/2024` follows the user's option, else the other values of its own
row, else the training data. It is rewritten so that the model's stored format parses it, and that
format therefore never depends on the batch.
"""

from collections.abc import Mapping

import numpy as np

from classline.config.source import Reading
from classline.dataset.schema import Array, InputSchema
from classline.project.errors import UserError
from classline.reading.cells import dates, numbers
from classline.reading.cells.conventions import (
    DOTTED_DATE,
    Evidence,
    FileEvidence,
    build_ambiguity_error,
    choose_convention,
    collect_evidence,
)
from classline.reading.cells.text_columns import TextColumn, TextTable, text_column
from classline.reading.cells.values import parse_both_ways
from classline.reading.files.lines import as_text

UNDETERMINED = ""
DAY_AND_MONTH = r"^(\D*)(\d\d?)(\D+)(\d\d?)"


def normalize_file_rows(
    table: TextTable, schema: InputSchema, reading: Reading, file_name: str
) -> TextTable:
    """Rewrite the ambiguous values of a user's file, which has one convention for each column.

    The file decides only the values that their own row leaves undetermined. If it contradicts a
    row, this raises `UserError` and names the option that resolves the conflict.
    """
    columns = schema.columns | schema.raw_columns
    normalized = dict(table)
    for group in collect_evidence(table, columns, reading, file_name, "train"):
        row_evidence = RowEvidence(group, {})
        for evidence in group.columns:
            try:
                conventions = _choose_file_conventions(evidence, group, row_evidence)
            except UserError:
                if columns[evidence.name].is_input:
                    raise
                conventions = row_evidence.choose_conventions(evidence)
            normalized[evidence.name] = _rewrite_values(evidence, conventions, schema)
    return normalized


def normalize_independent_rows(
    table: TextTable,
    schema: InputSchema,
    reading: Reading,
    origin: str,
    string_masks: Mapping[str, Array],
) -> tuple[TextTable, list[str]]:
    """Rewrite the ambiguous values of a request or a Python object, and return any warnings.

    `string_masks` marks, by column, the values that arrived as strings. A float is no evidence
    of how the strings beside it are written.
    """
    columns = schema.columns | schema.raw_columns
    needed = schema.raw_columns
    normalized = dict(table)
    warnings = []
    for group in collect_evidence(table, columns, reading, origin, "train"):
        row_evidence = RowEvidence(group, string_masks)
        for evidence in group.columns:
            if evidence.name not in needed or not evidence.ambiguous.any():
                continue
            conventions = row_evidence.choose_conventions(evidence)
            is_undetermined = evidence.ambiguous & (conventions == UNDETERMINED)
            if is_undetermined.any():
                raise _build_row_error(evidence, is_undetermined, origin)
            warnings += _describe_mixed_conventions(evidence, conventions, string_masks)
            normalized[evidence.name] = _rewrite_values(evidence, conventions, schema)
    return normalized, warnings


class RowEvidence:
    """What each row's own values show of its decimal mark, or of its order of day and month."""

    def __init__(self, group: FileEvidence, string_masks: Mapping[str, Array]) -> None:
        self._group = group
        # By convention, a mask of the rows that have a value which is valid only in it.
        self._proofs: dict[str, Array] = {}
        # A mask of the rows that prove a convention other than a column's stored one.
        self._has_switched = np.zeros(1, bool)
        if not any(evidence.ambiguous.any() for evidence in group.columns):
            return
        for evidence in group.columns:
            for convention, is_proof in _find_proofs(evidence, string_masks).items():
                self._proofs[convention] = self._proofs.get(convention, False) | is_proof
                if convention != evidence.stored:
                    self._has_switched = self._has_switched | is_proof

    def choose_conventions(self, evidence: Evidence) -> Array:
        """Return each row's convention for the column, or `UNDETERMINED`."""
        row_count = len(evidence.cells)
        if self._group.stated:
            return np.full(row_count, self._group.stated)
        proof_counts = sum(self._proofs.values(), np.zeros(row_count, int))
        if evidence.stored:
            hint_differs = self._group.hint not in (None, evidence.stored)
            is_in_doubt = self._has_switched | (hint_differs & (proof_counts == 0))
            conventions = np.where(is_in_doubt, UNDETERMINED, evidence.stored)
        else:
            conventions = np.where(evidence.cells.matches(DOTTED_DATE), "dmy", UNDETERMINED)
        for convention, is_proof in self._proofs.items():
            is_only_proof = is_proof & self._has_switched & (proof_counts == 1)
            conventions = np.where(is_only_proof, convention, conventions)
        return conventions


def _find_proofs(evidence: Evidence, string_masks: Mapping[str, Array]) -> dict[str, Array]:
    is_string = string_masks.get(evidence.name, True)
    return {convention: mask & is_string for convention, mask in evidence.proofs.items()}


def _choose_file_conventions(
    evidence: Evidence, group: FileEvidence, row_evidence: RowEvidence
) -> Array:
    file_convention = choose_convention(evidence, group) or UNDETERMINED
    if not evidence.ambiguous.any():
        return np.array(file_convention)
    conventions = row_evidence.choose_conventions(evidence)
    is_conflict = evidence.ambiguous & ~np.isin(conventions, [UNDETERMINED, file_convention])
    if is_conflict.any() and not group.stated:
        raise build_ambiguity_error(evidence, is_conflict, group.file)
    return np.where(conventions == UNDETERMINED, file_convention, conventions)


def _rewrite_values(evidence: Evidence, conventions: Array, schema: InputSchema) -> TextColumn:
    """Rewrite the ambiguous values whose convention is not the one that the parser tries first."""
    default = evidence.stored or dates.ORDERS[0]
    needs_rewrite = evidence.ambiguous & (conventions != default) & (conventions != UNDETERMINED)
    if not needs_rewrite.any():
        return evidence.cells
    texts = evidence.cells.series()
    if evidence.is_date:
        replacements = texts[needs_rewrite].str.replace(DAY_AND_MONTH, r"\1\4\3\2", regex=True)
    else:
        parsed = parse_both_ways(evidence.cells[needs_rewrite], schema.columns[evidence.name])
        replacements = map(as_text, parsed[:, 1 - numbers.MARKS.index(default)])
    texts[needs_rewrite] = list(replacements)
    return text_column(texts)


def _describe_mixed_conventions(
    evidence: Evidence, conventions: Array, string_masks: Mapping[str, Array]
) -> list[str]:
    for convention, is_proof in _find_proofs(evidence, string_masks).items():
        is_conflict = evidence.ambiguous & (conventions != convention)
        if is_proof.any() and is_conflict.any():
            kind = "order of day and month" if evidence.is_date else "decimal mark"
            return [
                f"'{evidence.name}' has the ambiguous value "
                f"'{evidence.cells[is_conflict].first()}', which was parsed with the {kind} "
                f"'{conventions[is_conflict][0]}', although '{evidence.cells[is_proof].first()}' "
                f"in another row has '{convention}'. {_suggest_format(evidence)}"
            ]
    return []


def _build_row_error(evidence: Evidence, rows: Array, origin: str) -> UserError:
    location = evidence.cells[rows].cited(evidence.name)
    return UserError(f"{origin}, {location}, which is ambiguous. {_suggest_format(evidence)}")


def _suggest_format(evidence: Evidence) -> str:
    if evidence.is_date:
        return "Write dates as YYYY-MM-DD."
    return "Write numbers without a thousands separator, and not with exactly three decimals."
