"""Act on what the checks find, as far as the user allows, and say what was done."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from foldwise.checks.case import Blank, Case, Inapplicable, Link, NotFound, Order, Results
from foldwise.checks.findings import FOLLOW_UP, SUBJECTS, Finding
from foldwise.checks.profile import Profile
from foldwise.checks.sets import codes_of, merged
from foldwise.checks.stated import StatedRoles


def _keep(name: str) -> str:
    return f"--keep {shlex.quote(name)}"


def _leaves_folds(before: np.ndarray | None, after: np.ndarray) -> bool:
    """Whether joining sets has left enough groups. Crossed columns, as users and items, chain into one."""
    if before is None:
        return True
    was, now = np.bincount(codes_of(before)), np.bincount(codes_of(after))
    return len(now) >= min(len(was), 10) and int(now.max()) <= max(1.5 * int(was.max()), len(after) / 3)


@dataclass
class Ledger:
    """The state of an audit as it runs.

    Attributes
    ----------
    case : Case
        Every row, with the features and the groups so far.
    roles : dict
        The role of each column that is no longer a feature.
    copies : dict
        The sets of each finding of copied rows, by its place in `findings`.
    people : ndarray or None
        The sets of the first subjects that were found, whether or not they group the folds.
    ordered_by : str or None
        The column that gives `times`.
    waived : set of str
        The columns that a check would have removed, but that the user keeps.
    """

    case: Case
    stated_roles: StatedRoles
    roles: dict[str, str] = field(default_factory=dict)
    times: np.ndarray | None = None
    findings: list[Finding] = field(default_factory=list)
    copies: dict[int, np.ndarray] = field(default_factory=dict)
    people: np.ndarray | None = None
    ordered_by: str | None = None
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)
    waived: set[str] = field(default_factory=set)
    passed: list[str] = field(default_factory=list)
    inapplicable: dict[str, str] = field(default_factory=dict)
    not_found: dict[str, str] = field(default_factory=dict)

    @property
    def knows_subjects(self) -> bool:
        """Whether subjects were stated or found, even if the folds do not respect them."""
        return bool(self.case.subjects) or any(finding.code == SUBJECTS for finding in self.findings)

    @property
    def ids(self) -> list[str]:
        """The columns that name subjects and are no features, even if the folds do not respect them."""
        found = [f.columns[0] for f in self.findings if f.code == SUBJECTS and len(f.columns) == 1]
        return [
            name
            for name in dict.fromkeys([*self.case.subjects, *found])
            if name not in self.stated_roles.keep
        ]

    def run[T](self, title: str | None, check: Callable[[T], Results], given: T) -> None:
        """Run one check, and act on its results. One with no title is not listed where it finds nothing."""
        try:
            results = list(check(given))
        except (Inapplicable, NotFound) as reason:
            (self.not_found if isinstance(reason, NotFound) else self.inapplicable)[str(title)] = str(reason)
            return
        before = len(self.findings)
        for result in results:
            if isinstance(result, Link):
                (self._link_subjects if result.finding.code == SUBJECTS else self._link_copies)(result)
            elif isinstance(result, Order):
                self._order(result)
            elif isinstance(result, Blank):
                self._blank(result)
            elif result.action == "excluded":
                self._exclude(result)
            else:
                self.findings.append(result)
        if title and len(self.findings) == before:
            self.passed.append(title)

    def retire(self, name: str, role: str) -> None:
        """Take a column from the features, unless the user keeps it. A dropped column stays `excluded`."""
        if name not in self.stated_roles.keep:
            live = self.case.live.copy()
            live[self.case.table.names.index(name)] = False
            self.case = replace(self.case, live=live)
            self.roles[name] = "excluded" if name in self.stated_roles.drop else role

    def bind(self, sets: np.ndarray) -> None:
        """Keep each set of rows in one fold."""
        self.case = replace(self.case, groups=merged(self.case.groups, sets))

    def _note(self, finding: Finding, sentence: str) -> None:
        self.findings.append(replace(finding.extended(sentence), action="noted"))

    def _waive(self, finding: Finding, sentence: str) -> None:
        """Note, once a column, that the user keeps what the audit would remove."""
        if (name := finding.columns[0]) not in self.waived:
            self.waived.add(name)
            self._note(finding, sentence)

    def _exclude(self, finding: Finding) -> None:
        [name] = finding.columns
        if finding.code == FOLLOW_UP and self.case.clock and self.case.clock.name == name:
            self.case = replace(self.case, clock=None)  # the file is sorted by it, but it dates nothing
        if name in self.stated_roles.keep:
            self._waive(finding, "It is a feature all the same, because keep names it.")
        else:
            self.retire(name, "excluded")
            self.findings.append(replace(finding.extended("It is not used as a feature."), undo=_keep(name)))

    def _obstacle(self, sets: np.ndarray) -> str | None:
        """Bind the sets if that can be done, and else say why not."""
        if self.stated_roles.ungrouped:
            return "The folds are not grouped, because group is none, so the score may flatter."
        if not _leaves_folds(self.case.groups, merged(self.case.groups, sets)):
            return "The folds cannot keep these together as well, so the score may flatter."
        self.bind(sets)
        return None

    def _link_subjects(self, link: Link) -> None:
        if self.people is None and set(link.finding.columns).isdisjoint(self.stated_roles.keep):
            self.people = link.sets
        if len(link.finding.columns) > 1:  # none of them is an id, so they stay features
            self._keep_together(link, "Each subject stays in one fold.")
            return
        [name] = link.finding.columns
        if name in self.stated_roles.group:
            return
        if name in self.stated_roles.keep:
            self._waive(link.finding, "It is a feature, and does not group the folds, because keep names it.")
            return
        finding = replace(link.finding.extended("It is not used as a feature."), undo=_keep(name))
        if obstacle := self._obstacle(link.sets):
            self.retire(name, "excluded")
            self.findings.append(replace(finding.extended(obstacle), action="excluded"))
        else:
            self.retire(name, "group")
            self.case = replace(self.case, subjects=(*self.case.subjects, name))
            undo = "--group none" if name in self.stated_roles.drop else finding.undo
            self.findings.append(replace(finding.extended("Each subject stays in one fold."), undo=undo))

    def _link_copies(self, link: Link) -> None:
        earlier = [sets for sets in (self.case.groups, *self.copies.values()) if sets is not None]
        inexact = link.finding.code == "near-duplicate-rows"
        if inexact and any(merged(sets, link.sets).max() == sets.max() for sets in earlier):
            return  # they are the rows of one subject, or copies that another check has found
        self.copies[len(self.findings)] = link.sets
        self._keep_together(link, "Each set stays in one fold.")

    def _keep_together(self, link: Link, sentence: str) -> None:
        if obstacle := self._obstacle(link.sets):
            self._note(link.finding, obstacle)
        else:
            self.findings.append(replace(link.finding.extended(sentence), undo="--group none"))

    def _blank(self, blank: Blank) -> None:
        [name], table = blank.finding.columns, self.case.table
        if name in self.stated_roles.keep:
            self._note(blank.finding, "It stays as it is, because keep names the column.")
            return
        j, self.bounds[name] = table.names.index(name), blank.bounds
        values = table.values[:, j]
        values[(values < blank.bounds[0]) | (values > blank.bounds[1])] = np.nan
        self.case = replace(self.case, profile=self.case.profile.updated(j, Profile.of(table.select([j]))))
        finding = blank.finding.extended("Such a value counts as missing, here and in new data.")
        self.findings.append(replace(finding, action="blanked", undo=_keep(name)))

    def _order(self, order: Order) -> None:
        if self.stated_roles.unordered:
            self._note(
                order.finding, "The folds ignore that, because time is none, so the score may flatter."
            )
            return
        self.times, self.ordered_by = order.times, order.finding.columns[0]
        self.retire(self.ordered_by, "time")
        finding = order.finding.extended("The folds train on the past and test on the future.")
        self.findings.append(replace(finding, undo="--time none"))
