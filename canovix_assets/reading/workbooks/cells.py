"""A sheet as a reader hands it over, with each typed cell written out behind its mark."""

import datetime as dt
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from operator import call
from typing import Any, NamedTuple

from python_calamine import CellError

from canovix_assets import limits
from canovix_assets.errors import Refused
from canovix_assets.normalize.typed_cells import BOOLEAN, DATE, ERROR, NUMBER

#: A program that writes formulas need not work them out. Such a cell is unknown, which is not the same as empty.
UNSAVED_FORMULA = f"{ERROR}#FORMULA_WITHOUT_VALUE"

#: Top, left, bottom and right, counted from 0.
Range = tuple[int, int, int, int]


class RawSheet(NamedTuple):
    name: str
    width: int
    #: From row 1 down, each of `width` cells from column A.
    rows: Iterable[Sequence[str]]
    merges: Sequence[Range] = ()
    is_hidden: bool = False
    is_1904: bool = False


def check_width(name: str, width: int) -> None:
    if width > limits.MAX_COLUMNS:
        raise Refused(
            f"Sheet {name!r} has a cell in column {width:,}, past the limit of {limits.MAX_COLUMNS:,} columns. "
            "If it is a stray cell, delete it."
        )


def sheet_of(name: str, rows: list[list[str]], merges: Sequence[Range], is_hidden: bool = False) -> RawSheet:
    """A sheet from rows of any length."""
    width = max(map(len, rows), default=0)
    return RawSheet(name, width, (row + [""] * (width - len(row)) for row in rows), merges, is_hidden)


def _moment(moment: dt.datetime) -> str:
    """To the nearest second: 09:00 is often stored as a hair less."""
    rounded = min(moment, dt.datetime(9999, 12, 31, 23, 59, 59)) + dt.timedelta(milliseconds=500)
    return DATE + rounded.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def _duration(span: dt.timedelta) -> str:
    minutes, seconds = divmod(round(abs(span.total_seconds())), 60)
    return f"{'-' if span.days < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def _time(time: dt.time) -> str:
    return _duration(dt.datetime.combine(dt.date.min, time) - dt.datetime.min)


# The common kinds are built-in functions, so no Python code runs for their cells.
_WRITERS: dict[type, Callable[[Any], str]] = {
    str: str,
    float: f"{NUMBER}{{:z.15g}}".format,
    int: f"{NUMBER}{{:.15g}}".format,
    bool: {True: f"{BOOLEAN}true", False: f"{BOOLEAN}false"}.__getitem__,
    CellError: f"{ERROR}{{0.value}}".format,
    dt.date: lru_cache(1 << 16)(f"{DATE}{{}}".format),
    dt.datetime: lru_cache(1 << 16)(_moment),
    dt.time: lru_cache(1 << 16)(_time),
    dt.timedelta: lru_cache(1 << 16)(_duration),
}


def write_out(cells: Sequence[object]) -> list[str]:
    return list(map(call, map(_WRITERS.__getitem__, map(type, cells)), cells))
