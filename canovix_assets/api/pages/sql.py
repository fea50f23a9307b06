"""The SQL page: a query, its result as a table and a chart, and saving it as a model."""

import base64
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from canovix_assets.api.access import Admitted, require_key, require_own_page
from canovix_assets.api.charts import MEDIA_TYPES, MOST_SERIES, Chart, ChartKind, ChartSeries, draw
from canovix_assets.api.pages.credits import credit, edition
from canovix_assets.api.pages.rendering import Wording, render, wording_of
from canovix_assets.api.pages.timeline import timeline
from canovix_assets.api.responses import HttpError
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.api.v1.sql import as_csv, read_fields, run_sql
from canovix_assets.errors import ConfigError
from canovix_assets.exports import writers
from canovix_assets.problems import Problem
from canovix_assets.querying.caveats import Caveat, CitedSource, caveats, query_sources
from canovix_assets.querying.columns import cell_period
from canovix_assets.querying.errors import BadParameter, TooHeavy
from canovix_assets.querying.sql import SqlAnswer
from canovix_assets.store.home import Home

router = APIRouter(prefix="/sql", dependencies=[Depends(require_key)])

_MOST_TABLE_ROWS = 200
_MOST_BARS = 45
_MOST_TABLES = 200
#: The chart is in the page itself, so that it shows the very rows of the table and the query runs once.
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


@dataclass(frozen=True)
class QueryAnswer:
    """A query's answer as the page shows it."""

    home: Home
    answer: SqlAnswer
    sources: Sequence[CitedSource]
    caveats: Sequence[Caveat]
    words: Wording
    #: The column that the visitor chose to draw.
    asked_measure: str | None

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        return list(self.answer.table.to_pylist())

    @property
    def names(self) -> list[str]:
        return [column["name"] for column in self.answer.columns]

    @property
    def numbers(self) -> list[str]:
        return [column["name"] for column in self.answer.columns if column["type"] in ("integer", "decimal")]

    @property
    def measures(self) -> list[str]:
        """The columns that can be drawn. The first column gives the labels."""
        return [name for name in self.numbers if name not in (self.names[0], "_row")]

    @property
    def measure(self) -> str | None:
        if self.asked_measure in self.measures:
            return self.asked_measure
        return self.measures[-1] if self.measures else None

    def _points(self) -> dict[object, dict[object, Any]] | None:
        """By series and then label, the value to draw. Where labels repeat, the second column names the series.

        None if two rows would fall on one point, since nothing says whether they may be added up.
        """
        label = self.names[0]
        labels_repeat = len({record[label] for record in self.records}) < len(self.records)
        if labels_repeat and self.names[1] == self.measure:
            return None
        points: dict[object, dict[object, Any]] = {}
        for record in self.records:
            series = points.setdefault(record[self.names[1]] if labels_repeat else self.measure, {})
            if record[label] in series:
                return None
            series[record[label]] = record[str(self.measure)]
        return points

    @cached_property
    def chart(self) -> Chart | None:
        points = self._points() if self.measure and len(self.records) > 1 else None
        if points is None:
            return None
        say, notes = self.words.say, []
        keys = list(dict.fromkeys(record[self.names[0]] for record in self.records))
        is_over_time = all(key is not None and cell_period(key) for key in keys)
        drawn = list(points)[:MOST_SERIES]
        if len(drawn) < len(points):
            notes.append(say("Only {shown} of {count:,} groups are drawn.", shown=len(drawn), count=len(points)))
        if is_over_time:
            ticks = timeline(keys, self.words)
        else:
            ticks = [(key, self.words.cell(key)) for key in keys[: max(_MOST_BARS // len(drawn), 1)]]
            if len(ticks) < len(keys):
                notes.append(say("Only {shown} of {count:,} groups are drawn.", shown=len(ticks), count=len(keys)))
        series = []
        for name in drawn:
            series.append(ChartSeries(self.words.cell(name), tuple(_finite(points[name].get(key)) for key, _ in ticks)))
        if is_over_time and any(each.gaps for each in series):
            notes.append(say("A dotted line crosses periods with no figure."))
        key_name = self.words.config_text(self.names[0].lstrip("_"))
        title = say("{quantity}, by {keys}", quantity=self.measure, keys=[key_name])
        labels = tuple(label for _, label in ticks)
        kind: ChartKind = "line" if is_over_time else "bars"
        return Chart(kind, title, "", labels, tuple(series), (*notes, *self._credit()), self.words.language)

    def _credit(self) -> list[str]:
        """The notes that must travel with the picture."""
        say, notes = self.words.say, []
        if self.caveats:
            notes.append(say("Releases with caveats, which the catalogue lists: {count:,}.", count=len(self.caveats)))
        if self.sources:
            notes.append(credit(self.home, self.words, self.sources))
        return notes

    def edition(self, source: CitedSource) -> str:
        return edition(self.home, self.words, source)

    def picture(self, is_dark: bool = False) -> str:
        """The chart as a `data:` address."""
        assert self.chart
        return f"data:{MEDIA_TYPES['svg']};base64,{base64.b64encode(draw(self.chart, 'svg', is_dark)).decode()}"


def _finite(value: Any) -> Any:
    """A division by zero gives infinity, which is drawn as a gap."""
    return value if value is None or abs(value) < float("inf") else None


@router.get("")
async def sql_page(request: Request, service: CurrentService, visitor: Admitted, sql: str = "") -> Response:
    answer, fault, status = None, None, 200
    if sql.strip():
        try:
            answer = await run_sql(request, service, sql)
        except (BadParameter, TooHeavy) as refusal:
            fault, status = refusal.problem, 400 if isinstance(refusal, BadParameter) else 422
    return await run_in_threadpool(_page, request, service, sql, answer, fault, status, visitor.is_owner)


@router.get("/result.{format}")
async def download(format: Literal["csv", "png"], request: Request, service: CurrentService, sql: str = "") -> Response:
    """The result for a spreadsheet, or its chart."""
    answer = await run_sql(request, service, sql)
    return await run_in_threadpool(_download, request, service, answer, format)


def _download(request: Request, service: Service, answer: SqlAnswer, format: str) -> Response:
    if format == "csv":
        return Response(BOM_UTF8 + as_csv(answer), media_type=writers.MEDIA_TYPES["csv"])
    chart = _result(request, service, answer).chart
    if chart is None:
        raise HttpError(400, "For a chart, select a label or a period, then a number, with one row for each.")
    return Response(draw(chart, format), media_type=MEDIA_TYPES[format])


def _result(request: Request, service: Service, answer: SqlAnswer) -> QueryAnswer:
    read, measure = query_sources(service.catalogue, answer.inputs), request.query_params.get("_measure")
    return QueryAnswer(service.home, answer, read, caveats(service.catalogue, read), wording_of(request), measure)


@router.post("/save", dependencies=[Depends(require_own_page)])
async def save(request: Request, service: CurrentService, visitor: Admitted) -> Response:
    """Write the query as a model's config, and build it."""
    if not visitor.is_owner:
        raise HttpError(403, "A model is a file on the server, so only its owner can save one.")
    from canovix_assets.steps import save_model

    fields = dict(await read_fields(request))
    sql, model_id = fields.get("sql", ""), fields.get("id", "").strip()
    # A model's build has no limit on its time, so the query first shows that it ends.
    answer = await run_sql(request, service, sql)
    try:
        await run_in_threadpool(save_model, service.home, service.settings, model_id, sql)
    except ConfigError as refusal:
        return await run_in_threadpool(_page, request, service, sql, answer, refusal.problem, 400, True)
    return RedirectResponse(f"{request.scope['root_path']}/datasets/{model_id}", 303)


def _page(
    request: Request,
    service: Service,
    sql: str,
    answer: SqlAnswer | None,
    fault: Problem | None,
    status: int,
    may_save: bool,
) -> Response:
    result = _result(request, service, answer) if answer else None
    served = [stored for stored in service.catalogue.datasets() if stored.served]
    values = {"sql": sql, "result": result, "fault": fault, "may_save": may_save, "most_rows": _MOST_TABLE_ROWS}
    page = render(request, "sql", status, tables=served[:_MOST_TABLES], **values)
    page.headers["Content-Security-Policy"] = _POLICY
    return page
