"""A dataset's records and their changes, as tables to question."""

from dataclasses import replace

from canovix_assets.api.problems import Problem, gone
from canovix_assets.api.querying.engine import Turn
from canovix_assets.api.querying.held import hold
from canovix_assets.api.querying.question import Question
from canovix_assets.api.querying.table import Source, Table, open_table
from canovix_assets.api.shown.rows import find_release
from canovix_assets.errors import ConfigError, Unavailable
from canovix_assets.history import reading
from canovix_assets.history.timeline import has_history
from canovix_assets.store.entries import StoredDataset


def open_history(turn: Turn, stored: StoredDataset, question: Question, of_changes: bool) -> tuple[Table, int]:
    """The table, and the version of the history that a cursor is tied to."""
    if not (has_history(stored) and stored.published):
        raise Problem(
            404, f"{stored.id} has no history. That takes a `key`, `releases: snapshot` and a published load."
        )
    home, as_of = turn.engine.home, (key := question.one("as_of")) and find_release(stored, key, "as_of").key
    release = max({*question.every("release"), *question.every("_release")} - {"all"}, default=None)
    try:
        found = (
            reading.changes(home, stored.id, question.pin, release)
            if of_changes
            else reading.records(home, stored.id, as_of, question.pin)
        )
    except reading.PastKept as fault:
        raise (gone() if question.pin else Problem(410, str(fault), "as_of")) from None
    except ConfigError as fault:
        raise Problem(404, str(fault), "as_of") from None
    except Unavailable as fault:
        raise Problem(409, str(fault), headers={"Retry-After": "5"}) from None
    if found.parts:
        return replace(open_table(turn.engine, [Source(found.parts)], found.columns), order=found.order), found.version
    return hold(turn, found.sql, found.columns, found.order), found.version
