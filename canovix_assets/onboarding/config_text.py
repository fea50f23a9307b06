"""Writing a draft as YAML, with the comments that a person needs in order to edit it."""

import math
import os
import tempfile
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from canovix_assets.config.loading import load_config
from canovix_assets.errors import ConfigError
from canovix_assets.normalize.names import find_header
from canovix_assets.onboarding.candidates import Candidate, as_id
from canovix_assets.onboarding.drafts import Draft
from canovix_assets.phrases import shortened
from canovix_assets.pipeline.job import ServedColumn

_WIDTH = 118
#: For a column of this name, the derived column that is worth offering, and its `canonical`.
_LOOKUPS = {
    "county": ("county_plate", "county"),
    "manufacturer": ("manufacturer_canonical", "manufacturer"),
    "tax_id": ("valid_tax_id", "cui"),
    "phone": ("phone_e164", "phone"),
    "website": ("domain", "domain"),
}


def config_text(dataset_id: str, candidate: Candidate, draft: Draft) -> str:
    sections = (
        _opening(dataset_id, candidate, draft),
        _source(candidate),
        _format(draft),
        _columns(draft),
        _key(draft),
    )
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _inline(value: object) -> str:
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf)
    return text.strip()[1:-1]


def _one_line(text: str) -> str:
    """A file's own words must not be able to end a comment."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(_one_line(text), _WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def _block(name: str, keys: Mapping[str, Any]) -> list[str]:
    return [f"{name}:", *(f"  {key}: {_inline(value)}" for key, value in keys.items())]


def _opening(dataset_id: str, candidate: Candidate, draft: Draft) -> Iterator[str]:
    report, title = draft.report, candidate.keys["title"]
    yield from _comment(
        f"Drafted from {candidate.file.name}: {report['rows_served']:,} rows served, {report['rows_set_aside']:,} set "
        f"aside, {report['rows_rejected']:,} rejected."
    )
    yield f"# To load it: canovix ingest {dataset_id}"
    for warning in filter(None, (draft.gate_failure, *report["warnings"][:10])):
        yield from _comment(f"CHECK: {warning}")
    yield f"id: {dataset_id}"
    yield f"title: {_inline(f'{title} ({draft.label})' if draft.label else title)}"
    yield "# description: What one row stands for."


def _source(candidate: Candidate) -> Iterator[str]:
    yield from _block("source", candidate.keys["source"])
    if "releases" in candidate.keys:
        yield "# `snapshot` serves the newest release. For monthly figures use `series`, which serves them all."
        yield f"releases: {candidate.keys['releases']}"
    elif candidate.file.path:
        yield "# For a file each month or year, make `path` a glob, and serve the newest (snapshot) or all (series):"
        yield "# releases: series"


def _format(draft: Draft) -> Iterator[str]:
    if draft.format:
        yield "# What is not given here is detected anew in each file."
        yield from _block("format", draft.format)


def _columns(draft: Draft) -> Iterator[str]:
    yield "# `name` is yours to change, and `source` is the header as published. Delete a line to leave its column out."
    yield "# Types: text, integer, decimal, date, timestamp, boolean. Rules: required, min, max, allowed, pattern."
    yield "columns:"
    headers = draft.headers
    entries = [f"  - {_inline(_entry(column, index, headers))}" for index, column in enumerate(draft.columns)]
    width = min(max(map(len, entries)), 96)
    for entry, column, values in zip(entries, draft.columns, draft.sample, strict=True):
        yield f"{entry:{width}}  # {_remark(values, draft.report['columns'][column.name])}"
    yield from _lookups([column.name for column in draft.columns])


def _entry(column: ServedColumn, index: int, headers: Sequence[str]) -> dict[str, object]:
    header = headers[index]
    # A header that holds a personal number arrives here masked, and would not match the file's.
    is_findable = header and "CNP-" not in header and find_header(header, headers) == index
    entry = {"name": column.name, "source": header if is_findable else index + 1, "type": column.type}
    return entry | ({"unit": column.unit} if column.unit else {})


def _remark(values: Sequence[object], counts: Mapping[str, Any]) -> str:
    examples = list(dict.fromkeys(str(value) for value in values if value is not None))[:2]
    remarks = [" | ".join(shortened(text, 24) for text in examples)]
    remarks += [f"{counts['nulls']:,} empty"] if counts["nulls"] else []
    remarks += [f"{counts['cast_failed']:,} unreadable"] if counts["cast_failed"] else []
    return _one_line("; ".join(filter(None, remarks)))


def _lookups(names: Sequence[str]) -> Iterator[str]:
    offered = [(name, *_LOOKUPS[name]) for name in names if name in _LOOKUPS and _LOOKUPS[name][0] not in names]
    if offered:
        yield "  # One spelling for each value, to join with other datasets:"
    for name, derived, canonical in offered:
        yield f"  # - {{name: {derived}, from: {name}, canonical: {canonical}}}"


def _key(draft: Draft) -> Iterator[str]:
    if draft.key:
        yield "# Unique in this file. A row that repeats the key is rejected, so delete it if that may rightly happen."
        yield f"key: {_inline(list(draft.key))}"
    else:
        yield "# No code or leading label is unique here. A key rejects duplicates, and gives records a history."
        yield "# key: []"


def id_of(base: str, draft: Draft) -> str:
    return f"{base}_{as_id('x', draft.label)[2:]}".rstrip("_") if draft.label else base


def unused(dataset_id: str, taken: Collection[str]) -> str:
    choices = (f"{dataset_id}_{number}" if number > 1 else dataset_id for number in range(1, len(taken) + 2))
    return next(choice for choice in choices if choice not in taken)


def write_config(folder: Path, dataset_id: str, candidate: Candidate, draft: Draft) -> Path:
    """The file appears whole and valid, or not at all."""
    file = folder / f"{dataset_id}.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as aside:
        pending = Path(aside, file.name)
        pending.write_text(config_text(dataset_id, candidate, draft), "utf-8")
        try:
            load_config(pending)
        except ConfigError as fault:
            raise ConfigError(str(fault).replace(str(pending), file.name)) from None
        if os.path.lexists(file):
            raise ConfigError(f"{file} exists already, and a config is never overwritten.")
        pending.rename(file)
    return file
