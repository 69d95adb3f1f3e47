"""The largest inputs that are read. Each is checked before the memory is spent."""

from classline.project.errors import UserError

DECODED_BYTES = 2 * 2**30
PIXELS_PER_IMAGE = 250_000_000
TABLE_BYTES = 5 * 2**30
ROWS = 50_000_000
COLUMNS = 200_000
CELLS = 500_000_000
# Of a format that cannot be read in pieces, such as a workbook.
LOADED_BYTES = 512 * 2**20
LOADED_CELLS = 50_000_000
LINE_LENGTH = 4 * 2**20
# Of one column's name, and of all names together. A nested key is repeated in each of its columns.
NAME_LENGTH = 10_000
TOTAL_NAME_LENGTH = 16 * 2**20
CLASSES = 1_000
# Of the rows that are held as Python's strings at one time.
BATCH_BYTES = 32 * 2**20


def check_decoded_size(size: int, what: object) -> None:
    if size > DECODED_BYTES:
        raise _too_large(what, f"{DECODED_BYTES // 2**30} GiB of decoded data")


def check_table(what: object, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    if columns > COLUMNS:
        raise UserError(f"{what} has {columns:,} columns. The limit is {COLUMNS:,}.")
    if size > TABLE_BYTES:
        raise _too_large(what, f"{TABLE_BYTES // 2**30} GiB of decoded data")
    if rows > ROWS:
        raise _too_large(what, f"{ROWS:,} rows")
    check_cells(what, rows * columns)


def check_cells(what: object, count: int) -> None:
    if count > CELLS:
        raise _too_large(what, f"{CELLS:,} cells")


def check_omitted_values(what: object, count: int, limit: int = LOADED_CELLS) -> None:
    """Refuse records that would need more than `limit` nulls to fill a table."""
    if count > limit:
        raise UserError(
            f"{what} has records that omit more than {limit:,} values in total, which is the "
            "limit. Give the records the same keys, or use fewer at a time."
        )


def check_loaded_at_once(what: object, size: int = 0, cells: int = 0) -> None:
    if size > LOADED_BYTES or cells > LOADED_CELLS:
        raise UserError(
            f"{what} holds more than {LOADED_BYTES // 2**20} MiB of decoded data or "
            f"{LOADED_CELLS:,} cells, which is the limit for its format. Save it as CSV."
        )


def check_sheet_range(what: object, row_count: int, column_count: int) -> None:
    if row_count * column_count > LOADED_CELLS:
        raise UserError(
            f"{what} has a sheet whose values reach row {row_count:,} and column "
            f"{column_count:,}. The limit for its format is {LOADED_CELLS:,} cells. Delete any "
            "stray values, or save the table as CSV."
        )


def check_row_length(what: object, length: int) -> None:
    if length >= LINE_LENGTH:
        raise UserError(f"{what} has a line past the limit of {LINE_LENGTH:,} letters.")


def check_column_names(what: object, length: int, total_length: int = 0) -> None:
    if length > NAME_LENGTH:
        raise UserError(
            f"{what} has a column name or nested key of {length:,} characters. The limit is "
            f"{NAME_LENGTH:,}. Shorten it."
        )
    if total_length > TOTAL_NAME_LENGTH:
        raise UserError(
            f"{what} has column names of more than {TOTAL_NAME_LENGTH:,} characters in total, "
            "which is the limit. Shorten them."
        )


def check_classes(what: str, count: int, advice: str = "Merge some.") -> None:
    if count > CLASSES:
        raise UserError(f"{what} has {count:,} classes. The limit is {CLASSES:,}. {advice}")


def _too_large(what: object, limit: str) -> UserError:
    return UserError(f"{what} holds more than {limit}, which is the limit. Use a sample of it.")
