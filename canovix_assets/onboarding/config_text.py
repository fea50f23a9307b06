"""Writing a draft as YAML, with the comments that a person needs in order to edit it."""

import math
import os
import tempfile
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from canovix_assets.config.loading import load_config
from canovix_assets.disk import replacing
from canovix_assets.errors import ConfigError
from canovix_assets.layout.captions import SEPARATOR
from canovix_assets.onboarding.candidates import Candidate, as_id
from canovix_assets.onboarding.drafts import Draft, DraftColumn
from canovix_assets.phrases import shortened
from canovix_assets.semantics.personal import redact

_WIDTH = 118
_LONGEST_TITLE = 200
#: For a column of this name, the derived column that is worth offering, and its `canonical`.
_LOOKUPS = {
    "county": ("county_plate", "county"),
    "manufacturer": ("manufacturer_canonical", "manufacturer"),
    "tax_id": ("valid_tax_id", "cui"),
    "phone": ("phone_e164", "phone"),
    "website": ("domain", "domain"),
}
#: Ends a list of paths. `onboard` changes no config without this line, and no other line of a config.
_END_OF_PATHS = "    # `canovix onboard` adds the folder's new files of this table above this line.\n"


@dataclass(frozen=True)
class NewConfig:
    """A config that is yet to be written."""

    id: str
    title: str
    candidate: Candidate
    draft: Draft


def new_config(base_id: str, candidate: Candidate, draft: Draft, taken: Collection[str]) -> NewConfig:
    """A table's config, under an id that is not `taken`, and titled by its caption if it has one."""
    label = as_id("x", draft.label)[2:]
    dataset_id = f"{base_id}_{label}" if label else base_id
    return NewConfig(unused(dataset_id, taken), _title(candidate, draft), candidate, draft)


def _title(candidate: Candidate, draft: Draft) -> str:
    caption = draft.report["title"]
    # A package's or a page's title holds for every release, where a caption may name this one's period.
    if caption and candidate.releases is None:
        paragraphs = caption.split(SEPARATOR)
        # The innermost captions tell it from its neighbours, so a long title loses its outermost.
        while len(paragraphs) > 1 and len(": ".join(paragraphs)) > _LONGEST_TITLE:
            del paragraphs[0]
        return shortened(": ".join(paragraphs), _LONGEST_TITLE)
    return f"{candidate.title} ({draft.label})" if draft.label else candidate.title


def unused(dataset_id: str, taken: Collection[str]) -> str:
    """The id itself, or else with the first number that makes it new."""
    if dataset_id not in taken:
        return dataset_id
    return next(f"{dataset_id}_{number}" for number in count(2) if f"{dataset_id}_{number}" not in taken)


def write_config(folder: Path, config: NewConfig) -> Path:
    """Write the file whole and valid, or not at all. An existing file is never replaced."""
    file = folder / f"{config.id}.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as aside:
        pending = Path(aside, file.name)
        pending.write_text(_config_text(config), "utf-8")
        try:
            load_config(pending)
        except ConfigError as fault:
            raise ConfigError(str(fault).replace(str(pending), file.name)) from None
        if os.path.lexists(file):
            raise ConfigError(f"{file} exists already, and a config is never overwritten.")
        pending.rename(file)
    return file


def takes_new_paths(file: Path) -> bool:
    return _END_OF_PATHS in file.read_text("utf-8", "replace")


def add_path(file: Path, path: str) -> None:
    """Add a path to the list of a config that `takes_new_paths`."""
    text = file.read_text("utf-8")
    with replacing(file) as pending:
        pending.write_text(text.replace(_END_OF_PATHS, f"    - {_inline(path)}\n{_END_OF_PATHS}", 1), "utf-8")


def _config_text(config: NewConfig) -> str:
    draft = config.draft
    sections = (_opening(config), _source(config.candidate), _format(draft), _columns(draft), _key(draft))
    texts = ["\n".join(lines) for lines in sections]
    return "\n\n".join(filter(None, texts)) + "\n"


def _opening(config: NewConfig) -> Iterator[str]:
    draft, report = config.draft, config.draft.report
    yield from _comment(
        f"Drafted from {config.candidate.file.name}: {report['rows_served']:,} rows served, "
        f"{report['rows_set_aside']:,} set aside, {report['rows_rejected']:,} rejected."
    )
    yield f"# To load it: canovix ingest {config.id}"
    for warning in filter(None, (draft.gate_failure, *report["warnings"][:10])):
        yield from _comment(f"CHECK: {warning}")
    yield f"id: {config.id}"
    yield f"title: {_inline(redact([config.title])[0])}"
    yield "# description: What one row stands for."


def _source(candidate: Candidate) -> Iterator[str]:
    paths = candidate.source.get("path")
    if isinstance(paths, list):
        yield from ("source:", "  path:", *(f"    - {_inline(path)}" for path in paths), _END_OF_PATHS.rstrip("\n"))
    else:
        yield from _mapping("source", candidate.source)
    if candidate.releases:
        yield "# `series` serves every release, as monthly figures need. `snapshot` serves only the newest."
        yield f"releases: {candidate.releases}"
    elif candidate.file.path:
        yield "# For a file each month or year, make `path` a glob, and serve the newest (snapshot) or all (series):"
        yield "# releases: series"


def _format(draft: Draft) -> Iterator[str]:
    if draft.format:
        yield "# What is not given here is detected anew in each file."
        yield from _mapping("format", draft.format)
    if isinstance(draft.format.get("table"), int):
        yield "# CHECK: no caption singles this table out. In another file, its number may stand for another table."
    if draft.is_long:
        yield "# The columns of periods or age bands become rows. `canovix scaffold --wide` keeps them as columns."
        yield "unpivot: auto"


def _columns(draft: Draft) -> Iterator[str]:
    yield "# `name` is yours to change, and `source` is the header as published. Delete a line to leave its column out."
    yield "# Types: text, integer, decimal, date, timestamp, boolean. Rules: required, min, max, allowed, pattern."
    yield "columns:"
    entries = [f"  - {_inline(_entry(column))}" for column in draft.columns]
    width = min(max(map(len, entries)), 96)
    for entry, column in zip(entries, draft.columns, strict=True):
        yield f"{entry:{width}}  # {_remark(column, draft.report['columns'].get(column.name, {}))}"
    yield from _suggested_lookups([column.name for column in draft.columns])


def _entry(column: DraftColumn) -> dict[str, object]:
    source = list(column.sources) if len(column.sources) > 1 else column.sources[0]
    entry = {"name": column.name, "source": source, "type": column.type, "unit": column.unit}
    return {key: value for key, value in (entry | {"optional": column.optional}).items() if value}


def _remark(column: DraftColumn, counts: Mapping[str, Any]) -> str:
    """Two of the column's values, and how many are empty or unreadable."""
    examples = list(dict.fromkeys(str(value) for value in column.sample if value is not None))[:2]
    remarks = [" | ".join(shortened(text, 24) for text in examples)]
    if counts.get("nulls"):
        remarks.append(f"{counts['nulls']:,} empty")
    if counts.get("cast_failed"):
        remarks.append(f"{counts['cast_failed']:,} unreadable")
    return _one_line("; ".join(filter(None, remarks)))


def _suggested_lookups(names: Sequence[str]) -> Iterator[str]:
    offered = [name for name in names if name in _LOOKUPS and _LOOKUPS[name][0] not in names]
    if offered:
        yield "  # One spelling for each value, to join with other datasets:"
    for name in offered:
        derived, canonical = _LOOKUPS[name]
        yield f"  # - {{name: {derived}, from: {name}, canonical: {canonical}}}"


def _key(draft: Draft) -> Iterator[str]:
    if draft.key:
        yield "# Unique in this file. A row that repeats the key is rejected, so delete it if that may rightly happen."
        yield f"key: {_inline(list(draft.key))}"
    else:
        yield "# No code or leading label is unique here. A key rejects duplicates, and gives records a history."
        yield "# key: []"


def _mapping(name: str, keys: Mapping[str, Any]) -> list[str]:
    return [f"{name}:", *(f"  {key}: {_inline(value)}" for key, value in keys.items())]


def _inline(value: object) -> str:
    """A value as YAML on one line."""
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf)
    return text.strip()[1:-1]


def _comment(text: str) -> list[str]:
    return textwrap.wrap(_one_line(text), _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _one_line(text: str) -> str:
    """A file's own words must not be able to end a comment."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
