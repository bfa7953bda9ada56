"""Column names: matching them as people type them, and making them unique."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.options import listed
from foldwise.schema.text import cell_text

UNNAMED = "Unnamed: "


def folded(name: object) -> str:
    """Return a name without its letter case and spare spaces."""
    return " ".join(cell_text(name).casefold().split())


def match_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Map each wanted name to itself in `names`, or to the only one that differs just in case or spaces."""
    present = set(names)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        spare = [name for name in names if name not in found]
        counts = Counter(map(folded, spare))
        loose = {folded(name): name for name in spare if counts[folded(name)] == 1}
        found |= {name: loose[folded(name)] for name in wanted if name not in found and folded(name) in loose}
    return found


def absent_columns(absent: Sequence[str], names: Sequence[str]) -> str:
    """Say which columns a table lacks, and which it has."""
    hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(absent[0], names, 1, 0.75))
    return f"there is no column {quoted(absent)}.{hint} The columns are {quoted(names, 20)}."


def find_columns(wanted: Any, names: Iterable[str], option: str) -> list[str]:
    """Return the table's names for the columns that an option lists."""
    names = list(names)
    whole = isinstance(wanted, str) and wanted and match_names([wanted], names)  # a name may hold a comma
    asked = [wanted] if whole else [str(name) for name in listed(wanted)]
    found = match_names(asked, names)
    if absent := [name for name in asked if name not in found]:
        raise InputError(f"{option}: {absent_columns(absent, names)}")
    return [found[name] for name in asked]


def unique_names(header: Sequence[str]) -> list[str]:
    """Name blank and repeated headers as pandas does: `Unnamed: 0`, and `age`, `age.1`."""
    taken, names = set(header), []
    copies: dict[str, int] = {}
    for place, title in enumerate(header):
        name = stem = title or f"{UNNAMED}{place}"
        while name in taken and (stem in copies or not title):
            copies[stem] = copies.get(stem, 0) + 1
            name = f"{stem}.{copies[stem]}"
        copies.setdefault(stem, 0)
        taken.add(name)
        names.append(name)
    return names


def stated_names(option: Any) -> list[str]:
    """Read the `names` option."""
    return [cell_text(name) for name in listed(option)]
