"""Which column names the subjects: by its name, a clock, its rows' likeness or, in doubt, a quick fit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from foldwise.checks.case import FLATTERS, Case, Labelled, Link, NotFound, Panel, Results
from foldwise.checks.codes import (
    may_be_id,
    named_subjects,
    numbered_as_codes,
    numbering,
    repeating,
    spelled_as_codes,
)
from foldwise.checks.findings import SUBJECTS, Finding
from foldwise.checks.likeness import most_alike, sampled_pairs, sharing_outcomes
from foldwise.checks.names import names_category, names_key, names_treatment
from foldwise.checks.quasi_identifiers import find_quasi_identifier, find_runs_of_visits
from foldwise.checks.serial import roughness
from foldwise.checks.sets import count_runs, is_balanced, is_nested, sets_of, sizes_of
from foldwise.checks.strength import centred_targets

_MIN_CLUSTERS, _MIN_BALANCED = 8, 10
_MAX_CANDIDATES = 10
_MAX_MEASURES = 50
SMOOTH = 0.5  # a lower roughness is a measurement's
_MAX_FITS = 3


class Cluster(NamedTuple):
    """A column of codes, with the signs that they name clusters. Two are `sure`, unless it may be age."""

    column: int
    signs: list[str]
    sure: bool


def _own_measure(case: Case, j: int) -> str | None:
    """Name a measurement that never changes within a code, and that is no smooth function of the code."""
    profile = case.profile
    varied = case.live & case.of_kind("numeric") & (profile.distinct >= max(5, profile.distinct[j] / 4))
    columns = np.flatnonzero(
        varied & (profile.distinct <= profile.distinct[j]) & (profile.filled > 0.9 * len(case))
    )
    columns = columns[columns != j][:_MAX_MEASURES]
    if not len(columns):
        return None
    left, right = (
        case.table.values[np.ix_(rows, columns)] for rows in sampled_pairs(case.column(j), case.rng())[0]
    )
    for k in columns[(left == right).mean(axis=0) >= 0.98].tolist():
        if profile.kinds[j] != "numeric" or roughness(case.column(j), case.column(k)[:, None]) >= SMOOTH:
            return case.table.names[k]
    return None


def _is_ordered(case: Case, j: int) -> bool:
    """Whether numbers are the bands of some feature, as its deciles are."""
    others = np.flatnonzero(case.fine & (np.arange(len(case.live)) != j))[:_MAX_MEASURES]
    rows = slice(None, None, len(case) // 20_000 + 1)
    return (
        bool(case.profile.kinds[j] == "numeric")
        and roughness(case.column(j)[rows], case.table.values[rows, others]) < 0.2
    )


def find_clusters(case: Case) -> Iterator[Cluster]:
    """Yield the columns of codes that come in runs, carry a measurement, or have equal numbers of rows."""
    profile = case.profile
    enough = (profile.distinct >= _MIN_CLUSTERS) & (profile.distinct <= profile.filled / 2.5)
    small = (profile.commonest <= len(case) / 4) & (profile.filled >= 0.9 * len(case))
    columns = np.flatnonzero(repeating(case) & enough & small & ~case.of_kind("ordinal"))
    for j in columns[np.argsort(-profile.distinct[columns], kind="stable")][:_MAX_CANDIDATES].tolist():
        if not may_be_id(case, j) or names_treatment(case.table.names[j]) or not spelled_as_codes(case, j):
            continue
        values, numeric = case.column(j), profile.kinds[j] == "numeric"
        balanced = profile.distinct[j] >= _MIN_BALANCED and is_balanced(sizes_of(values))
        numbers = numbering(values) if numeric else "counted"
        if numbers == "round" or not (numbers == "counted" or balanced or numbered_as_codes(values)[0]):
            continue
        signs = ["their rows lie together"] * bool(count_runs(values) <= 1.1 * profile.distinct[j])
        if measure := _own_measure(case, j):
            signs.append(f"each has one '{measure}'")
        if balanced and not names_category(case.table.names[j]) and not _is_ordered(case, j):
            signs.append("they have about as many rows each")
        if signs:
            yield Cluster(j, signs, len(signs) > 1 and (numbers != "even" or measure is not None))


def _link(case: Case, j: int, reason: str, **evidence: Any) -> Link:
    name, values = case.table.names[j], case.column(j)
    rows = int((~np.isnan(values)).sum())
    sets = sets_of(values)
    subjects = int(sets.max() + 1 - (len(case) - rows))
    message = f"'{name}' identifies {subjects:,} subjects in {rows:,} rows: {reason}."
    if rows < len(case):
        message += " A row without one counts as a subject of its own."
    evidence |= {"subjects": subjects, "rows": rows}
    return Link(Finding(SUBJECTS, (name,), "grouped", message, evidence), sets)


def _panel_link(case: Case, panel: Panel) -> Link:
    clock = panel.clock.name
    return _link(case, panel.unit, f"each is followed along '{clock}'", clock=clock)


def _is_trait(case: Case, j: int) -> bool:
    """Whether a small number is one of several that tell the subjects apart, as age is, and not their id."""
    name, profile = case.table.names[j], case.profile
    if profile.kinds[j] != "numeric" or names_key(name) or profile.low[j] <= 1 or profile.high[j] >= 1000:
        return False
    found = find_quasi_identifier(case)
    return bool(found and name in found.finding.columns and found.sets.max() > 1.2 * profile.distinct[j])


def check_subjects(case: Case) -> Results:
    """Find the columns named as subjects or, if there are none, the one that the cells show to be one."""
    panel = case.panel if case.panel and case.panel.groups else None
    if named := named_subjects(case):
        yield from (_link(case, j, "its name says so") for j in named)
    elif panel and panel.sure and case.table.names[panel.unit] not in case.subjects:
        yield _panel_link(case, panel)
    elif (alike := most_alike(case)) and not _is_trait(case, alike[0]):
        reason = f"rows that share it are alike (intraclass correlation {alike[1]:.2f})"
        yield _link(case, alike[0], reason, likeness=alike[1])
    elif cluster := next((cluster for cluster in find_clusters(case) if cluster.sure), None):
        yield _link(case, cluster.column, ", and ".join(cluster.signs))


def check_other_ids(case: Case, subjects: list[str]) -> Results:
    """Find the labels and codes that map one to one onto the subjects, as a name does beside a number."""
    live = case.live.copy()
    for j in map(case.table.names.index, subjects):
        profile, subject = case.profile, case.table.names[j]
        rivals = (
            live
            & profile.whole
            & (np.abs(profile.distinct - profile.distinct[j]) <= 0.05 * profile.distinct[j])
        )
        for k in np.flatnonzero(rivals & (profile.distinct >= 3)).tolist():
            name, values = case.table.names[k], case.column(k)
            coded = (
                profile.kinds[k] != "numeric"
                or names_key(name)
                or profile.low[k] >= 1e7
                or numbering(values) == "counted"
            )
            both = ~np.isnan(values + case.column(j))
            if k != j and coded and both.any() and is_nested(case.column(j)[both], values[both]):
                live[k] = False
                message = f"'{name}' is an identifier: it has one value for each value of '{subject}'."
                yield Finding(
                    "identifier", (name,), "excluded", message, {"distinct": int(profile.distinct[k])}
                )


def check_subject_outcomes(data: Labelled) -> Results:
    """Find a column with many values whose rows share their outcome, though their features differ."""
    if found := sharing_outcomes(data):
        j, likeness = found
        reason = f"rows that share it share their outcome (intraclass correlation {likeness:.2f})"
        yield _link(data.whole, j, reason, likeness=likeness)


def _doubtful(data: Labelled) -> Iterator[Link]:
    """Yield what may be subjects. Numbers are not, if the outcome follows their order."""
    case, panel = data.whole, data.whole.panel
    links = {panel.unit: _panel_link(case, panel)} if panel and panel.groups and not panel.sure else {}
    for cluster in find_clusters(case):
        links.setdefault(cluster.column, _link(case, cluster.column, ", and ".join(cluster.signs)))
    targets = centred_targets(data.outcome)
    for j, link in list(links.items())[:_MAX_FITS]:
        if case.profile.kinds[j] != "numeric" or roughness(data.case.column(j), targets) >= SMOOTH:
            yield replace(link, sure=False)
    yield from filter(None, (find(case) for find in (find_quasi_identifier, find_runs_of_visits)))


def check_doubtful_subjects(data: Labelled) -> Results:
    """Where no subject column is certain, group by a likely one if a quick fit shows that it matters."""
    for link in _doubtful(data):
        if link.sure:
            yield link
            return
        ids = link.finding.columns if len(link.finding.columns) == 1 else ()
        if (ratio := data.flattery(ids, sets=link.sets)) >= FLATTERS:
            sentence = f"A quick fit's squared error is {ratio:.2f} times as large for new ones."
            yield Link(link.finding.extended(sentence, error_ratio=ratio), link.sets)
            return
    raise NotFound(
        "no subject column found. If several rows come from one subject, name its column with --group"
    )
