"""Why a request is not answered, as an RFC 9457 problem document."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from http import HTTPStatus

_MOST_CHOICES = 30


class Problem(Exception):
    def __init__(
        self, status: int, detail: str, parameter: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(detail)
        self.status, self.detail, self.parameter, self.headers = status, detail, parameter, dict(headers or {})

    @property
    def title(self) -> str:
        return HTTPStatus(self.status).phrase

    def document(self) -> dict[str, object]:
        named = {} if self.parameter is None else {"parameter": self.parameter}
        return {"type": "about:blank", "title": self.title, "status": self.status, "detail": self.detail, **named}


def bad_parameter(name: str, fault: str) -> Problem:
    return Problem(400, f"The parameter `{name[:100]}` {fault}", name[:100])


def gone() -> Problem:
    return Problem(410, "The load that this cursor began on is no longer kept. Start again without `cursor`.", "cursor")


def choices(wanted: str, valid: Collection[str]) -> str:
    """All that would do, or the nearest where they are many."""
    is_few = len(valid) <= _MOST_CHOICES
    return ", ".join(valid if is_few else get_close_matches(wanted[:100], valid, 10, 0)) or "none"
