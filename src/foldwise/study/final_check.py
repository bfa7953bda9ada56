"""Score the final models once, on rows that took part in nothing."""

from dataclasses import replace

from foldwise.core.errors import FoldwiseError
from foldwise.core.progress import Progress
from foldwise.core.threads import serial_blas
from foldwise.metrics.inference import HeldOutFolds
from foldwise.tuning.refit import Models
from foldwise.tuning.results import FinalCheck, Results, leaderboard_row
from foldwise.validation.results import validate_rows


def with_final_check(results: Results, models: Models, progress: Progress) -> Results:
    """Add the final check, if rows were set aside for one. Every choice has been made by now."""
    test, policy, saved = results.data.test, results.policy, results.selected.learner
    if test is None:
        return results
    sample = HeldOutFolds((test.outcome,), None if test.audit.groups is None else (test.audit.groups,))
    rows, notes = {}, []
    progress.stage("Making the final check", len(results.leaderboard))
    for name in (row.learner for row in results.leaderboard):
        try:
            with serial_blas:
                prediction = models[name].apply(test.table)
        except (FoldwiseError, ValueError) as error:
            if name == saved:
                raise
            notes.append(f"The final check leaves out {name}: {error}")
        else:
            intervals = policy.reported if name == saved else ("auc", "accuracy")
            rows[name] = leaderboard_row(name, [prediction], sample, policy, intervals)
        progress.advance()
    covariates = test.covariates.take(test.rows)
    found = validate_rows(
        models[saved], test.table, test.outcome, test.outcome.weights, test.audit.groups, covariates
    )
    found = replace(found, source=test.source, dropped=test.dropped)
    check = FinalCheck(len(test.table), tuple(rows.values()), rows[saved], found)
    return replace(results, final_check=check, notes=(*results.notes, *notes))
