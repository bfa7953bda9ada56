"""How often the conformal intervals or sets held the truth."""

from collections.abc import Iterator

from foldwise.conformal.quantiles import DEFAULT_LEVEL
from foldwise.core.formatting import capitalised, significant
from foldwise.report.blocks import MAX_ROWS, Block, Folded, Grid
from foldwise.tuning.coverage import Coverage
from foldwise.tuning.results import Results


def _columns(lines: list[Coverage], classes: bool) -> dict[str, list[str]]:
    return {
        "Rows": [f"{own.rows:,}" for own in lines],
        "Covered": [f"{own.covered.score:.1%}" for own in lines],
        "95% interval": [f"{own.covered.low:.1%} to {own.covered.high:.1%}" for own in lines],
        "Mean number of classes" if classes else "Mean width": [significant(own.size, 3) for own in lines],
    }


def coverage_blocks(results: Results) -> Iterator[Block]:
    """Give the coverage at each level, and that of each class or third at the default one."""
    if not (found := results.coverage):
        return
    classes = bool(results.task.classes)
    kind = "set of classes" if classes else "interval"
    reading = (
        f"With --level, foldwise predict gives each row its {kind}. This is how often those held the truth, "
        "for rows that had no part in making them."
    ) + " Sets cover more than their level, so that every class reaches it." * classes
    columns = {"Level": [f"{own.level:.0%}" for own in found]} | _columns(list(found), classes)
    yield Grid.of(
        f"Coverage of prediction {'sets' if classes else 'intervals'}", reading, columns, slice(1, None)
    )
    for parts in (own.parts for own in found if own.level == DEFAULT_LEVEL):
        names = (
            sorted(parts, key=lambda name: -parts[name].rows)[:MAX_ROWS]
            if len(parts) > MAX_ROWS
            else list(parts)
        )
        first = {"Class": names} if classes else {"Predictions": list(map(capitalised, names))}
        reading = f"At a level of {DEFAULT_LEVEL:.0%}" + f", for the {MAX_ROWS} largest" * (
            len(names) < len(parts)
        )
        table = Grid.of(
            "", f"{reading}.", first | _columns([parts[name] for name in names], classes), slice(1, None)
        )
        yield Folded(
            "Coverage of each class" if classes else "Coverage by the size of the prediction", [table]
        )
