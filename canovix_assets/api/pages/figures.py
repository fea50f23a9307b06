"""Totals as a visitor sees them: labelled and in order, with their title and caveats, as a chart and as a file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cached_property
from html import escape
from itertools import groupby
from typing import Any

import pyarrow as pa

from canovix_assets.api.charts import MOST_SERIES, Chart, ChartKind, ChartSeries, Number
from canovix_assets.api.pages.credits import caveat_notes, credit, release_span
from canovix_assets.api.pages.links import LANGUAGE, Link
from canovix_assets.api.pages.rendering import UNNAMED_COLUMN, plain
from canovix_assets.api.pages.timeline import age_order, time_order, timeline
from canovix_assets.api.pages.views import Facet, View, equality
from canovix_assets.normalize.names import fold
from canovix_assets.querying.caveats import bearing_on
from canovix_assets.querying.columns import SMALL_TABLE_ROWS, county_names, is_ratio
from canovix_assets.querying.filters import read_filters
from canovix_assets.querying.grouping import Grouping
from canovix_assets.querying.query import CITED
from canovix_assets.querying.totals import RELEASE, GroupTotals, Total, by_county, cached_groups, measures

_MOST_BARS = 45
_MOST_TABLE_ROWS = 200


@dataclass(frozen=True)
class TableRow:
    label: str
    #: The rows behind it, or None for a period that has none.
    link: Link | None
    values: Sequence[Number]


@dataclass(frozen=True)
class Figure:
    """Totals as one visitor sees them: with labels, in order, and with the gaps between periods."""

    view: View
    totals: GroupTotals
    asked_kind: ChartKind | None

    @property
    def kind(self) -> ChartKind:
        """The kind that was asked for, if it suits the groups."""
        totals = self.totals
        if self.asked_kind == "map" and totals.by in totals.roles.counties and not totals.request.split:
            return "map"
        return "line" if totals.is_over_time and self.asked_kind != "bars" else "bars"

    @property
    def link(self) -> Link:
        """The page's address with every choice spelt out, so that it means the same after the next load."""
        request = self.totals.request
        return self.view.here.without("_theme", "_narrow", CITED).having(
            release=request.query.one("release"),
            _measure=request.measure,
            _by=request.by,
            _for=request.split,
            _period=request.period,
            _chart=self.kind,
            **{CITED: request.query.one(CITED)},
        )

    def download(self, path: str) -> Link:
        return self.link.at(path).adding(LANGUAGE, self.view.words.language)

    @property
    def embed_code(self) -> str:
        address = self.download(f"{self.view.site}/datasets/{self.view.stored.id}/embed")
        frame = f'src="{escape(str(address))}" title="{escape(self.chart.title)}"'
        return f'<iframe {frame} width="100%" height="560" style="border: 0"></iframe>'

    # The choices that the page offers

    @property
    def time_column(self) -> str | None:
        if self.totals.is_over_time:
            return self.totals.by
        if len(self.view.stored.published) > 1 and self.view.stored.kind != "append":
            return RELEASE
        dates = [column["name"] for column in self.view.rows.table.data_columns if column["type"] == "date"]
        return self.totals.roles.period or next(iter(dates), None)

    @property
    def kinds(self) -> dict[ChartKind, Link]:
        """The kinds of chart that these rows allow, each with the view that suits it."""
        totals, here = self.totals, self.view.here.without(CITED, "_for").having(_measure=self.totals.measure)
        if totals.is_over_time:
            group = totals.request.split
            here = here.without("release", "_period")
        else:
            group = totals.by
        links: dict[ChartKind, Link] = {"bars": here.having(_by=group, _chart="bars")}
        if time := self.time_column:
            timeless = here.without("release") if time == RELEASE else here
            links["line"] = timeless.without("_period").having(
                _by=time, _for=None if group == time else group, _chart="line"
            )
        if counties := totals.roles.counties:
            county = group if group and group in counties else counties[0]
            links["map"] = here.without(equality(county)).having(_by=county, _chart="map")
        return links

    @property
    def group_choices(self) -> list[tuple[str, str]]:
        """The columns to group by, each with its label."""
        view = self.view
        names = [name for name in view.own_columns if name != RELEASE and name not in view.roles.canonical]
        if len(view.stored.published) > 1 or RELEASE in (self.totals.by, self.totals.request.split):
            names.append(RELEASE)
        # A county's name and its plate code have one label, and are one choice.
        names += [name for name in (*view.roles.counties[:1], self.totals.request.split, self.totals.by) if name]
        return [(name, label) for label, name in {view.group_labels[name]: name for name in names}.items()]

    @property
    def measure_choices(self) -> list[tuple[str, str]]:
        return [(measure, self._measure_label(measure)) for measure in measures(self.view.rows)]

    def _measure_label(self, measure: str) -> str:
        function, _, name = measure.partition(":")
        say = self.view.words.say
        if function == "count":
            return say("Number of rows")
        label = self.view.labels[name]
        return say("{label} (sum)", label=label) if function == "sum" else say("{label} (average)", label=label)

    @property
    def picker(self) -> Facet | None:
        """The values of the column that the lines or bars stand for, from which a few can be ticked."""
        name = self.totals.request.split or self.totals.by
        if self.totals.is_time(name) or self.view.rows.table.columns[name]["type"] != "text" or self.kind == "map":
            return None
        facet = self.view.facet(name, self.totals.request.query)
        choices = [choice for choice in facet.choices if choice.label is not None]
        if facet.value_count > len(facet.choices) or len(choices) < 3:
            return None
        return Facet(facet.label, sorted(choices, key=lambda choice: fold(choice.label or "")), facet.value_count)

    @property
    def api_pairs(self) -> tuple[tuple[str, str], ...]:
        """The parameters with which the API's `aggregate` gives the same figures."""
        totals = self.totals
        keys = ",".join(filter(None, (totals.by, totals.request.split)))
        measure = [(totals.function, totals.column)] if totals.column else []
        return (*totals.request.query.pairs, ("group_by", keys), *measure)

    # The figures

    def rounded(self, total: Total | None) -> Decimal | int | None:
        """A group's value. An average keeps its column's decimals, and at least two unless it is of one cell."""
        value = self.totals.value(total) if total else None
        if not isinstance(value, Decimal) or self.totals.function != "avg":
            return value
        scale = self.view.rows.table.columns[str(self.totals.column)].get("scale") or 0
        decimals = max(scale, 2) if self._combines_cells else scale
        return value.quantize(Decimal(1).scaleb(-decimals), context=Context(80, ROUND_HALF_UP))

    @cached_property
    def _combines_cells(self) -> bool:
        return any(total.filled > 1 for total in self.totals.groups)

    @cached_property
    def _split_keys(self) -> list[Any]:
        """The values of the split column that are drawn: the newest periods, or the largest groups."""
        totals = self.totals
        sizes: dict[Any, float] = defaultdict(float)
        for total in totals.groups:
            sizes[total.split_key] += abs(float(totals.value(total) or 0))
        if totals.is_time(totals.request.split):
            return sorted(sizes, key=time_order)[-MOST_SERIES:]
        return sorted(sizes, key=lambda key: -sizes[key])[:MOST_SERIES] or [None]

    @cached_property
    def series_names(self) -> list[str]:
        split = self.totals.request.split
        return [self._label(split, key) for key in self._split_keys] if split else [self.quantity]

    @cached_property
    def rows(self) -> list[TableRow]:
        """A row for each group, with a value for each series: periods in order, and others from the largest."""
        totals, by = self.totals, self.totals.by
        cells = {(total.key, total.split_key): total for total in totals.groups}
        keys = list(dict.fromkeys(total.key for total in totals.groups))
        if totals.is_over_time:
            known = totals.releases if by == RELEASE else [key for key in keys if key is not None]
            labelled = timeline(known, self.view.words)
            labelled += [(None, self._label(by, None))] if None in keys else []
        else:
            if self.view.rows.table.columns[by]["type"] != "text":
                keys.sort(key=lambda key: (key is None, key))
            elif by == "age":
                keys.sort(key=age_order)
            elif not totals.request.split:
                keys.sort(key=lambda key: -(totals.value(cells[key, None]) or 0))
            labelled = [(key, self._label(by, key)) for key in keys[:_MOST_TABLE_ROWS]]
        rows, present = [], set(keys)
        for key, label in labelled:
            values = [self.rounded(cells.get((key, split_key))) for split_key in self._split_keys]
            rows.append(TableRow(label, self._rows_link(key) if key in present else None, values))
        return rows

    @property
    def table_rows(self) -> list[TableRow]:
        """The rows as the table lists them: the newest period first, and a run of missing periods as one row."""
        if not self.totals.is_over_time:
            return self.rows
        listed = []
        for is_missing, group in groupby(self.rows, lambda row: row.link is None):
            rows = list(group)
            if is_missing and len(rows) > 1:
                rows = [replace(rows[0], label=f"{rows[0].label} – {rows[-1].label}")]
            listed += rows
        return listed[::-1]

    @property
    def is_cut(self) -> bool:
        """Whether `rows` leaves groups out."""
        totals = self.totals
        has_more_series = len({total.split_key for total in totals.groups}) > MOST_SERIES
        return has_more_series or self._key_count > len(self.rows)

    @property
    def _key_count(self) -> int:
        """How many values the column that is grouped by has."""
        totals = self.totals
        return len({total.key for total in totals.groups}) if totals.request.split else totals.group_count

    @property
    def overall(self) -> Total | None:
        """The figure for all the groups together. Rates make none, and nor do rows that may overlap."""
        column = self.totals.column
        if column is None or is_ratio(self.view.rows.table.columns[column]) or self._may_overlap:
            return None
        return self.totals.overall

    @cached_property
    def _may_overlap(self) -> bool:
        """In a short list of figures, such as "tested" and "positive", only the file's total shows that rows add up."""
        rows, roles = self.view.rows, self.totals.roles
        if rows.stored.is_model or roles.counties or rows.table.size > SMALL_TABLE_ROWS:
            return False
        report = self.view.service.catalogue.report(rows.stored, rows.runs[-1])
        return not report["control_totals"]

    def _label(self, name: str, key: object) -> str:
        if key is not None:
            return self.view.value_label(name, key)
        say = self.view.words.say
        return say("empty or not recognised") if self.view.roles.source_of(name) else say("empty")

    def _rows_link(self, key: object) -> Link:
        by = self.totals.by
        link = Link(self.view.here.path.rpartition("/")[0], self.totals.request.query.pairs)
        if by == RELEASE:
            return link.having(release=key)
        if key is None:
            return link.having(**{f"{by}__null": "true"})
        return link.without(f"{by}__eq").having(**{equality(by): plain(key)})

    # The words around the figures

    @cached_property
    def quantity(self) -> str:
        """What is measured. Where each group is one cell, that is neither a sum nor an average."""
        column = self.totals.column
        if column and not self._combines_cells:
            return self.view.labels[column]
        return self._measure_label(self.totals.measure)

    @property
    def unit(self) -> str | None:
        column = self.totals.column
        return self.view.rows.table.columns[column].get("unit") if column else None

    @property
    def title(self) -> str:
        say = self.view.words.say
        # The name of a column with no header tells a reader nothing.
        names = [name for name in (self.totals.by, self.totals.request.split) if name]
        keys = [self._key_name(name) for name in names if not UNNAMED_COLUMN.fullmatch(name)]
        if len(keys) == 2:
            return say("{quantity}, by {first} and {second}", quantity=self.quantity, first=keys[0], second=keys[1])
        return say("{quantity}, by {keys}", quantity=self.quantity, keys=keys) if keys else self.quantity

    def _key_name(self, name: str) -> str:
        """What a column is called within the title: "by county" reads better than "by JUDET"."""
        view, counties = self.view, self.totals.roles.counties
        if name == RELEASE:
            return view.words.config_text("release")
        if name in counties and len({view.group_labels[county] for county in counties}) == 1:
            return view.words.config_text("county")
        return view.group_labels[name]

    @property
    def releases(self) -> Sequence[str]:
        """The releases that the figures are from."""
        counted = {run.release for run in self.view.rows.runs}
        return [release for release in self.totals.releases if release in counted]

    @property
    def when(self) -> str:
        """The release and the period that the figures are of. Empty for a dataset that has neither."""
        totals, words, parts = self.totals, self.view.words, []
        if self.view.stored.kind != "single":
            parts.append(release_span(words, self.releases))
        if totals.added_periods:
            parts.append(f"{totals.periods[0]} – {totals.periods[-1]}")
        elif totals.by == totals.roles.period and len(self.rows) > 1:
            parts.append(f"{self.rows[0].label} – {self.rows[-1].label}")
        elif totals.periods:
            period = totals.periods[0] if totals.request.period == "all" else totals.request.period
            parts.append(f"{self.view.labels[str(totals.roles.period)]}: {period}")
        return ", ".join(parts)

    @property
    def subtitle(self) -> str:
        view, say = self.view, self.view.words.say
        parts = [view.words.heading(view.stored.title), self.when]
        if self.unit:
            parts.append(say("unit: {unit}", unit=self.unit))
        conditions: dict[str, list[str]] = {}
        for chip in view.chips:
            conditions.setdefault(f"{chip.column} {chip.words}", []).append(chip.value)
        parts += [f"{condition} {', '.join(values)}".strip() for condition, values in conditions.items()]
        if search := view.here.get("q"):
            parts.append(say("search: {words}", words=search))
        return " · ".join(filter(None, parts))

    def warnings(self) -> Iterator[str]:
        """What the figures mix or leave out."""
        totals, say = self.totals, self.view.words.say
        if totals.added_releases:
            yield say("These figures add up {count:release|releases}.", count=totals.added_releases)
        if totals.added_periods:
            yield say("These figures add up {count:period|periods}.", count=totals.added_periods)
        for name in totals.roles.period_parts if self._combines_cells else ():
            if name not in (totals.by, totals.request.split) and (count := self._value_count(name)) > 1:
                label = self.view.labels[name]
                yield say("These figures take in {count:value|values} of {label}.", count=count, label=label)
        if totals.function == "sum" and self._combines_cells and self._may_overlap:
            yield say("The file states no total, so check that its rows can be added up.")
        if totals.function == "avg" and self._combines_cells:
            yield say("An average is the plain mean of the rows, not weighted by their size.")
        if empty := sum(total.rows - total.filled for total in totals.groups):
            yield say("Rows with no value, which add nothing: {count:,}.", count=empty)
        if totals.group_count > len(totals.groups):
            yield say(
                "Only the largest {shown:,} of {count:,} groups are given.",
                shown=len(totals.groups),
                count=totals.group_count,
            )

    def _value_count(self, name: str) -> int:
        """How many values a column has in the rows that were counted."""
        return cached_groups(self.view.session, self.view.rows, self.totals.request.query, Grouping((name,)), 1)[1]

    def _drawing_notes(self) -> Iterator[str]:
        say = self.view.words.say
        series_count = len({total.split_key for total in self.totals.groups})
        if series_count > MOST_SERIES:
            yield say("Only {shown} of {count:,} groups are drawn.", shown=MOST_SERIES, count=series_count)

    def _caveat_notes(self) -> Iterator[str]:
        view, totals, words = self.view, self.totals, self.view.words
        if missed := view.missed_county:
            yield words.say("Some rows spell {county} in a way that the search does not find.", county=missed[0])
        used = {totals.column, totals.by, totals.request.split}
        used |= {name for each in read_filters(totals.request.query, view.rows.table) for name in each.columns}
        caveats = [each for each in view.caveats if each.stored.id != view.stored.id or each.release in self.releases]
        yield from caveat_notes(words, view.stored, bearing_on(caveats, view.sources, set(filter(None, used))))

    @property
    def credit(self) -> str:
        view = self.view
        own, *inputs = view.sources
        counted = replace(own, runs=[run for run in own.runs if run.release in self.releases] or own.runs)
        return credit(view.service.home, view.words, [counted, *inputs])

    @cached_property
    def chart(self) -> Chart:
        say, notes = self.view.words.say, [*self.warnings(), *self._drawing_notes()]
        rows = self.rows
        if self.kind == "map":
            counties = by_county(self.totals)
            rows = [TableRow(plate, None, [self.rounded(counties.get(plate))]) for plate in county_names()]
            if None in counties:
                notes.append(
                    say("Rows in no known county, which are not on the map: {count:,}.", count=counties[None].rows)
                )
        elif self.kind == "bars" and len(rows) * len(self.series_names) > _MOST_BARS:
            most = max(_MOST_BARS // len(self.series_names), 1)
            rows = rows[-most:] if self.totals.is_over_time else rows[:most]
            notes.append(
                say(
                    "Only {shown} of {count:,} groups are drawn.",
                    shown=most,
                    count=max(self._key_count, len(self.rows)),
                )
            )
        series = [
            ChartSeries(name, tuple(row.values[index] for row in rows)) for index, name in enumerate(self.series_names)
        ]
        title, subtitle = self.title, self.subtitle
        # A column called `value` does not say what it counts, and the dataset's title does.
        if (column := self.totals.column) and (column == "value" or UNNAMED_COLUMN.fullmatch(column)):
            title = self.view.words.heading(self.view.stored.title)
            subtitle = self.title + subtitle.removeprefix(title)
        if len(series) == 1 and self.totals.request.split and series[0].name not in subtitle:
            subtitle += f" · {series[0].name}"
        if self.kind == "line" and any(each.gaps for each in series):
            notes.append(say("A dotted line crosses periods with no figure."))
        notes += [*self._caveat_notes(), self.credit]
        labels = tuple(row.label for row in rows)
        return Chart(self.kind, title, subtitle, labels, tuple(series), tuple(notes), self.view.words.language)

    def as_arrow(self) -> pa.Table:
        """Every group, each with its release, unit, source and caveats, so that no row travels without them."""
        totals = self.totals
        groups = (
            sorted(totals.groups, key=lambda total: time_order(total.key)) if totals.is_over_time else totals.groups
        )
        columns: list[tuple[str, Sequence[object]]] = []
        for name, keys in (
            (totals.by, [total.key for total in groups]),
            (totals.request.split, [total.split_key for total in groups]),
        ):
            if name:
                columns.append((self.view.group_labels[name], [self._csv_label(name, key) for key in keys]))
        columns.append((self.quantity, [self.rounded(total) for total in groups]))
        say = self.view.words.say
        notes = {
            say("Unit"): self.unit,
            say("Covers"): self.subtitle,
            say("Source"): self.credit,
            say("Caveats"): " ".join([*self.warnings(), *self._caveat_notes()]),
        }
        columns += [(name, [text or None] * len(groups)) for name, text in notes.items()]
        return pa.Table.from_arrays([pa.array(values) for _, values in columns], [name for name, _ in columns])

    def _csv_label(self, name: str, key: object) -> object:
        return self.view.value_label(name, key) if isinstance(key, str) else key
