"""The tables and figures of `by`, `against` and `added`."""

from collections.abc import Iterator, Sequence

from foldwise import plots
from foldwise.core.formatting import capitalised
from foldwise.report.blocks import Block, Chart, Folded, Grid, Pairs, Prose
from foldwise.report.sentences import against_sentences, paragraph, subgroup_sentence
from foldwise.report.tables import paired_columns, subgroup_columns
from foldwise.validation.against import Comparison
from foldwise.validation.assessment import Assessment
from foldwise.validation.calibration import INTERCEPT, TITLES


def paired_table(
    title: str, reading: str, comparisons: Sequence[Comparison], headings: Sequence[str]
) -> Grid:
    """Lay out comparisons. `headings` name what is compared with, the model's score and the other's."""
    return Grid.of(title, reading, paired_columns(comparisons, headings), slice(2, None))


def against_blocks(found: Assessment) -> Iterator[Block]:
    """Compare with each existing score."""
    if found.against:
        reading = paragraph(
            ["Both are scored on the same rows, with 95% intervals.", *against_sentences(found)]
        )
        yield paired_table(
            "Against existing scores", reading, found.against, ("Score", "Model", "That score")
        )


def subgroup_blocks(found: Assessment) -> Iterator[Block]:
    """Show each column's subgroups."""
    if not found.subgroups:
        return
    yield Prose([subgroup_sentence(found)], "Subgroups")
    first, *others = found.subgroups[0].estimates
    forest = "A dot is one subgroup, with its rows in brackets, and its line the 95% interval."
    reading = (
        "With 95% intervals. The last row is Cochran's Q test of a difference, adjusted by Holm's method "
        "over all such tests. No clear difference is not evidence that small subgroups are served equally."
    )
    for column in found.covariates.subgroups:
        yield Pairs(
            [
                Chart(
                    f"{capitalised(found.title(name))} by {column}",
                    forest,
                    plots.subgroups(found, name, column=column),
                )
                for name in (first, INTERCEPT)
                if name in (first, *others)
            ]
        )
        main, rest = ([name for name in others if (name in TITLES) == side] for side in (True, False))
        yield Grid.of("", reading, subgroup_columns(found, column, [first, *main]), slice(1, None))
        if rest:
            table = Grid.of("", "With 95% intervals.", subgroup_columns(found, column, rest), slice(1, None))
            yield Folded(f"Other metrics by {column}", [table])
