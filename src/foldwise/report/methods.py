"""A methods paragraph for a paper, written from what ran."""

from collections import Counter

import numpy as np

from foldwise.core.formatting import counted, joined, quoted, significant
from foldwise.explain.refits import rows_needed
from foldwise.report import sentences
from foldwise.report.context import ReportContext
from foldwise.report.verdict import CALIBRATIONS, decision_rule, scored
from foldwise.tuning.results import Results
from foldwise.version import __version__

_MAX_NAMES = 8
_MISSING = (
    " In foldwise, trees, rules and naive Bayes take missing values as they are, and linear models put the "
    "training mean in their place, with an indicator."
)


def _listed(names: list[str]) -> str:
    return quoted(names, _MAX_NAMES) if len(names) > _MAX_NAMES else joined([f"'{name}'" for name in names])


def _outcome(results: Results) -> str:
    data, target = results.data, results.data.target
    kinds = Counter(column.kind for column in data.table.columns)
    made_of = joined([f"{count:,} {kind}" for kind, count in kinds.items()])
    about = target.task.summary(data.outcome)
    text = (
        f"We used foldwise {__version__} to predict '{target.name}' ({about}) from "
        f"{counted(len(data.table.columns), 'predictor')} ({made_of}) in {counted(len(data.table), 'row')}."
    )
    if data.outcome.weights is not None:
        text += (
            f" Fitting, calibration, scores and intervals used the sampling weights '{data.audit.weights}' "
            f"(Kish's effective sample size {data.outcome.effective_rows:,.0f})."
        )
    if target.cuts:
        cuts = joined([significant(cut, 6) for cut in target.cuts])
        text += f" The classes were made by cutting the outcome at {cuts}."
    if target.relabel:
        changes = [
            f"'{old}' became '{new}'" if new else f"rows of '{old}' were dropped"
            for old, new in target.relabel
        ]
        text += f" Before the analysis, {joined(changes)}."
    return text


def _rows(results: Results) -> str:
    """Account for every row of the user's table."""
    data = results.data
    undated = sum(f.evidence["rows"] for f in data.audit.findings if f.code == "blank-time")
    held = len(data.test.table) if data.test and results.problem.options.test is None else 0
    dropped = data.dropped | {
        "with no time": undated,
        "that would have put a group on both sides of the final check": (
            len(data.copied) - len(data.table) - sum(data.dropped.values()) - undated - held
        ),
    }
    parts = [f"The table had {counted(len(data.copied), 'row')}." * (len(data.copied) > len(data.table))]
    parts += [sentences.dropped_sentence(dropped), f"{held:,} were set aside for a final check." * bool(held)]
    return sentences.paragraph(parts)


def rows_sentence(results: Results) -> str:
    """Say how the rows stand against Riley's criteria, where those apply."""
    if (needed := rows_needed(results)) is None:
        return ""
    data, basis = results.data, "the signal that was found" if results.signal else "15% of the greatest R²"
    has = counted(len(data.table), "row")
    if data.audit.groups is not None:
        has += f" in {counted(len(np.unique(data.audit.groups)), 'group')}"
    return (
        f"By Riley's criteria, {counted(needed.parameters, 'parameter')} and {basis} call for "
        f"{needed.rows:,} independent rows; the study had {'only ' * (len(data.table) < needed.rows)}{has}."
    )


def _audit(results: Results) -> str:
    audit = results.data.audit
    excluded = list(
        dict.fromkeys(name for f in audit.findings if f.action == "excluded" for name in f.columns)
    )
    excluded = [name for name in excluded if audit.roles.get(name) == "excluded"]
    dropped = [name for name, role in audit.roles.items() if role == "excluded" and name not in excluded]
    text = (
        f"An automated audit for data leakage excluded {_listed(excluded) if excluded else 'no predictor'}."
    )
    if audit.suspicious:
        text += f" It flagged {_listed(audit.suspicious)} as suspiciously predictive, without excluding them."
    if parts := results.data.schema.date_parts:
        text += f" The predictors {_listed(parts.names)} were derived from '{parts.source.name}'."
    return text + f" We left out {_listed(dropped)}." * bool(dropped)


def _design(results: Results) -> str:
    design, roles = results.design, results.data.audit.roles
    first = design.nests[0]
    strata = f"stratified by {results.task.strata_name}"
    if design.kind == "single":
        sizes = len(first.outer.train), len(first.inner[0].test), len(first.outer.test)
        parts = [
            f"{size:,} for {use}" for size, use in zip(sizes, ("training", "tuning", "testing"), strict=True)
        ]
        text = f"The rows were split once, {strata}, into {joined(parts)}."
    elif design.kind == "time":
        by = "".join(f" ('{name}')" for name, role in roles.items() if role == "time")
        text = (
            f"Performance was estimated by nested validation forward in time{by}: each of "
            f"{counted(design.folds, 'period')} was predicted by models tuned and fitted on earlier rows."
        )
    else:
        counts = sorted({len(nest.inner) for nest in design.nests})
        some = f"{' or '.join(map(str, counts))} of " * (counts[0] < design.folds - 1)
        repeated = f" and repeated {design.repeats} times" * (design.repeats > 1)
        text = (
            f"Performance was estimated by nested {design.folds}-fold cross-validation, {strata}{repeated}; "
            f"within each outer fold, {some}the other {design.folds - 1} served as inner folds."
        )
    if design.groups is not None:
        names = results.data.audit.group_columns
        by = f"that share {quoted(names)}" if names else "that the audit found to be related"
        text += (
            f" Rows {by} ({counted(len(np.unique(design.groups)), 'group')}) were never on both sides of a "
            "split."
        )
    return text


def _learners(study: ReportContext) -> str:
    results = study.results
    tunings = results.rivals
    guess = results.task.baseline_name
    if not tunings:
        return f"Only a baseline that predicts the training {guess} was fitted."
    settings = sum(len(tuned.spec.candidates) for tuned in tunings.values())
    text = (
        f"On the same splits we compared {counted(len(tunings), 'learner')} "
        f"({'; '.join(map(study.title, tunings))}), with {counted(settings, 'candidate setting')} in all, "
        f"and a baseline that predicts the training {guess}."
    )
    sampled = [
        f"{study.title(name)} on at most {most:,}"
        for name in tunings
        if (most := results.max_rows(name)) and name not in results.trailed
    ]
    if sampled:
        text += f" To bound their cost, some were trained on random samples of rows ({'; '.join(sampled)})."
    if results.trailed:
        finalists = "; ".join(study.title(name) for name in tunings if name not in results.trailed)
        text += (
            f" Only some were fitted on all the training rows of each outer fold ({finalists}). The others "
            f"trailed on the inner folds, and were scored as fitted on at most "
            f"{max(results.trailed.values()):,} of those rows."
        )
    return text


def _features(results: Results) -> str:
    problem, options = results.problem, results.problem.options
    steps = ["encoding", "scaling"]
    if has_gaps := bool(np.isnan(results.data.table.values).any()):
        steps.insert(0, "the handling of missing values")
    if problem.has_text:
        steps.append(f"the vocabulary and weights of {'stemmed ' * problem.text.tokenizer.stem}terms")
    if options.screen:
        steps.append(f"screening to the best {counted(options.screen, 'predictor')}")
    if options.components:
        steps.append(f"projection on {counted(options.components, 'principal component')}")
    text = f"All preprocessing ({joined(steps)}) was learned from the training rows of each split alone."
    return text + _MISSING * has_gaps


def _choices(results: Results) -> str:
    policy, title = results.policy, results.metric.title
    learner = {
        "best": f", as was the learner with the best {title}",
        "simplest": f", as was the simplest learner within one standard error of the best {title}",
        "blend": ", as were the weights of a blend of the learners",
    }.get(policy.select, f"; the learner ({policy.select}) was fixed in advance")
    methods = {choice.calibration.method for tuned in results.tunings.values() for choice in tuned.choices}
    calibrated = " and any calibration of probabilities" * (methods != {"none"})
    text = f"Hyperparameters{calibrated} were chosen from inner predictions only{learner}."
    if policy.rule:
        text += f" So was the decision threshold, for {policy.rule.aim}."
    return f"{text} {decision_rule(results)}".strip()


def _inference(results: Results) -> str:
    units = "rows" if results.design.groups is None else "groups"
    if len(results.design.nests) == 1:
        basis = f"the variance among the test {units}"
    else:
        basis = (
            f"Nadeau and Bengio's corrected resampled t, with a variance no smaller than the {units} imply"
        )
    text = f"Intervals (95%) used {basis}, and were widened where a score lay near the edge of its range."
    if results.differences:
        text += (
            " A 95% confidence set for the best learner came from multiple comparisons with the best, by a "
            "max-t test on the learners' joint influence values."
        )
    if added := results.added_value:
        text += f" The procedure was run again on the same splits without {added.name}, for the added value."
    return sentences.paragraph([text, sentences.assessment_methods(results.assessment)])


def _outcomes(study: ReportContext) -> str:
    results, name, metric = study.results, study.results.selected.learner, study.results.metric
    tuned = results.tunings.get(name)
    method = tuned and CALIBRATIONS.get(tuned.final.calibration.method)
    clearly = "clearly" if results.beats_baseline else "not clearly"
    model = f"{study.title(name)}, calibrated by {method}" if method else study.title(name)
    text = (
        f"The whole procedure gave {scored(results.selected, metric)}, which was {clearly} "
        "better than the baseline."
    )
    text = sentences.paragraph(
        [
            text,
            sentences.calibration_sentence(results.assessment),
            f"The final model ({model}) was then refitted.",
        ]
    )
    if results.final_check is not None:
        rows = counted(results.final_check.rows, "further row")
        text += (
            f" On {rows}, which took no part in any choice, it gave "
            f"{scored(results.final_check.selected, metric)}."
        )
        if any((dropped := results.final_check.validation.dropped).values()):
            text += f" {sentences.dropped_sentence(dropped).removesuffix('.')} from that check."
    return text


def methods_paragraph(study: ReportContext) -> str:
    """Describe the data, the audit, the design, the learners, the inference and the result."""
    results = study.results
    data = [
        _outcome(results),
        _rows(results),
        sentences.missing_sentence(results.data.table),
        rows_sentence(results),
    ]
    parts = [
        *data,
        _audit(results),
        _design(results),
        _learners(study),
        _features(results),
        _choices(results),
    ]
    return sentences.paragraph([*parts, _inference(results), _outcomes(study)])
