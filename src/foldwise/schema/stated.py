"""What the options say about the columns' kinds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from foldwise.core.errors import InputError
from foldwise.core.options import Options, listed
from foldwise.schema.missing import Missing, stated_missing
from foldwise.schema.names import find_columns, match_names
from foldwise.schema.text import cell_text


@dataclass(frozen=True)
class Stated:
    """The stated kinds and orders, by the table's own names. An estimator has none, and is no `study`."""

    study: bool = False
    kinds: dict[str, str] = field(default_factory=dict)
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    codes: Any = ()
    time: str | None = None
    dropped: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()  # their cells are labels, whatever they look like
    verbatim: tuple[str, ...] = ()

    @classmethod
    def of(cls, options: Options | None, names: Sequence[str]) -> Stated:
        """Read and check the options against a table's names."""
        if options is None:
            return cls()
        orders = stated_orders(options.ordinal, names)
        kinds = dict.fromkeys(orders, "ordinal")
        for kind in ("categorical", "text"):
            for name in find_columns(getattr(options, kind), names, kind):
                if kinds.setdefault(name, kind) != kind:
                    raise InputError(
                        f"Column '{name}' is given as both {kinds[name]} and {kind}. Choose one."
                    )
        verbatim = named(options.verbatim, names)
        kinds = dict.fromkeys(verbatim, "categorical") | kinds
        time = next(iter(named(options.time, names)), None)
        kept = named(options.keep, names)
        ids = tuple(name for name in named(options.group, names) if name not in kept)
        return cls(True, kinds, orders, options.missing, time, named(options.drop, names), ids, verbatim)

    def missing(self, name: str) -> Missing:
        """Return what is stated of one column's missing cells."""
        return stated_missing(self.codes, name)


def named(option: Any, names: Sequence[str]) -> tuple[str, ...]:
    """Return the columns that an option names, passing over any that are absent."""
    whole = match_names([option], names) if isinstance(option, str) else {}
    return tuple((whole or match_names(list(map(str, listed(option))), names)).values())


def _entries(option: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
    """Return (column, order) pairs. In text, a comma that starts no new column belongs to a level."""
    if isinstance(option, Mapping):
        return [(str(name), order) for name, order in option.items()]
    entries: list[tuple[str, Any]] = []
    for piece in option.split(",") if isinstance(option, str) and option else map(str, listed(option)):
        name, _, order = piece.partition("=")
        if isinstance(option, str) and entries and entries[-1][1] and not match_names([name], names):
            entries[-1] = (entries[-1][0], f"{entries[-1][1]},{piece}")
        else:
            entries.append((name, order))
    return entries


def options_about(options: Options, wanted: Sequence[str], names: Sequence[str]) -> Options:
    """Keep what the options say of how to read the `wanted` columns, among a table's `names`."""
    orders = {name: order for name, order in _entries(options.ordinal, names) if named([name], wanted)}
    categorical, verbatim = named(options.categorical, wanted), named(options.verbatim, wanted)
    return Options(ordinal=orders, categorical=categorical, verbatim=verbatim, missing=options.missing)


def stated_orders(option: Any, names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Read the option `ordinal`. A column that it names with no order has an empty one."""
    orders = {}
    for stated, order in _entries(option, names):
        [name] = find_columns([stated], names, "ordinal")
        if isinstance(order, str):  # a sign that starts a level belongs to it, as in `<5<5-10`
            order = re.findall(r"(\s*<?[^<]+)<?", order)
        levels = tuple(map(cell_text, listed(order)))
        if len(set(levels)) < len(levels) or "" in levels:
            raise InputError(f"ordinal: the order of '{name}' has a blank level, or one level twice.")
        orders[name] = levels
    return orders
