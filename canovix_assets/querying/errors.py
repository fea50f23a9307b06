"""Why a query gets no answer. Each interface decides how to report each kind."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from canovix_assets.errors import CanovixError
from canovix_assets.problems import ProblemKind

_MOST_CHOICES = 30
_MOST_ECHOED_LETTERS = 100


class QueryError(CanovixError):
    """Its message is safe for anyone to read. `template` is a gettext message, filled in as a problem's is."""

    code = "query_error"

    def __init__(self, template: str, parameter: str | None = None, /, **figures: Any) -> None:
        #: The parameter at fault, if one is.
        self.parameter = parameter and parameter[:_MOST_ECHOED_LETTERS]
        for name, value in figures.items():
            if isinstance(value, str):
                figures[name] = value[:_MOST_ECHOED_LETTERS]
        super().__init__(ProblemKind(self.code, template)(parameter=self.parameter, **figures))


class BadParameter(QueryError):
    """A parameter is unknown, or its value cannot be used."""

    code = "bad_parameter"


class NotFound(QueryError):
    """There is no such dataset, release, row or organisation."""

    code = "not_found"


class Expired(QueryError):
    """The query needs a load that is no longer kept."""

    code = "expired"


class NotReady(QueryError):
    """What the query needs is still being built."""

    code = "not_ready"


class TooHeavy(QueryError):
    """The query passed its limit on time or memory."""

    code = "too_heavy"


class Damaged(QueryError):
    """A published file cannot be read."""

    code = "damaged"


def damaged_files() -> Damaged:
    return Damaged(
        "The dataset's files cannot be read. `canovix verify` says why, and `canovix rebuild` restores them."
    )


def expired_cursor() -> Expired:
    return Expired("The load that this cursor began on is no longer kept. Start again without `cursor`.", "cursor")


def nearest_choices(wanted: str, valid: Collection[str]) -> list[str]:
    """The valid values to list in a message: all of them, or the nearest to `wanted` where they are many."""
    if len(valid) <= _MOST_CHOICES:
        return list(valid) or ["–"]
    return get_close_matches(wanted[:_MOST_ECHOED_LETTERS], valid, n=10, cutoff=0)
