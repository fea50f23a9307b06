"""The records of a JSON or JSON Lines file, streamed by ijson."""

import codecs
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import ijson
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.normalize.floats import without_binary_tails
from canovix_assets.normalize.typed_cells import BOOLEAN, NUMBER
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.dialect import copy_as_utf8, detect_encoding
from canovix_assets.reading.records.spool import FROM_PARENT, Batch, check_fields, choose, in_batches
from canovix_assets.reading.signatures import JSON, NotATable

CUT_SHORT = ProblemKind("json_cut_short", "The JSON ends in the middle, so the file was cut short. Download it again.")
INVALID = ProblemKind("json_invalid", "The file is not valid JSON ({cause}).", public="The file is not valid JSON.")

#: The name of the list that is the whole file, or whose items are its lines.
ROOT = "$"
Record = dict[str, Any]


def read(path: Path, format: Format, scratch: Path) -> Iterator[Batch]:
    encoding = format.encoding or detect_encoding(path)
    source = _Source(path if encoding in ("utf-8", "utf-8-sig") else copy_as_utf8(path, encoding, scratch))
    try:
        for records in in_batches(_records(source, format.records)):
            yield _flattened(records)
    except ijson.JSONError as fault:
        cause = fault.args[0].decode(errors="replace") if isinstance(fault.args[0], bytes) else str(fault)
        # yajl has one exception for both faults, and says which in its first line.
        raise Refused(
            CUT_SHORT() if "premature EOF" in cause else INVALID(cells={"cause": cause.split("\n")[0]})
        ) from None
    except (UnicodeError, RecursionError) as fault:
        raise Refused(INVALID(cells={"cause": type(fault).__name__})) from None


class _Source:
    """A file of JSON in UTF-8, which can be parsed from its start any number of times."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as stream:
            head = stream.read(1 << 20)
        self._start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        self.is_list = head[self._start :].lstrip().startswith(b"[")

    def parsed(self, parser: Callable[..., Iterator[Any]], *prefix: str) -> Iterator[Any]:
        with self._path.open("rb") as stream:
            stream.seek(self._start)
            yield from parser(stream, *prefix, multiple_values=True)


def _records(source: _Source, wanted: str | None) -> Iterator[Record]:
    if source.is_list and wanted in (None, ROOT):
        return _as_records(*_under_header(source.parsed(ijson.items, "item")))
    lists, objects = _survey(source, stops_at_lines=wanted in (None, ROOT))
    # CKAN's datastore describes the columns of its `records` in a list beside them.
    described = {
        name: f"{name.removesuffix('records')}fields" for name in lists if name.rpartition(".")[2] == "records"
    }
    if wanted is None:
        if not lists and not objects:
            raise NotATable(JSON())
        tables = {name: count for name, count in _outermost(lists).items() if name not in described.values()}
        # With no list at all, an object of objects holds the records under their keys.
        wanted = choose(tables or objects, None)
    name = _resolve(wanted, {**objects, **lists})
    if name not in lists:
        return _keyed(source.parsed(ijson.kvitems, "" if name == ROOT else name))
    outer = ROOT if ROOT in lists else min((each for each in lists if f"{name}.".startswith(f"{each}.")), key=len)
    if outer == ROOT:
        items = source.parsed(ijson.items, "item" if source.is_list else "")
    else:
        items = source.parsed(ijson.items, f"{outer}.item")
    if name != outer:
        keys = name.removeprefix(f"{outer}.").split(".")
        return _nested(_as_records(items), keys, parent="parent" if outer == ROOT else outer)
    if described.get(name) in lists:
        fields = _as_records(next(source.parsed(ijson.items, described[name])))
        return _as_records(items, [str(each.get("id", number)) for number, each in enumerate(fields, 1)])
    return _as_records(*_under_header(items))


def _keyed(pairs: Iterable[tuple[str, Any]]) -> Iterator[Record]:
    for key, value in pairs:
        fields = value if isinstance(value, dict) else {"value": value}
        yield {"_key" if "key" in fields else "key": key, **fields}


def _under_header(items: Iterator[Any]) -> tuple[Iterator[Any], list[str]]:
    """Rows that are lists may start with their names: distinct words, over a row with a number. Splits those off."""
    first = list(islice(items, 2))
    if len(first) == 2 and all(isinstance(row, list) for row in first):
        names, below = first
        are_words = all(isinstance(name, str) and any(map(str.isalpha, name)) for name in names)
        has_number = any(value is not None and not any(map(str.isalpha, str(value))) for value in below)
        if are_words and has_number and len(set(names)) == len(names):
            return chain([below], items), names
    return chain(first, items), []


def _outermost(counts: dict[str, int]) -> dict[str, int]:
    """Without the paths that lie inside others."""
    prefixes = tuple(f"{path}." for path in counts)
    return {path: count for path, count in counts.items() if not path.startswith(prefixes)}


def _resolve(wanted: str, counts: dict[str, int]) -> str:
    """A list is named by its whole path, or by the end of it if no other ends so."""
    ending = [name for name in counts if name.endswith(f".{wanted}")]
    if wanted in counts:
        return wanted
    return ending[0] if len(ending) == 1 else choose(counts, wanted)


def _survey(source: _Source, *, stops_at_lines: bool) -> tuple[dict[str, int], dict[str, int]]:
    """By path, the number of records in each list of them, and in each outermost object that holds only objects."""
    outline, key = _Outline(), ""
    for event, value in source.parsed(ijson.basic_parse):
        if event == "map_key":
            key = value
        elif event in ("end_map", "end_array"):
            outline.close()
        elif event in ("start_map", "start_array"):
            outline.open(key, is_list=event == "start_array")
            if stops_at_lines and outline.roots > 1:
                return {ROOT: outline.roots}, {}
        elif outline.inside and not outline.lists_open:
            outline.with_plain_fields.add(outline.inside[-1][0])
    if outline.roots > 1:
        outline.lists[ROOT] = outline.roots
    keyed = {
        path: count for path, count in outline.objects.items() if count > 1 and path not in outline.with_plain_fields
    }
    return outline.lists, {ROOT: keyed[ROOT]} if ROOT in keyed else _outermost(keyed)


@dataclass
class _Outline:
    """The containers of a file, by their paths, as far as it has been read."""

    #: How many containers each list holds, and how many objects each object outside any list.
    lists: Counter[str] = field(default_factory=Counter)
    objects: Counter[str] = field(default_factory=Counter)
    with_plain_fields: set[str] = field(default_factory=set)
    #: The path of each container that is still open, and whether it is a list.
    inside: list[tuple[str, bool]] = field(default_factory=list)
    lists_open: int = 0
    roots: int = 0

    def open(self, key: str, *, is_list: bool) -> None:
        path, is_in_list = self.inside[-1] if self.inside else (ROOT, False)
        if not self.inside:
            self.roots += 1
        elif is_in_list:
            self.lists[path] += 1
        else:
            if not self.lists_open and not is_list:
                self.objects[path] += 1
            path = key if path == ROOT else f"{path}.{key}"
        self.inside.append((path, is_list))
        self.lists_open += is_list

    def close(self) -> None:
        self.lists_open -= self.inside.pop()[1]


def _as_records(items: Iterable[Any], names: Sequence[str] = ()) -> Iterator[Record]:
    """The items as objects. The fields of one that is a list take the `names`, or else numbers."""
    for item in items:
        if isinstance(item, dict):
            yield item
        elif isinstance(item, list):
            unnamed = (f"column_{number + 1}" for number in range(len(names), len(item)))
            yield dict(zip(chain(names, unnamed), item, strict=False))
        else:
            yield {"value": item}


def _nested(records: Iterable[Record], keys: list[str], parent: str) -> Iterator[Record]:
    """The records that lie under these keys of each record. Each carries its parent's plain fields."""
    for record in records:
        inner = record.get(keys[0])
        if not isinstance(inner, list | dict):
            continue
        carried = {key: value for key, value in record.items() if not isinstance(value, list | dict)}
        children = _as_records(inner if isinstance(inner, list) else [inner])
        for child in _nested(children, keys[1:], keys[0]) if keys[1:] else children:
            yield {**child, **{f"{FROM_PARENT}{parent}.{key}": value for key, value in carried.items()}}


def _flattened(records: list[Record], prefix: str = "") -> Batch:
    """Each field as a column. The fields of an object inside a record are named by their path: `county.name`."""
    names = list(dict.fromkeys(chain.from_iterable(records)))
    check_fields(names)
    batch: Batch = {}
    for name in names:
        values = list(map(dict.get, records, repeat(name)))
        kinds = set(map(type, values)) - {type(None)}
        columns = {}
        if dict in kinds:
            columns = _flattened([value if type(value) is dict else {} for value in values], f"{prefix}{name}.")
            values = [None if type(value) is dict else value for value in values]
        if kinds != {dict}:
            columns[prefix + name] = _as_text(values, kinds - {dict})
        for path, column in columns.items():
            # `{"a.b": 1, "a": {"b": 2}}` has two fields of one path.
            batch[f"{path} (2)" if path in batch else path] = column
    return batch


def _as_text(values: list[Any], kinds: set[type]) -> pa.Array:
    if kinds <= {str}:
        return pa.array(values, pa.string())
    if kinds == {int} and max(map(abs, filter(None, values)), default=0) < 2**63:
        return pa.array(values, pa.int64()).cast(pa.string())
    if kinds <= {int, Decimal}:
        digits = without_binary_tails(pa.array([None if value is None else str(value) for value in values]))
        return pc.binary_join_element_wise(NUMBER, digits, "")
    return pa.array([_written(value) for value in values], pa.string())


def _written(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return BOOLEAN + str(value).lower()
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False, default=float) if value else None
    return f"{NUMBER}{value}"
