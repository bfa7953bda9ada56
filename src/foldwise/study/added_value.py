"""The added value of some columns: the study with and without them, on the same folds."""

from dataclasses import replace

from foldwise.core.errors import InputError
from foldwise.core.formatting import joined, quoted
from foldwise.core.options import Options
from foldwise.core.progress import Progress
from foldwise.schema.names import find_columns
from foldwise.study.held_out import named_columns
from foldwise.tuning.dataset import Dataset
from foldwise.tuning.ranking import resample
from foldwise.tuning.results import Results
from foldwise.validation.against import Comparison, paired


def added_columns(dataset: Dataset, options: Options) -> list[str]:
    """Read and check the option `added`."""
    names = list(dict.fromkeys(find_columns(options.added, dataset.audit.roles, "added")))
    if unused := [name for name in names if name not in dataset.schema.inputs]:
        raise InputError(
            f"added: {quoted(unused)} is no feature of the study, so it can add nothing. If the audit left "
            "it out wrongly, name it in keep."
        )
    return names


def added_value(results: Results, names: list[str], progress: Progress) -> Comparison:
    """Run the whole procedure again without the named columns, and compare."""
    data, policy, without = results.data, results.policy, results.baseline
    if rest := [name for name, source in data.schema.sources.items() if source not in names]:
        fewer = replace(data, schema=data.schema.select(rest), table=named_columns(data.table, rest))
        without = resample(fewer, results.design, results.problem.options, progress).selected
    title = joined([f"'{name}'" for name in names])
    found = tuple(
        paired(results.sample, metric, results.selected.predictions, without.predictions, title)
        for metric in dict.fromkeys((policy.metric, policy.tie_breaker))
    )
    return Comparison(title, len(results.assessment.truth), found)
