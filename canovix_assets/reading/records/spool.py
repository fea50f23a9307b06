"""Writing records out as a CSV file whose first row names their fields."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.csv

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.grid import Dialect, TextFile
from canovix_assets.reading.signatures import EMPTY, NotATable

T = TypeVar("T")
#: Some records, as one array of text for each field. Typed values are behind the marks of `normalize.typed_cells`.
Batch = dict[str, pa.Array]
#: In a batch, it starts the name of a field that a record takes from its parent. It is a Unicode noncharacter.
FROM_PARENT = "\ufdd4"

SEVERAL_LISTS = ProblemKind(
    "several_record_lists",
    "The file holds several kinds of record: {found}. Choose one with `format: {{records: {first}}}`.",
    public="The file holds several kinds of record. Choose one with `format.records`.",
)
NO_SUCH_RECORDS = ProblemKind(
    "no_such_records",
    "The file has no records under `format.records: {wanted}`. It has {found}.",
    public="The file has no records under `format.records: {wanted}`.",
)
TOO_MANY_FIELDS = ProblemKind(
    "too_many_fields", "Its records have more than {limit:,} different fields, which is the limit for columns."
)
_BATCH_RECORDS = 10_000


def read_records(path: Path, container: str, format: Format, scratch: Path) -> TextFile:
    """The file's records as a CSV file in `scratch`. The module named for the container has the reader."""
    reader = import_module(f"{__package__}.{container.removesuffix('_records')}")
    return _write_csv(reader.read(path, format, scratch), scratch)


def choose(counts: Mapping[str, int], wanted: str | None) -> str:
    """The one kind of record that the file holds, when the config names none. Otherwise a refusal lists them."""
    if wanted is None and len(counts) == 1:
        return next(iter(counts))
    names = sorted(counts, key=counts.__getitem__, reverse=True)
    found = [f"{name} ({counts[name]:,})" for name in names[:20]] or ["none"]
    formats = [{"records": name} for name in names]
    if wanted is None:
        raise Refused(SEVERAL_LISTS(cells={"found": found, "first": names[0]}), formats=formats)
    raise Refused(NO_SUCH_RECORDS(wanted=wanted, cells={"found": found}), formats=formats)


def in_batches(records: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(records)
    while batch := list(islice(remaining, _BATCH_RECORDS)):
        yield batch


def check_fields(names: Sequence[object]) -> None:
    if len(names) > limits.MAX_COLUMNS:
        raise Refused(TOO_MANY_FIELDS(limit=limits.MAX_COLUMNS))


def _write_csv(batches: Iterable[Batch], scratch: Path) -> TextFile:
    """A field may first appear in the last record, so the batches wait on disk until every name is known."""
    scratch.mkdir(parents=True, exist_ok=True)
    names: dict[str, None] = {}
    with tempfile.TemporaryFile(dir=scratch) as waiting:
        count = 0
        for batch in filter(None, batches):
            names |= dict.fromkeys(batch)
            check_fields(list(names))
            table = pa.table(batch)
            with pa.ipc.new_stream(waiting, table.schema) as writer:
                writer.write_table(table)
            count += 1
        if not count:
            raise NotATable(EMPTY())
        waiting.seek(0)
        schema = pa.schema([(name.removeprefix(FROM_PARENT), pa.string()) for name in names])
        with (
            tempfile.NamedTemporaryFile(dir=scratch, prefix="records-", delete=False) as file,
            pyarrow.csv.CSVWriter(file, schema) as csv_writer,
        ):
            for _ in range(count):
                table = pa.ipc.open_stream(waiting).read_all()
                absent, present = pa.nulls(len(table), pa.string()), set(table.column_names)
                csv_writer.write_table(
                    pa.table([table[name] if name in present else absent for name in names], schema=schema)
                )
    parent_fields = frozenset(index for index, name in enumerate(names) if name.startswith(FROM_PARENT))
    return TextFile(Path(file.name), Dialect("utf-8", ",", '"'), "utf-8", parent_fields=parent_fields)
