"""A column as the detectors see it: each different value once, and for each row a code."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import Flags, flags, mentions, present
from canovix_assets.normalize.dates import is_date
from canovix_assets.normalize.names import names_a_code, snake_case
from canovix_assets.normalize.numbers import NARROW_DIGITS, approximate, plain_integers
from canovix_assets.normalize.typed_cells import as_published

Indexes = NDArray[np.integer[Any]]
Numbers = NDArray[np.float64]

_PROBE_ROWS = 2_000


@dataclass(frozen=True)
class Heading:
    #: The name that the column is served under, or would be.
    name: str
    header: str
    is_declared: bool = True

    def says(self, words: str) -> bool:
        """Whether the name or the header has one of these words, given as a regular expression."""
        return bool(re.search(f"_({words})_", f"_{self.name}__{snake_case(self.header)}_"))

    @property
    def is_code(self) -> bool:
        return names_a_code(self.name) or names_a_code(self.header) or self.says("id|index|crt")

    @property
    def is_rate(self) -> bool:
        return self.says("pct|percent|percentage|procent|procentul|pondere|ponderea|rata|rate|share")


@dataclass(frozen=True, eq=False)
class SearchedColumn:
    heading: Heading
    #: Cleaned text, with the marks of typed cells. The first value is empty, and stands for every missing cell.
    values: pa.ChunkedArray
    codes: Indexes
    #: False when there are too many different values to compare, so that one value may have several codes.
    is_grouped: bool = True

    @property
    def name(self) -> str:
        return self.heading.name

    @cached_property
    def counts(self) -> Indexes:
        """How many rows hold each value. Missing cells count as none."""
        counts = np.bincount(self.codes, minlength=len(self.values))
        counts[0] = 0
        return counts

    @cached_property
    def filled(self) -> int:
        return int(np.count_nonzero(self.codes))

    @cached_property
    def numbers(self) -> Numbers:
        """Each value as a number, or NaN."""
        return self.each(approximate)

    @cached_property
    def is_spelled(self) -> Flags:
        """The values that are more than digits and a minus. Of a column of numbers, most patterns need only these."""
        return self.each(lambda chunk: ~present(plain_integers(chunk, present(chunk), NARROW_DIGITS)))

    @cached_property
    def probe(self) -> Self:
        """A random sample of the filled rows: enough to tell what the column holds without reading every value."""
        rows = np.flatnonzero(self.codes > 0)
        if len(rows) > _PROBE_ROWS:
            rows = np.random.default_rng(0).choice(rows, _PROBE_ROWS, replace=False)
        return self.at(rows)

    @cached_property
    def number_share(self) -> float:
        return self.probe.share(~np.isnan(self.probe.numbers))

    @cached_property
    def date_share(self) -> float:
        return self.probe.share(self.probe.each(is_date))

    @property
    def is_measure(self) -> bool:
        """Whether it holds amounts: numbers that are not codes."""
        return self.number_share >= 0.9 and not self.heading.is_code

    @property
    def is_text(self) -> bool:
        return self.filled > 0 and self.number_share + self.date_share < 0.5

    @cached_property
    def chance(self) -> float:
        """How often two filled rows hold the same value."""
        return float(np.square(self.counts / max(self.filled, 1)).sum())

    @cached_property
    def last_digit(self) -> float:
        """What one unit in the last decimal place is worth, or 0 for whole numbers, which are taken as exact."""
        numbers = np.nan_to_num(self.probe.numbers)
        places = next((places for places in range(7) if np.allclose(numbers, numbers.round(places), 0, 1e-9)), 6)
        return 10.0**-places if places else 0

    def amounts(self) -> Numbers:
        """Each row as a number, or NaN."""
        return self.numbers.take(self.codes)

    def each(self, rule: Callable[[pa.Array], NDArray[Any]]) -> NDArray[Any]:
        """A rule's answer for every value, worked out a chunk at a time to bound its memory."""
        return np.concatenate([rule(chunk) for chunk in self.values.chunks])

    def matching(self, pattern: str, among: Flags | None = None) -> Flags:
        """The values that match. Given `among`, no others are read."""
        if among is None:
            return self.each(lambda chunk: _matches(chunk, pattern))
        found = among.copy()
        found[among] = _matches(self.take(np.flatnonzero(among)), pattern)
        return found

    def mentions(self, pattern: str) -> bool:
        """Whether any value matches. It is much quicker than `matching`."""
        return any(mentions(chunk, pattern) for chunk in self.values.chunks)

    def typed(self, mark: str) -> Flags:
        """The values that a workbook holds as this type, and which therefore have no spelling of their own."""
        if not self.mentions(mark):
            return np.zeros(len(self.values), bool)
        return self.each(lambda chunk: flags(pc.starts_with(chunk, mark)))

    def share(self, chosen: Flags) -> float:
        """The share of filled rows whose value is chosen."""
        return float(self.counts[chosen].sum() / max(self.filled, 1))

    def rows_with(self, chosen: Flags) -> Indexes:
        """The indexes of the rows that hold a chosen value."""
        chosen = chosen & (self.counts > 0)
        return np.flatnonzero(chosen.take(self.codes)) if chosen.any() else np.zeros(0, np.intp)

    def take(self, codes: Indexes) -> pa.Array:
        """The values with these codes, which must be in order."""
        starts = np.cumsum([0, *map(len, self.values.chunks)])
        parts = np.split(codes, np.searchsorted(codes, starts[1:-1]))
        chunks = zip(self.values.chunks, parts, starts, strict=False)
        return pa.concat_arrays([chunk.take(part - start) for chunk, part, start in chunks])

    def texts(self, codes: Indexes | None = None) -> list[str]:
        """The values as a person sees them: all of them, or those with these codes."""
        distinct, order = np.unique(np.arange(len(self.values)) if codes is None else codes, return_inverse=True)
        texts = as_published(self.take(distinct)).to_pylist()
        return [texts[index] for index in order.tolist()]

    def at(self, rows: Indexes) -> Self:
        """A column of just these rows."""
        used, codes = np.unique(np.append(self.codes[rows], 0), return_inverse=True)
        return type(self)(self.heading, pa.chunked_array([self.take(used)]), codes[:-1], self.is_grouped)


def _matches(values: pa.Array, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(as_published(values), pattern))
