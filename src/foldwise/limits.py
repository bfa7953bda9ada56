"""The most that foldwise takes. Past a limit it refuses before the work starts, not when memory runs out."""

from foldwise.errors import InputError

MOST_CLASSES = 1_000
MOST_COLUMNS = 100_000
MOST_LEVELS = 100_000  # of a category that is used as a feature
MOST_CELL_CHARACTERS = 50_000_000
MOST_SHEET_CELLS = 50_000_000  # in the rectangle that holds a sheet's values
MOST_WORKBOOK_BYTES = 2**31  # unpacked
MOST_ARCHIVE_BYTES = 2**35  # the table in a zip archive, unpacked
MOST_MODEL_BYTES = 2**32  # unpacked
MOST_MODEL_JSON_BYTES = 2**27  # the part of a model that is not arrays


def check_limit(subject: str, found: int, most: int, unit: str, way_out: str) -> None:
    """Raise InputError if `subject` has more than `most` of `unit`."""
    if found > most:
        raise InputError(f"{subject} has {found:,} {unit}, and the limit is {most:,}. {way_out}")
