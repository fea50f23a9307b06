"""One figure of a view, by group, as a bar chart."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from canovix_assets.api.pages.facets import kinds
from canovix_assets.api.pages.frame import render_dataset
from canovix_assets.api.pages.links import CITED, Link
from canovix_assets.api.pages.views import equality, view_question, view_values
from canovix_assets.api.service import CurrentService
from canovix_assets.querying.datasets import DatasetRows, open_rows
from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.grouping import Grouping
from canovix_assets.querying.tables import NUMERIC
from canovix_assets.store.entries import StoredDataset

router = APIRouter()
_MOST_BARS = 200


@router.get("/datasets/{id}/totals")
def totals(id: str, request: Request, service: CurrentService) -> Response:
    stored, here = service.catalogue.dataset(id), Link.of(request)
    if (release := _fitting_release(stored, here)) != here.get("release"):
        return RedirectResponse(str(here.without(CITED).having(release=release)), 303)
    view = view_question(here.without("_by", "_measure"))
    served = open_rows(service.engine, stored, view)
    measures, measure = _measures(served), here.get("_measure") or "count"
    if measure not in measures:
        raise BadParameter("The parameter `{parameter}` must be one of {known}.", "_measure", known=list(measures))
    function, _, column = measure.partition(":")
    whole = view.adding([(function, column)] if column else [])
    with service.engine.session() as session:
        by = here.get("_by") or next(iter([*kinds(session, served.table), *served.table.columns]))
        question = whole.adding([("group_by", served.table.column(by, "_by")["name"])])
        value = Grouping.of(served.table, question).names[-1]
        if served.table.columns[by]["type"] == "text" and by != "_release":
            question = question.adding([("sort", f"-{value}")])
        groups, total = served.group(session, question, _MOST_BARS)
        overall = served.group(session, whole, 1)[0][0] if column and len(served.runs) == 1 else None
    chart = {"by": by, "value": value, "measure": measure, "measures": measures, "filter": equality(by)}
    values = view_values(request, service, served, view) | chart | {"asked": question.pairs, "overall": overall}
    return render_dataset(request, stored, "totals", groups=groups, total=total, **values)


def _fitting_release(stored: StoredDataset, here: Link) -> str | None:
    """Twelve months of unemployed do not add up to a year's, so adding up a series is never the default."""
    if here.get("_by") == "_release" and not here.get(CITED):
        return "all"
    is_long_series = stored.kind == "series" and len(stored.served) > 1
    return here.get("release") or (stored.served[-1].release if is_long_series else None)


def _measures(served: DatasetRows) -> dict[str, str]:
    measures = {"count": "Number of rows"}
    for name, column in served.table.columns.items():
        if column["type"] in NUMERIC and name[0] != "_":
            measures |= {} if column["unit"] == "%" else {f"sum:{name}": f"Sum of {name}"}
            measures[f"avg:{name}"] = f"Average {name} of a row"
    return measures
