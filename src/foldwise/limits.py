"""The most that foldwise takes. Past a limit it refuses before the work starts, not when memory runs out."""

from foldwise.core.errors import InputError

MAX_CLASSES = 1_000
MAX_COLUMNS = 100_000
MAX_LEVELS = 100_000  # of a category that is used as a feature
MAX_CELL_CHARACTERS = 50_000_000
MAX_SHEET_CELLS = 50_000_000  # in the rectangle that holds a sheet's values
MAX_WORKBOOK_BYTES = 2**31  # unpacked
MAX_ARCHIVE_BYTES = 2**35  # the table in a zip archive, unpacked
MAX_MODEL_BYTES = 2**32  # unpacked
MAX_MODEL_JSON_BYTES = 2**27  # the part of a model that is not arrays
MAX_SQL_COLUMNS = 1_600  # in one part of a query, as in PostgreSQL
MAX_SQL_LEVELS = 10_000
MAX_SQL_NUMBERS = 20_000_000  # in its tables of constants


def check_limit(subject: str, found: int, most: int, unit: str, way_out: str) -> None:
    """Raise InputError if `subject` has more than `most` of `unit`."""
    if found > most:
        raise InputError(f"{subject} has {found:,} {unit}, and the limit is {most:,}. {way_out}")
