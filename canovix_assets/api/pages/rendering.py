"""Templates, and how values are written in them. Everything is escaped."""

from datetime import date, datetime
from decimal import Decimal
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from canovix_assets.api.pages.links import Link
from canovix_assets.api.responses import HttpError
from canovix_assets.config.reasons import REASONS
from canovix_assets.phrases import counted
from canovix_assets.store.schema import now


def cell(value: object) -> str:
    """As the API gives it, so that a figure that is copied is the stored one."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def figure(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:,f}"
    return f"{value:,}" if isinstance(value, int | float) else "–" if value is None else str(value)


def heading(title: str) -> str:
    """A dataset with no title of its own goes by its id."""
    return title.replace("_", " ").capitalize() if title.isidentifier() and title.islower() else title


def marked(message: str) -> Markup:
    """A message, with what it puts in backticks as code."""
    parts = enumerate(message.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in parts)


def breakable(name: str) -> Markup:
    """A long name wraps between its words."""
    return Markup("_<wbr>").join(name.split("_"))


def day(moment: date | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.day} {moment:%B %Y}"


def ago(moment: datetime) -> str:
    days = (now().date() - moment.date()).days
    return "today" if days < 1 else "yesterday" if days == 1 else f"{days} days ago" if days < 45 else day(moment)


def share(part: float | Decimal | None, whole: float | Decimal | None) -> str:
    """A bar's length. One that is not zero can be seen."""
    return f"{max(100 * abs(float(part)) / float(whole), 0.6):.2f}%" if part and whole else "0%"


_templates = Environment(
    loader=PackageLoader("canovix_assets.api"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    function.__name__: function for function in (cell, figure, heading, marked, breakable, counted, day, ago, share)
}
_templates.globals |= {"Link": Link, "REASONS": REASONS}


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    common = {
        "root": request.scope["root_path"],
        "here": Link.of(request),
        "is_known": getattr(request.state, "is_known", False),
    }
    return HTMLResponse(_templates.get_template(f"{template}.html").render(common | values), status)


def error_page(request: Request, problem: HttpError) -> HTMLResponse:
    if problem.status == 401:
        page = render(request, "sign_in", 401, fault=None, back=str(Link.of(request)))
    else:
        page = render(request, "problem", problem.status, problem=problem, title=HTTPStatus(problem.status).phrase)
    page.headers.update(problem.headers)
    return page
