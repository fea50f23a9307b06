"""From a model's answer to patterns. Nothing that it claims is believed: counts and examples come from the table."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from canovix_assets.errors import Refused
from canovix_assets.findings.column import SearchedColumn
from canovix_assets.findings.llm import prompt
from canovix_assets.findings.llm.confinement import run_confined
from canovix_assets.findings.llm.providers import Cooldown, ask
from canovix_assets.findings.llm.settings import ModelSettings
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import SearchedTable
from canovix_assets.normalize.buffers import Flags
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.semantics.personal import mask

_MOST_COLUMNS = 100
_MOST_PROPOSALS = 20
_LONGEST_PREDICATE = 1_000


class Proposal(NamedTuple):
    column: str
    error_type: str
    description: str
    predicate: str


def find(table: SearchedTable, secret: bytes, cooldown: Cooldown) -> Iterator[Pattern]:
    if not (settings := ModelSettings.from_environment()):
        return
    # Undeclared columns may hold what the config chose not to publish.
    shown = {sample.name: _masked(sample, secret) for sample in table.samples if sample.heading.is_declared}
    samples = list(shown.values())[:_MOST_COLUMNS]
    answer = ask(settings, cooldown, prompt.INSTRUCTIONS, prompt.question(samples, table.height))
    proposals = [each for each in _read(answer) if each.column in shown and each.error_type in list(ErrorType)]
    if not proposals:
        return
    cells = _cells(table, samples, proposals, secret)
    results = run_confined(cells, [each.predicate for each in proposals], settings.sql_timeout)
    for proposal, result in zip(proposals, results, strict=True):
        if not isinstance(result, str):
            yield from _pattern(table.whole(shown[proposal.column]), proposal, result)
    if causes := [result for result in results if isinstance(result, str)]:
        raise Refused(f"{len(causes)} of the model's {len(results)} predicates could not be run ({causes[0]}).")


def _masked(column: SearchedColumn, secret: bytes) -> SearchedColumn:
    return replace(column, values=pa.chunked_array([mask(chunk, secret) for chunk in column.values.chunks]))


def _read(answer: str) -> list[Proposal]:
    """Models wrap their JSON in prose and code fences, and some think aloud first."""
    start = re.search(r'\{\s*"findings"\s*:\s*\[', answer := answer.rpartition("</think>")[2])
    try:
        entries = json.JSONDecoder().raw_decode(answer[start.start() :] if start else "")[0]["findings"]
        fields = [[each.get(key) for key in ("column", "errorType", "description", "predicate")] for each in entries]
    except (AttributeError, RecursionError, TypeError, ValueError):
        raise Refused("The model's answer is not the JSON that it was asked for.") from None
    complete = [Proposal(*each) for each in fields if all(isinstance(field, str) for field in each)]
    return [each for each in complete if len(each.predicate) <= _LONGEST_PREDICATE][:_MOST_PROPOSALS]


def _cells(
    table: SearchedTable, samples: Sequence[SearchedColumn], proposals: Sequence[Proposal], secret: bytes
) -> pa.Table:
    """Every row of the columns that the predicates name."""
    named = " ".join(f"{each.column} {each.predicate}".lower() for each in proposals)
    cells: dict[str, pa.Array] = {}
    for sample in samples:
        if re.search(rf"\b{sample.name}({prompt.TEXT_SUFFIX})?\b", named):
            cells |= _typed(_masked(table.whole(sample), secret), sample.is_measure)
    return pa.table(cells)


def _typed(column: SearchedColumn, is_measure: bool) -> Mapping[str, pa.Array]:
    codes = pa.array(column.codes, mask=column.codes == 0)
    text = pa.DictionaryArray.from_arrays(codes, as_published(column.values).combine_chunks())
    if not is_measure:
        return {column.name: text}
    amounts = column.amounts()
    return {column.name: pa.array(amounts, mask=np.isnan(amounts)), column.name + prompt.TEXT_SUFFIX: text}


def _pattern(column: SearchedColumn, proposal: Proposal, is_wrong: Flags) -> Iterator[Pattern]:
    is_empty = column.codes == 0
    # An empty cell is an error only in the light of another, so a test for emptiness alone finds nothing.
    if proposal.error_type != ErrorType.CONSISTENCY or is_wrong[is_empty].all():
        is_wrong = is_wrong & ~is_empty
    # What holds for most of a column describes it, and is no error in it.
    if is_wrong.sum() <= column.filled / 2:
        claim, predicate = (textwrap.shorten(text, 300) for text in (proposal.description, proposal.predicate))
        description = f"{claim} (Proposed by a language model; the rows where {predicate}.)"
        yield Pattern(column, ErrorType(proposal.error_type), description, np.flatnonzero(is_wrong))
