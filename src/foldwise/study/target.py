"""Settle what a study predicts, from the target's cells and the options."""

from dataclasses import replace

import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.options import Options
from foldwise.schema.infer_target import infer_target
from foldwise.schema.order import with_order
from foldwise.schema.stated import stated_orders
from foldwise.schema.target import Target
from foldwise.study.followup import read_status, with_followup


def read_target(
    frame: pd.DataFrame, name: str, options: Options, typed: bool = False
) -> tuple[Target, Options, list[str]]:
    """Return the target, the options that are left for the other columns, and what was assumed."""
    orders = stated_orders(options.ordinal, list(frame.columns))
    order = orders.pop(name, None)
    rest = options if order is None else replace(options, ordinal=orders)
    if options.followup is not None:
        if order is not None or options.cut is not None or options.task not in (None, "survival"):
            raise InputError("With followup the target is an event, so it takes no cut, order or other task.")
        target, notes = read_status(name, frame[name], options, typed)
        target, more = with_followup(target, frame, options)
        return target, rest, notes + more
    if options.horizon is not None or options.task == "survival":
        raise InputError(
            "A time to an event needs followup: the column of the times at which follow-up ended."
        )
    if order is not None and options.task not in (None, "ordinal"):
        raise InputError(f"ordinal gives '{name}' ordered classes, so it cannot go with task {options.task}.")
    if order is not None:
        options = replace(options, task="ordinal")
    target, notes = infer_target(name, frame[name], options, typed)
    if options.task == "ordinal":
        target = with_order(target, frame[name], order or ())
    elif options.task is None and len(target.classes) > 2 and getattr(frame[name].dtype, "ordered", False):
        notes.append(
            f"'{name}' is an ordered category. For the scores to respect its order, use task='ordinal'."
        )
    return target, rest, notes
