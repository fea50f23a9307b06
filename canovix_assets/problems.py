"""Problems as values: why a file was refused, why the gate failed, what a load warns of.

A package declares each kind of problem beside the code that finds it, and calls the kind to make a problem:

    UNREADABLE = ProblemKind(
        "cast_failed",
        "{failed:value|values} in {column} cannot be read, such as {examples}.",
        public="{failed:value|values} in {column} cannot be read.",
    )
    problem = UNREADABLE(column="amount", failed=3, cells={"examples": ["n/a", "?"]})

Code decides by `code`, `column` and `figures`, never by the sentence. Whatever comes from inside a file, or from
another program's message, goes in `cells`, which only the operator sees.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from string import Formatter
from typing import Any

from canovix_assets.languages import ENGLISH, localise_number, plural_form, translate


@dataclass(frozen=True)
class ProblemKind:
    """A code and its wording.

    Templates are those of `str.format`, and are the message ids of the gettext catalogue. A list is written with
    commas, a problem as its own sentence, and `{rows:row|rows}` as "1 row" or "1,200 rows".
    """

    code: str
    template: str
    #: The wording for anyone but the operator. A template that quotes cells needs one, which names no cell.
    public: str | None = None

    def __call__(
        self, *, column: str | None = None, cells: Mapping[str, object] | None = None, **figures: object
    ) -> Problem:
        """Make a problem of this kind."""
        return Problem(self, column, _map_values(figures, _storable), _map_values(cells or {}, _storable))


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong. `str(problem)` is its English sentence for the operator, cells included."""

    kind: ProblemKind
    #: The served or declared column that it is about.
    column: str | None = None
    #: What anyone may see: counts, limits, config keys, the names of files and sheets, and other problems.
    figures: Mapping[str, Any] = field(default_factory=dict, hash=False)
    #: What only the operator may see: cells, headers, the server's paths and other programs' messages.
    cells: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def code(self) -> str:
        return self.kind.code

    def __str__(self) -> str:
        return self.worded(private=True)

    def worded(self, *, private: bool = False, language: str = ENGLISH) -> str:
        """The sentence in `language`. It quotes cells only if `private`."""
        problem = self if private else self.without_cells()
        values = {"column": problem.column, **problem.figures, **problem.cells}
        return _Wording(language).vformat(translate(problem.kind.template, language), (), values)

    def without_cells(self) -> Problem:
        """The problem as anyone may see it: in its public wording, and with no cell at any depth."""
        template = self.kind.public or (WITHHELD.template if self.cells else self.kind.template)
        # A figure that only the operator's wording names was meant to be private, wherever it was put.
        private = field_names(self.kind.template) - field_names(template) if self.kind.public else set()
        shown = {name: value for name, value in self.figures.items() if name not in private}
        figures = _map_values(shown, lambda value: value.without_cells() if isinstance(value, Problem) else value)
        return Problem(ProblemKind(self.code, template), self.column, figures)

    def walk(self) -> Iterator[Problem]:
        """This problem, then each that it holds, such as the reason inside "a.csv was left out"."""
        yield self
        for value in self.figures.values():
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, Problem):
                    yield from item.walk()

    def is_a(self, *kinds: ProblemKind) -> bool:
        """Whether this problem, or one that it holds, is of one of `kinds`."""
        codes = {kind.code for kind in kinds}
        return any(problem.code in codes for problem in self.walk())

    def masked(self, mask: Callable[[str], str]) -> Problem:
        """A copy with `mask` applied to every text in it, to hide personal numbers."""

        def masked_value(value: object) -> object:
            if isinstance(value, Problem):
                return value.masked(mask)
            return mask(value) if isinstance(value, str) else value

        return replace(
            self, figures=_map_values(self.figures, masked_value), cells=_map_values(self.cells, masked_value)
        )

    def to_json(self) -> dict[str, Any]:
        """Plain data for a report or another process. It holds the wording, so it outlives its kind's declaration."""
        stored = {
            "code": self.code,
            "column": self.column,
            "figures": _map_values(self.figures, _value_to_json),
            "cells": _map_values(self.cells, _value_to_json),
            "template": self.kind.template,
            "public": self.kind.public,
        }
        return {key: value for key, value in stored.items() if value}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Problem:
        """The problem that `to_json` wrote."""
        kind = ProblemKind(stored["code"], stored["template"], stored.get("public"))
        figures = _map_values(stored.get("figures", {}), _value_from_json)
        cells = _map_values(stored.get("cells", {}), _value_from_json)
        return cls(kind, stored.get("column"), figures, cells)


WITHHELD = ProblemKind("withheld", "The details may quote the file, so they are withheld. `canovix quality` says more.")
#: A sentence with no code. Nothing says what it quotes, so all of it is private.
PLAIN = ProblemKind("message", "{text}")
#: A problem with the file, member or sheet that it was found in.
WITHIN = ProblemKind("within", "{place}: {problem}")


def as_problem(reason: Problem | str) -> Problem:
    """`reason` itself, or a private problem that says it."""
    return reason if isinstance(reason, Problem) else PLAIN(cells={"text": reason})


def phrase(template: str, /, **figures: Any) -> Problem:
    """Public words that no code decides by, such as a caption. They are translated and filled in as a problem is."""
    return ProblemKind("phrase", template)(**figures)


def field_names(template: str) -> set[str]:
    """The names that a template fills in."""
    return {name for _, name, _, _ in Formatter().parse(template) if name}


class _Wording(Formatter):
    """Fills a template in one language."""

    def __init__(self, language: str) -> None:
        self._language = language

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Problem):
            return value.worded(private=True, language=self._language)
        if isinstance(value, list):
            are_sentences = any(isinstance(item, Problem) for item in value)
            if format_spec == "r":
                return ", ".join(map(repr, value))
            return (" " if are_sentences else ", ").join(self.format_field(item, format_spec) for item in value)
        if "|" in format_spec:
            noun = plural_form(value, format_spec.split("|"), self._language)
            return f"{self.format_field(value, ',')} {noun}"
        if isinstance(value, int | float | Decimal):
            return localise_number(format(value, format_spec), self._language)
        return format(value, format_spec)


def _map_values(values: Mapping[str, Any], change: Callable[[Any], object]) -> dict[str, Any]:
    """Apply `change` to each value, or to each item of a value that is a list."""
    changed: dict[str, Any] = {}
    for name, value in values.items():
        changed[name] = [change(item) for item in value] if isinstance(value, list | tuple) else change(value)
    return changed


def _storable(value: Any) -> object:
    """`value` as something that JSON can hold. A path, a date or an exception becomes its text."""
    if hasattr(value, "item"):  # A NumPy number.
        value = value.item()
    if value is None or isinstance(value, str | int | float | Decimal | Problem):
        return value
    return str(value)


def _value_to_json(value: object) -> object:
    if isinstance(value, Problem):
        return value.to_json()
    return {"decimal": str(value)} if isinstance(value, Decimal) else value


def _value_from_json(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return Decimal(value["decimal"]) if "decimal" in value else Problem.from_json(value)
