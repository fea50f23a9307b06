"""One figure by group, such as the sum of `unemployed` by county, without adding up what must not be added.

Twelve months of unemployed do not make a year's. So unless a request groups by time, or asks for `all`, its totals are
of one release and one period: the newest that its filters allow.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any

from canovix_assets.querying.columns import (
    SMALL_TABLE_ROWS,
    ColumnRoles,
    cell_period,
    column_roles,
    county_plate,
    is_ratio,
)
from canovix_assets.querying.datasets import DatasetRows, open_rows
from canovix_assets.querying.engine import Session
from canovix_assets.querying.errors import BadParameter, TooHeavy
from canovix_assets.querying.filters import split_parameter
from canovix_assets.querying.grouping import FILLED, Group, Grouping, Measure, mean
from canovix_assets.querying.query import CITED, Query
from canovix_assets.querying.tables import NUMERIC
from canovix_assets.store.entries import StoredDataset

RELEASE = "_release"
ALL = "all"
MOST_GROUPS = 20_000


@dataclass(frozen=True)
class TotalsRequest:
    """What is asked for. Whatever is None is chosen to suit the dataset."""

    #: The search, filters, `release` and citation.
    query: Query
    #: `count`, `sum:column` or `avg:column`.
    measure: str | None = None
    by: str | None = None
    #: A second column to group by: each of its values gets a line or a bar of its own.
    split: str | None = None
    #: One value of the dataset's period column, or `all`.
    period: str | None = None


@dataclass(frozen=True)
class Total:
    key: Any
    split_key: Any
    rows: int
    #: The sum of the measured column, and how many of its cells are filled. For a count, both are `rows`.
    amount: Decimal | int | None
    filled: int

    def __add__(self, other: "Total") -> "Total":
        amounts = [amount for amount in (self.amount, other.amount) if amount is not None]
        amount = sum(amounts) if amounts else None
        return replace(self, rows=self.rows + other.rows, amount=amount, filled=self.filled + other.filled)


@dataclass(frozen=True)
class GroupTotals:
    #: The runs that were counted.
    rows: DatasetRows
    roles: ColumnRoles
    #: The request with every choice made. Its query picks exactly the rows that were counted.
    request: TotalsRequest
    by: str
    measure: str
    #: The releases and periods that the filters allow, oldest first. Empty where there is none to choose.
    releases: Sequence[str]
    periods: Sequence[str]
    groups: Sequence[Total]
    #: How many groups there are, which may be more than MOST_GROUPS.
    group_count: int

    @property
    def function(self) -> str:
        return self.measure.partition(":")[0]

    @property
    def column(self) -> str | None:
        return self.measure.partition(":")[2] or None

    @property
    def is_over_time(self) -> bool:
        return self.is_time(self.by)

    def is_time(self, name: str | None) -> bool:
        if name is None:
            return False
        return name in (RELEASE, self.roles.period) or self.rows.table.columns[name]["type"] == "date"

    @property
    def added_releases(self) -> int:
        """How many releases of a series each figure adds up, if that is more than one."""
        is_added = self.rows.stored.kind == "series" and RELEASE not in (self.by, self.request.split)
        return len(self.releases) if is_added and len(self.rows.runs) > 1 and len(self.releases) > 1 else 0

    @property
    def added_periods(self) -> int:
        return len(self.periods) if self.request.period == ALL and len(self.periods) > 1 else 0

    @property
    def overall(self) -> Total | None:
        """All the groups together, unless that would add up periods or indicators, or leave groups out."""
        kept_apart = {RELEASE, self.roles.period, self.roles.indicator} - {None}
        if kept_apart & {self.by, self.request.split} or not self.groups or self.group_count > len(self.groups):
            return None
        return sum(self.groups[1:], self.groups[0])

    def value(self, total: Total) -> Decimal | int | None:
        return mean(total.amount, total.filled) if self.function == "avg" else total.amount


def measures(rows: DatasetRows) -> list[str]:
    """What can be measured in these rows. A rate has an average but no sum."""
    found = ["count"]
    for column in rows.table.data_columns:
        if column["type"] in NUMERIC:
            if column.get("unit") not in ("%", "‰"):
                found.append(f"sum:{column['name']}")
            found.append(f"avg:{column['name']}")
    return found


def work_out(session: Session, stored: StoredDataset, request: TotalsRequest) -> GroupTotals:
    """Make the choices that the request leaves open, and add up its groups."""
    rows, releases, request = _choose_release(session, stored, request)
    roles = column_roles(session, rows)
    by = roles.preferred(rows.table.column(request.by or _default_by(rows, roles), "_by")["name"])
    split = request.split and roles.preferred(rows.table.column(request.split, "_for")["name"])
    if rows.releases_overlap and by != RELEASE:
        split = RELEASE
    measure = request.measure or _default_measure(rows, roles)
    if measure not in measures(rows):
        raise BadParameter("The parameter `{parameter}` must be one of {known}.", "_measure", known=measures(rows))
    split = None if split == by else split
    if measure != "count" and roles.indicator not in (None, by, split):
        split = _keep_indicators_apart(session, rows, request.query, str(roles.indicator), split)
    request = replace(request, by=by, split=split, measure=measure)
    periods, request = _choose_period(session, rows, roles, request)
    keys = [name for name in (by, request.split) if name]
    groups, count = _add_up(session, rows, request.query, keys, measure.partition(":")[2])
    if count > MOST_GROUPS and (request.split or by in (RELEASE, roles.period)):
        raise TooHeavy("That makes more than {most:,} groups. Narrow it with a filter.", most=MOST_GROUPS)
    return GroupTotals(rows, roles, request, by, measure, releases, periods, groups, count)


def _keep_indicators_apart(
    session: Session, rows: DatasetRows, query: Query, name: str, split: str | None
) -> str | None:
    """The column to split by, so that a count and a rate from different rows are never added up."""
    if cached_groups(session, rows, query, Grouping((name,)), 1)[1] <= 1:
        return split
    if split:
        raise BadParameter(
            "The rows of {name} measure different things, so they cannot be added up. Choose one with a filter.",
            "_for",
            name=name,
        )
    return name


def _choose_release(
    session: Session, stored: StoredDataset, request: TotalsRequest
) -> tuple[DatasetRows, list[str], TotalsRequest]:
    """The rows to count, the releases that could be chosen, and the request with the choice in its query."""
    asked, query = request.query.one("release"), request.query.without("release")
    every_release = query if query.one(CITED) else query.adding([("release", ALL)])
    if asked is not None:
        # An unknown release is an error, and an old citation is found only by its release.
        rows = open_rows(session.engine, stored, request.query)
        if rows.is_cited and len(rows.runs) == 1:
            return rows, [rows.runs[0].release], request
        if not rows.is_cited:
            query = query.without(CITED)
            every_release = query.adding([("release", ALL)])
    everything = open_rows(session.engine, stored, every_release)
    releases = allowed_values(session, everything, query, RELEASE) or [run.release for run in everything.runs]
    if RELEASE in (request.by, request.split):
        chosen = every_release
    elif asked in releases or (asked == ALL and not (everything.releases_overlap and request.split)):
        chosen = query.adding([("release", str(asked))])
    elif stored.kind in ("append", "single"):
        chosen = query
    else:
        chosen = query.adding([("release", releases[-1])])
    return open_rows(session.engine, stored, chosen), releases, replace(request, query=chosen)


def _choose_period(
    session: Session, rows: DatasetRows, roles: ColumnRoles, request: TotalsRequest
) -> tuple[list[str], TotalsRequest]:
    """The periods that could be chosen, and the request narrowed to the chosen one."""
    name = roles.period
    if name is None or name in (request.by, request.split):
        return [], replace(request, period=None)
    periods = allowed_values(session, rows, request.query, name)
    periods.sort(key=period_order)
    if RELEASE in (request.by, request.split) and _has_one_period_a_release(session, rows, name):
        return [], replace(request, period=None)
    if request.period == ALL or not periods:
        return periods, request
    period = request.period if request.period in periods else periods[-1]
    narrowed = request.query.without(name, f"{name}__eq").adding([(f"{name}__eq", period)])
    return periods, replace(request, query=narrowed, period=period)


def period_order(value: object) -> tuple[date, int, str]:
    """A sort key for the cells of a period column, oldest first."""
    period = cell_period(value)
    return (period.last, period.days, str(value)) if period else (date.min, 0, str(value))


def _has_one_period_a_release(session: Session, rows: DatasetRows, name: str) -> bool:
    groups, count = cached_groups(session, rows, Query(), Grouping((RELEASE, name)))
    return count == len({group[RELEASE] for group in groups})


def allowed_values(session: Session, rows: DatasetRows, query: Query, name: str) -> list[str]:
    """The values of one column that pass the query's filters on that column, in order."""
    own_filters = [pair for pair in query.filters if _filters_column(rows, pair[0], name)]
    if name == RELEASE and not own_filters:
        return [run.release for run in rows.runs]
    groups, _ = cached_groups(session, rows, replace(query, pairs=tuple(own_filters)), Grouping((name,)))
    return [str(group[name]) for group in groups if group[name] is not None]


def _filters_column(rows: DatasetRows, parameter: str, name: str) -> bool:
    return split_parameter(rows.table, parameter)[0] == name


def _default_by(rows: DatasetRows, roles: ColumnRoles) -> str:
    columns = rows.table.data_columns
    texts = [column["name"] for column in columns if column["type"] == "text"]
    candidates = [*roles.counties, *roles.categories, *texts]
    return next((name for name in candidates if name != roles.period), roles.period or columns[0]["name"])


def _default_measure(rows: DatasetRows, roles: ColumnRoles) -> str:
    """The main amount in a table of figures, and the number of rows in a register."""
    stored = rows.stored
    is_table_of_figures = stored.kind == "series" or stored.is_model or roles.period
    if not roles.amounts or not (is_table_of_figures or rows.table.size <= SMALL_TABLE_ROWS):
        return "count"
    # A query usually ends with the figure that it was written for.
    name = roles.amounts[-1 if stored.is_model else 0]
    return f"avg:{name}" if is_ratio(rows.table.columns[name]) else f"sum:{name}"


def _add_up(
    session: Session, rows: DatasetRows, query: Query, keys: Sequence[str], column: str
) -> tuple[list[Total], int]:
    """The largest groups, and how many there are. With no `column`, a group's amount is its number of rows."""
    grouping = Grouping(tuple(keys), (Measure("sum", column), Measure(FILLED, column)) if column else ())
    count_name = grouping.count_name
    amount_name, filled_name = grouping.names[-2:] if column else (count_name, count_name)
    groups, count = cached_groups(session, rows, query, replace(grouping, sort=(f"-{amount_name}",)))
    totals = []
    for group in groups:
        split_key = group[keys[1]] if len(keys) > 1 else None
        totals.append(Total(group[keys[0]], split_key, group[count_name], group[amount_name], group[filled_name]))
    return totals, count


def cached_groups(
    session: Session, rows: DatasetRows, query: Query, grouping: Grouping, limit: int = MOST_GROUPS
) -> tuple[list[Group], int]:
    selection = rows.select(session, query.without("sort", "select"))
    return session.engine.cached((selection.identity, grouping, limit), lambda: grouping.page(selection, 0, limit))


def by_county(totals: GroupTotals) -> dict[str | None, Total]:
    """The groups by plate code, with different spellings of a county added together. None holds all the others."""
    merged: dict[str | None, Total] = {}
    for total in totals.groups:
        plate = county_plate(total.key)
        merged[plate] = merged[plate] + total if plate in merged else total
    return merged
