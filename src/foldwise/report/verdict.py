"""A study's conclusion in plain words."""

from collections import Counter

import numpy as np

from foldwise.core.formatting import counted, joined, number, p_clause, quoted, significant
from foldwise.metrics.inference import Estimate
from foldwise.metrics.scoring import Metric
from foldwise.report import sentences
from foldwise.tuning.results import LeaderboardRow, Results

CALIBRATIONS = {
    "platt": "Platt scaling",
    "isotonic": "isotonic regression",
    "cox": "a Cox regression on its log hazard",
}
_NAMED_PICKS = 3


def scored(row: LeaderboardRow, metric: Metric) -> str:
    """Write a row's score, as in `AUC 0.910 (95% interval 0.861 to 0.955)`."""
    if metric.name in row.undefined:
        return f"no {metric.title}, because {row.undefined[metric.name]}"
    return sentences.with_interval(
        metric.title, Estimate(row.metrics[metric.name], *row.intervals[metric.name])
    )


def _passed_over(results: Results) -> str | None:
    """Name a learner that shows signal, if the options kept the procedure from picking the best."""
    policy, ranking = results.policy, results.policy.signal_metric
    top = results.tunings.get(results.leaderboard[0].learner)
    if policy.select == "best" and results.metric is policy.find(None) and top and top.spec.selectable:
        return None
    for pair in results.paired(ranking.name):
        ahead = pair.difference > 0
        winner, loser = (pair.first, pair.second) if ahead else (pair.second, pair.first)
        if pair.distinct and loser == results.baseline.learner:
            return winner
    return None


def _ranking(results: Results) -> str:
    best, metric = results.leaderboard[0], results.metric
    if np.isnan(best.score):
        return f"The learners cannot be ranked: they have {scored(best, metric)}."
    text, others = f"The best learner is {best.learner}.", results.contenders[1:]
    if not others:
        return f"{text} It is clearly ahead of the others." if results.differences else text
    behind = len(results.rivals.keys() - results.contenders)
    text += f" It cannot be told from {joined(others)}"
    text += f"; {counted(behind, 'other is', 'others are')} ruled out." if behind else "."
    if results.policy.select == "simplest" or results.simplest == best.learner:
        return text
    return f"{text} The simplest that is also close to the top is {results.simplest}."


def _no_signal(results: Results) -> str:
    default = results.policy.find(None)
    baseline = results.baseline.metrics[default.name]
    return (
        f"There is no evidence of signal for '{results.data.target.name}' in these columns. The whole "
        f"procedure gets {scored(results.selected, default)}, which is not clearly better than the "
        f"{number(baseline, baseline)} of a baseline that ignores them. Do not rely on the saved model "
        f"({results.selected.learner}), or on the order of the leaderboard."
    )


def _picks(results: Results) -> str:
    """Say what the procedure's score includes, and which learners its folds chose."""
    if results.policy.select not in ("best", "simplest"):
        return "which includes the tuning"
    picks, folds = Counter(results.picks).most_common(), len(results.picks)
    if len(picks) == 1:
        return f"which tuned the learners and chose {picks[0][0]}" + " in every fold" * (folds > 1)
    named = [f"{name} in {count}" for name, count in picks[:_NAMED_PICKS]]
    if rest := sum(count for _, count in picks[_NAMED_PICKS:]):
        named.append(f"{picks[-1][0] if len(picks) == _NAMED_PICKS + 1 else 'others'} in {rest}")
    return f"which tuned the learners and chose {joined(named)} of its {folds} folds"


def _saved(results: Results) -> str:
    name = what = results.selected.learner
    like = " like those studied" * results.failed_check
    if results.blend:
        parts = [f"{learner} ({weight:.0%})" for learner, weight in results.blend.final.weights.items()]
        what = f"a blend of {joined(parts)}"
    elif results.policy.select == "simplest":
        what = f"{name}, the simplest within one standard error of the best"
    return (
        f"The {'selected' if results.outside else 'saved'} model is {what}. On new rows{like}, expect "
        f"{scored(results.selected, results.metric)}. That is the score of the whole procedure, "
        f"{_picks(results)}."
    )


def _withheld(results: Results) -> str:
    """Say what it costs to pass over a top row that holds training rows."""
    top, metric = results.leaderboard[0], results.metric
    tuned, saved = results.tunings.get(top.learner), results.row(results.selected.learner)
    if tuned is None or tuned.spec.selectable or np.isnan(top.score):
        return ""
    lead = abs(top.score - saved.score)
    return (
        f"{top.learner} leads {saved.learner} by {significant(lead, 2)} in {metric.title}, but its model "
        f"holds training rows. To have it all the same, use --select {top.learner}."
    )


def no_model_file(results: Results) -> str:
    """Say why the selected model cannot be saved, if it cannot."""
    if not results.outside:
        return ""
    return (
        f"There is no model file, because {quoted(results.outside)} is an outside estimator, which could "
        "only be stored as code. In Python, study.model predicts. To get a file, select a built-in learner."
    )


def _against_baseline(results: Results) -> str:
    gain = results.gain
    signal = f"The procedure shows signal, with {scored(results.selected, results.policy.signal_metric)}"
    if np.isnan(gain.difference):
        return f"{signal}."
    against = f"a baseline that ignores every column ({p_clause(gain.p_value)})"
    if results.beats_baseline:
        return f"It beats {against}."
    return f"{signal}, but its {results.metric.title} does not clearly beat {against}."


def _accuracy(results: Results) -> str:
    row, policy = results.selected, results.policy
    accuracy = scored(row, policy.find("accuracy"))
    rate = f"the no-information rate of {number(row.no_information_rate)} ({p_clause(row.accuracy_p_value)})"
    if row.accuracy_p_value < 0.05:
        return f"The procedure's {accuracy} is above {rate}."
    text = f"The procedure ranks rows better than chance, yet its {accuracy} does not beat {rate}."
    if results.failed_check:
        return text
    return f"{text} Use its probabilities, or give the cost of each kind of mistake."


def decision_rule(results: Results) -> str:
    """Say how the saved model's probabilities become labels, and what mistakes cost."""
    decision, rule = results.decision(results.selected.learner), results.policy.rule
    implied = decision.costs is not None and results.problem.options.threshold is None
    source = f", which was chosen for {rule.aim}" if rule else ", as the costs imply" * implied
    parts = (
        sentences.costs_sentence(decision, results.task),
        sentences.rule_sentence(decision, results.task, source),
    )
    return sentences.paragraph(parts)


def _decisions(results: Results) -> str:
    """Say what the procedure does in practice, and under which costs and threshold."""
    policy, parts = results.policy, [sentences.practice_sentence(results.assessment), decision_rule(results)]
    if policy.decision.costs is not None and policy.metric_name != "cost":
        cost = scored(results.selected, policy.find("cost"))
        baseline = number(results.baseline.metrics["cost"])
        parts.append(f"Under the procedure a row has {cost}; the baseline's is {baseline}.")
    return sentences.paragraph(parts)


def _calibrated(results: Results) -> str:
    name = results.selected.learner
    method = name in results.tunings and CALIBRATIONS.get(results.tunings[name].final.calibration.method)
    return f"The probabilities of {name} are calibrated by {method}." if method else ""


def final_check_sentence(results: Results) -> str:
    """Say how the final check went, if there was one."""
    if (check := results.final_check) is None:
        return ""
    expected, metric, name = results.selected, results.metric, results.selected.learner
    rows = counted(check.rows, "row")
    found = f"on {rows} that took part in nothing else, {name} has {scored(check.selected, metric)}."
    if check.failures:
        return " ".join([f"The model failed its final check: {found}", *check.failures])
    better = check.selected.low > expected.high if metric.sign > 0 else check.selected.high < expected.low
    return (
        f"In the final check, {found}"
        + " That is clearly better than expected: those rows may differ in kind." * bool(better)
    )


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
    if len(results.tunings) == 1:
        paragraphs = [f"Only the baseline ran, and it has {scored(results.selected, results.metric)}."]
    elif results.signal:
        paragraphs = [
            f"{_saved(results)} {_against_baseline(results)}",
            _decisions(results),
            sentences.paragraph([_ranking(results), _withheld(results)]),
        ]
        if "accuracy" in results.task.metrics:
            tested = _accuracy(results) if results.policy.takes_likeliest else ""
            paragraphs.append(sentences.paragraph([tested, _calibrated(results)]))
    elif other := _passed_over(results):
        chance = f"There is no evidence that it does better than chance, although {other} does."
        paragraphs = [f"{_saved(results)} {chance}", _ranking(results), _withheld(results)]
    else:
        paragraphs = [_no_signal(results)]
    paragraphs.insert(0 if results.failed_check else len(paragraphs), final_check_sentence(results))
    paragraphs += [
        *sentences.against_sentences(results.assessment),
        sentences.added_sentence(results.added_value),
        sentences.subgroup_sentence(results.assessment),
        no_model_file(results),
        results.data.audit.scope,
        _outliers(results),
        *results.data.audit.summary,
    ]
    return [text for text in paragraphs if text]
