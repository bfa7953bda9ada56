"""What each learner tried, and what it chose."""

from collections.abc import Iterator

from foldwise import plots
from foldwise.plots.tuning_curves import setting_text, varied_settings
from foldwise.report.blocks import Block, Chart, Folded, Grid, Pairs, Section, clipped, guarded
from foldwise.report.context import ReportContext
from foldwise.tuning.selection import TuningResult

_READINGS = {
    "knn": "A small k fits its own rows (dotted) far better than new ones: that gap is overfitting.",
    "cart": (
        "The tree shrinks to the right. A point on the good side of the dashed line is about as good as the "
        "best."
    ),
    "bayes": "Smoothing keeps a rare value from ruling a class out. Too much of it blurs the classes.",
    **dict.fromkeys(
        ("boost", "xgboost"), "Each round adds a tree. Past the best point, more of them fit noise."
    ),
    "c50_boost": "Each round adds a tree that attends to the last one's mistakes.",
}
_READING = "The less the score moves, the less the choice matters."


def _chosen(tuned: TuningResult) -> str:
    candidate = tuned.spec.candidates[tuned.final.candidate]
    return (
        clipped(", ".join(f"{name} {setting_text(value)}" for name, value in candidate.items()))
        or "its defaults"
    )


def _charts(study: ReportContext, varied: dict[str, TuningResult]) -> Iterator[Block]:
    charts = []
    for name in varied:
        figure = plots.tuning(study, name, training=study.affords(name))
        charts.append(Chart(study.title(name), _READINGS.get(name, _READING), figure))
    if study.affords("forest") and study.has_bags("forest"):
        reading = (
            "Each row is scored by the trees that left it out. Once the line is flat, more trees add nothing."
        )
        if study.results.design.groups is not None or study.results.design.in_time:
            reading += " Bags ignore groups and time, so its level is too good."
        charts.append(Chart("Random forest, tree by tree", reading, plots.out_of_bag(study)))
    if charts:
        yield Folded("Tuning curves", [Pairs(charts)])


def section(study: ReportContext) -> Section:
    """Show the settings and their curves."""
    tunings = study.results.rivals
    columns = {
        "Learner": list(tunings),
        "Chosen settings": [_chosen(tuned) for tuned in tunings.values()],
        "Chosen by": [
            study.results.policy.find(tuned.criterion).title if len(tuned.spec.candidates) > 1 else ""
            for tuned in tunings.values()
        ],
        "Tried": [str(len(tuned.spec.candidates)) for tuned in tunings.values()],
    }
    varied = {name: tuned for name, tuned in tunings.items() if varied_settings(tuned.spec.candidates)}
    lead = (
        "These are the choices for the final models. The best point of a curve was picked for being the "
        "best, so it is a little optimistic; the leaderboard is not. A ring marks the choice, and an "
        "upright line is one standard error."
    )
    settings = Folded("Chosen settings", [Grid.of("", "", columns, slice(3, None))])
    blocks = [settings, *guarded("the tuning curves", _charts(study, varied))] if tunings else []
    return Section("Tuning", "How the learners were tuned", lead, blocks)
