"""Score the final models once, on rows that took part in nothing."""

from dataclasses import replace

from foldwise.errors import FoldwiseError
from foldwise.metrics.inference import Sample
from foldwise.progress import Progress
from foldwise.resampling.failures import find_failures
from foldwise.resampling.refit import Models
from foldwise.resampling.results import FinalCheck, Results
from foldwise.resampling.standing import stand
from foldwise.threads import serial_blas


def with_final_check(results: Results, models: Models, progress: Progress) -> Results:
    """Add the final check, if rows were set aside for one. Every choice has been made by now."""
    test, rules, saved = results.data.test, results.rules, results.selected.learner
    if test is None:
        return results
    sample = Sample((test.outcome.y,), None if test.audit.groups is None else (test.audit.groups,))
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
            intervals = rules.reported if name == saved else ("auc", "accuracy")
            rows[name] = stand(name, [prediction], sample, rules, intervals)
        progress.advance()
    check = FinalCheck(
        len(test.table), tuple(rows.values()), rows[saved], find_failures(results, test, rows[saved])
    )
    return replace(results, final_check=check, notes=(*results.notes, *notes))
