"""A study's conclusion in plain words."""

import numpy as np

from foldwise.errors import counted
from foldwise.metrics.scoring import Metric
from foldwise.metrics.wording import joined, number, p_clause, span
from foldwise.resampling.results import Results
from foldwise.resampling.standing import Standing

CALIBRATIONS = {"platt": "Platt scaling", "isotonic": "isotonic regression"}


def scored(row: Standing, metric: Metric) -> str:
    """Write a row's score, as in `AUC 0.910 (95% interval 0.861 to 0.955)`."""
    if metric.name in row.undefined:
        return f"no {metric.title}, because {row.undefined[metric.name]}"
    score = row.metrics[metric.name]
    return f"{metric.title} {number(score, score)} (95% interval {span(*row.intervals[metric.name], score)})"


def _passed_over(results: Results) -> str | None:
    """Name a learner that shows signal, if the options kept the procedure from picking the best."""
    rules, ranking = results.rules, results.rules.signal_metric
    outside = not all(trial.entrant.learner.selectable for trial in results.trials.values())
    if rules.select == "best" and results.metric is rules.find(None) and not outside:
        return None
    for pair in results.paired(ranking.name):
        ahead = pair.difference > 0
        winner, loser = (pair.first, pair.second) if ahead else (pair.second, pair.first)
        if pair.distinct and loser == "baseline":
            return winner
    return None


def _ranking(results: Results) -> str:
    best, metric = results.leaderboard[0], results.metric
    if np.isnan(best.score):
        return f"The learners cannot be ranked: they have {scored(best, metric)}."
    text = f"The best learner is {best.learner}, with {scored(best, metric)}."
    if not results.tied:
        return f"{text} It is clearly ahead of the others." if results.differences else text
    return (
        f"{text} It cannot be told from {joined(results.tied)}. The simplest of these is {results.simplest}."
    )


def _no_signal(results: Results) -> str:
    default = results.rules.find(None)
    baseline = results.standing("baseline").metrics[default.name]
    return (
        f"There is no evidence of signal for '{results.data.target.name}' in these columns. The whole "
        f"procedure gets {scored(results.selected, default)}, which is not clearly better than the "
        f"{number(baseline, baseline)} of a baseline that ignores them. Do not rely on the saved model "
        f"({results.selected.learner}), or on the order of the leaderboard."
    )


def _saved(results: Results) -> str:
    name, select = results.selected.learner, results.rules.select
    if results.blend:
        parts = [f"{learner} ({weight:.0%})" for learner, weight in results.blend.final.weights.items()]
        what = f"a blend of {joined(parts)}"
    elif select == "simplest":
        what = f"{name}, the simplest within one standard error of the best"
    elif select == "best" and name != results.leaderboard[0].learner:
        what = f"{name}, the best of foldwise's own learners, which alone can be saved"
    else:
        what = name
    choices = "tuning and the choice of learner" if select in ("best", "simplest") else "tuning"
    return (
        f"The saved model is {what}. On new rows, expect {scored(results.selected, results.metric)}: "
        f"the score of the whole procedure, with {choices} included."
    )


def _against_baseline(results: Results) -> str:
    gain, baseline = results.gain, results.standing("baseline")
    signal = f"It shows signal, with {scored(results.selected, results.rules.signal_metric)}"
    if np.isnan(gain.difference):
        return f"{signal}."
    against = f"the baseline's {number(baseline.score, baseline.score)} ({p_clause(gain.p_value)})"
    if results.beats_baseline:
        return f"That beats {against}."
    return f"{signal}, but its {results.metric.title} does not clearly beat {against}."


def _accuracy(results: Results) -> str:
    row, rules = results.selected, results.rules
    accuracy = scored(row, rules.find("accuracy"))
    rate = f"the no-information rate of {number(row.no_information_rate)} ({p_clause(row.accuracy_p_value)})"
    if row.accuracy_p_value < 0.05:
        return f"Its {accuracy} is above {rate}."
    text = f"It ranks rows better than chance, yet its {accuracy} does not beat {rate}."
    if rules.youden or rules.decision.costs is not None or rules.decision.threshold != 0.5:
        return f"{text} Its labels are not chosen for accuracy."
    return f"{text} Use its probabilities, or give the cost of each kind of mistake."


def _decisions(results: Results) -> str:
    name, target, rules = results.selected.learner, results.data.target, results.rules
    decision, sentences = results.decision(name), []
    if name in results.trials and (method := CALIBRATIONS.get(results.trials[name].final.calibration.method)):
        sentences.append(f"Its probabilities are calibrated by {method}.")
    if target.positive is not None:
        stated = results.problem.options.threshold is not None
        source = ", as the costs imply" if decision.costs is not None and not stated else ""
        sentences.append(
            f"It predicts '{target.classes[target.positive]}', the positive class, at a probability of "
            f"{decision.threshold:.3g} or more{', by the Youden index' if rules.youden else source}."
        )
    elif decision.costs is not None:
        sentences.append("It predicts the class with the least expected cost.")
    if decision.costs is not None and rules.metric_name != "cost":
        baseline = number(results.standing("baseline").metrics["cost"])
        sentences.append(
            f"A row has {scored(results.selected, rules.find('cost'))}; the baseline's is {baseline}."
        )
    return " ".join(sentences)


def _final_check(results: Results) -> str:
    if results.final_check is None:
        return ""
    check, expected, metric = results.final_check.selected, results.selected, results.metric
    rows = counted(results.final_check.rows, "row")
    text = f"In the final check, on {rows} that took part in nothing else, it has {scored(check, metric)}."
    if check.high < expected.low or check.low > expected.high:
        side = "better" if metric.sign * (check.score - expected.score) > 0 else "worse"
        return f"{text} That is clearly {side} than expected: those rows may differ in kind from the others."
    return text


def _outliers(results: Results) -> str:
    if results.without_outliers is None:
        return ""
    rows = [f"{row:,}" for row in results.data.outliers]
    where, those = (f"rows {joined(rows)}", "those rows") if len(rows) > 1 else (f"row {rows[0]}", "that row")
    return (
        f"'{results.data.target.name}' is far outside its other values in {where}. Without {those}, the "
        f"whole procedure gets {scored(results.without_outliers, results.metric)}."
    )


def verdict(results: Results) -> list[str]:
    """Return the verdict, one short paragraph an item. The first is the headline."""
    if len(results.trials) == 1:
        paragraphs = [f"Only the baseline ran, and it has {scored(results.selected, results.metric)}."]
    elif results.signal:
        paragraphs = [_ranking(results), f"{_saved(results)} {_against_baseline(results)}"]
        paragraphs += [_accuracy(results), _decisions(results)] if results.rules.n_classes else []
    elif other := _passed_over(results):
        chance = f"There is no evidence that it does better than chance, although {other} does."
        paragraphs = [_ranking(results), f"{_saved(results)} {chance}"]
    else:
        paragraphs = [_no_signal(results)]
    paragraphs += [
        results.data.audit.scope,
        _outliers(results),
        _final_check(results),
        *results.data.audit.summary,
    ]
    return [text for text in paragraphs if text]
