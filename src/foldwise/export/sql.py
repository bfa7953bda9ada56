"""A whole model as one SELECT."""

from collections.abc import Sequence

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.prediction import IMPOSSIBLE
from foldwise.export import linear, outputs
from foldwise.export.bayes import bayes_scores
from foldwise.export.cells import read_cells
from foldwise.export.dialects import dialect_named, table_name
from foldwise.export.query import Query
from foldwise.export.rules import rule_scores
from foldwise.export.trees import symmetric_scores, tree_sums
from foldwise.features.dense import Encoded
from foldwise.features.project import Projected
from foldwise.features.screen import Screened
from foldwise.features.transformers import FittedTransformer
from foldwise.models.bayes.model import BayesModel
from foldwise.models.fitted import Fitted, Member, ModelLike, known_classes
from foldwise.models.linear.curves import Additive
from foldwise.models.linear.discriminant import Quadratic
from foldwise.models.linear.kernel import KernelMachine
from foldwise.models.linear.regression import Affine
from foldwise.models.predictor import Constant
from foldwise.models.rules.oner import OneRule
from foldwise.models.rules.ruleset import RuleSet
from foldwise.models.trees.bins import Bins
from foldwise.models.trees.boost.predictor import SymmetricTrees
from foldwise.models.trees.c50.predictor import Committee
from foldwise.models.trees.forest.forest import MIN_EVENTS, Forest
from foldwise.models.trees.forest.xgboost import Boosted
from foldwise.models.trees.predictor import TreePredictor


def _features(
    query: Query, cells: list[str], steps: Sequence[FittedTransformer]
) -> tuple[list[str], FittedTransformer | None]:
    """Apply the steps that give a table. Also return any last one, which is folded into the predictor."""
    match steps:
        case Screened(places=places), *rest:
            return _features(query, [cells[j] for j in places], rest)
        case Encoded() as encoded, Projected(axes=axes, offset=offset), *rest:
            return _features(query, linear.weighted_sums(query, cells, encoded, axes, -offset), rest)
    return cells, steps[-1] if steps else None


def _forest_scores(query: Query, sums: list[str], forest: Forest) -> list[str]:
    """Do as `Forest.from_sums`."""
    n_trees, number = len(forest.trees.roots), query.number
    if forest.hazard:
        observed, expected = (f"({own} / {n_trees} + {number(MIN_EVENTS)})" for own in sums)
        ratio = f"{observed} / {expected} + {number(0.5 / n_trees)}"
        return outputs.hazard_scores(query, f"ln({number(forest.hazard)} * ({ratio}))")
    return [
        query.let(f"ln({own} + {number(0.5 / len(sums))})" if len(sums) > 1 else f"{own} / {n_trees}")
        for own in sums
    ]


def _committee_scores(query: Query, cells: list[str], committee: Committee) -> list[str]:
    if trees := committee.summed_trees:
        sums = tree_sums(query, cells, trees, None)
    else:
        scores = [rule_scores(query, cells, own) for own in committee.members if isinstance(own, RuleSet)]
        sums = [query.total(map(query.exp, own)) for own in zip(*scores, strict=True)]
    return [
        query.let(f"ln({own} / {query.number(tilt)})")
        for own, tilt in zip(sums, committee.stakes.tilt, strict=True)
    ]


def _scores(query: Query, cells: list[str], fitted: Fitted) -> list[str]:
    """Return the predictor's scores. Those of classes may differ from its own by a constant."""
    cells, last = _features(query, cells, fitted.steps)
    match fitted.predictor, last:
        case Constant(value=value), _:
            return [query.let(query.number(own)) for own in value]
        case Affine() as affine, Encoded() as encoded:
            sums = linear.weighted_sums(query, cells, encoded, affine.weights, affine.intercept)
            return outputs.inverse(query, sums, affine.link)
        case Additive() as additive, None:
            return outputs.inverse(query, linear.additive_scores(query, cells, additive), additive.link)
        case Quadratic() as quadratic, Encoded() as encoded:
            return linear.quadratic_scores(query, linear.encoded_cells(query, cells, encoded), quadratic)
        case KernelMachine() as machine, Encoded() as encoded:
            return linear.kernel_scores(query, linear.encoded_cells(query, cells, encoded), machine)
        case BayesModel() as bayes, None:
            return bayes_scores(query, cells, bayes)
        case RuleSet() as rules, None:
            return rule_scores(query, cells, rules)
        case OneRule(rules=rules), None:
            return rule_scores(query, cells, rules)
        case TreePredictor(summed_trees=trees), None:
            sums = tree_sums(query, cells, trees, None)
            return [query.let(f"ln({own})") for own in sums] if len(sums) > 1 else sums
        case Committee() as committee, None:
            return _committee_scores(query, cells, committee)
        case Forest() as forest, Bins() as bins:
            return _forest_scores(query, tree_sums(query, cells, [forest.trees], bins), forest)
        case Boosted(start=start, summed_trees=trees), Bins() as bins:
            sums = tree_sums(query, cells, trees, bins)
            return [
                query.let(f"{query.number(first)} + {own}") for first, own in zip(start, sums, strict=True)
            ]
        case SymmetricTrees() as boosted, Bins() as bins:
            return outputs.inverse(query, symmetric_scores(query, cells, boosted, bins), boosted.link)
    reason = (
        "holds training rows, which the query would show"
        if fitted.predictor.holds_rows
        else "is not one of foldwise's own learners"
    )
    raise InputError(
        f"The model cannot be written as SQL, because '{fitted.learner}' {reason}. Choose another learner "
        "with --select, or use foldwise predict."
    )


def _member(query: Query, cells: list[str], member: Member) -> list[str]:
    fitted = member.fitted
    scores = outputs.inverse(query, _scores(query, cells, fitted), fitted.link)
    if fitted.non_negative:
        scores = [query.let(query.greatest(scores[0], "0"))]
    own = iter(scores)
    scores = [next(own) if seen else query.let(query.number(IMPOSSIBLE)) for seen in fitted.present]
    return outputs.calibrated(query, scores, member.calibration)


def to_sql(model: ModelLike, table: Sequence[str], dialect: str, ids: Sequence[str]) -> str:
    """Write the query that gives the `ids`, the prediction and the probabilities of a table's rows."""
    query, task = Query(dialect_named(dialect)), model.target.task
    source, cells = table_name(query.dialect, table), read_cells(query, model.schema)
    members, known = model.members, known_classes(model.members)
    values = [_member(query, cells, member) for member in members]
    blend = outputs.pooled(query, [member.weight for member in members], values, model.pooling, known)
    columns = {"prediction": outputs.decided(query, blend, model.decision, task)}
    columns |= dict(zip(task.output_names, blend, strict=True))
    if taken := [name for name in ids if name in columns]:
        raise InputError(f"id: the query gives {quoted(taken)} itself. Rename that column in a view.")
    return query.select({name: query.read(f"x.{query.dialect.name(name)}") for name in ids} | columns, source)
