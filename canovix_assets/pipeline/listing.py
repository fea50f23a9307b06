"""`canovix.tables`: every table of a file, with what is printed around it."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from canovix_assets.errors import Refused
from canovix_assets.layout.choice import expression_for
from canovix_assets.layout.listing import Entry, breakdowns
from canovix_assets.limits import check_file_size
from canovix_assets.normalize.names import fold
from canovix_assets.pipeline.clean import cleaning, file_at, spec_of
from canovix_assets.pipeline.job import Loaded, Surroundings
from canovix_assets.pipeline.opening import OpenFile, redacting
from canovix_assets.problems import ProblemKind
from canovix_assets.semantics.personal import redact

NO_TABLES = ProblemKind("no_tables", "{name} holds no table.")


@dataclass(frozen=True)
class ListedTable:
    """One table of a file. Rows count from 1, as in a spreadsheet."""

    #: What `format.table` calls it.
    number: int
    #: Its file inside a ZIP.
    member: str | None
    sheet: str | None
    #: The captions printed above it, the sheet's own included, parted by ` > `.
    title: str | None
    #: The last of those, when it stands over this table alone.
    caption: str | None
    #: The unit printed above it.
    unit: str | None
    headers: tuple[str, ...]
    #: The first row below the header.
    first_row: int
    #: The row of its last record or total. None for a table so long that it is streamed.
    last_row: int | None
    #: For one breakdown of a table that counts the same things in several ways, the number of that table.
    part_of: int | None


def tables(path: str | os.PathLike[str], *, format: Mapping[str, Any] | None = None) -> list[ListedTable]:
    """Every table of each sheet and member of a file. `format` may say how to read it, such as its `encoding`."""
    with opened(file_at(path), format or {}) as file:
        return [describe(file, entry) for entry in all_entries(file)]


@contextmanager
def opened(path: Path, format: Mapping[str, Any]) -> Iterator[OpenFile]:
    """The file, read once for as many listings and loads as the block makes."""
    try:
        check_file_size(path.name, path.stat().st_size)
        path.open("rb").close()
    except OSError as fault:
        raise Refused(f"{path}: {fault.strerror}.") from None
    with tempfile.TemporaryDirectory(prefix="canovix-") as scratch, redacting():
        yield OpenFile(path, spec_of({"format": dict(format)}).format, Path(scratch), in_full=True)


@contextmanager
def cleaning_all(path: Path, config: Mapping[str, Any]) -> Iterator[list[tuple[ListedTable, Loaded | Refused]]]:
    """Each table of a file with its load, whose parts last until the block ends, or with why it is refused."""
    format = config.get("format") or {}
    with opened(path, format) as file, ExitStack() as loads:
        results: list[tuple[ListedTable, Loaded | Refused]] = []
        for entry in all_entries(file):
            table = describe(file, entry)
            if format.get("sheet") and fold(table.sheet or "").strip() != fold(format["sheet"]).strip():
                continue
            # The file is open already, so the keys that say how to read it have done their work.
            spec = spec_of({**config, "format": {"table": entry.number}})
            try:
                results.append((table, loads.enter_context(cleaning(path, spec, Surroundings(opened=file)))))
            except Refused as refusal:
                results.append((table, refusal))
        if not results:
            raise Refused(NO_TABLES(name=path.name))
        yield results


def all_entries(file: OpenFile) -> list[Entry]:
    """The file's tables, then their breakdowns."""
    return [*file.entries, *breakdowns(file.entries)]


def describe(file: OpenFile, entry: Entry) -> ListedTable:
    region = entry.region
    is_used = region.cells.is_filled[region.records].sum(axis=0) > 0
    headers = [header for header, used in zip(region.headers, is_used, strict=True) if header or used]
    own = region.captions.own
    title, caption = redact([region.title or "", own[-1] if own else ""])
    return ListedTable(
        number=entry.number,
        member=file.documents[entry.document].document.member,
        sheet=region.sheet.name,
        title=title or None,
        caption=caption or None,
        unit=region.unit,
        headers=tuple(redact(headers)),
        first_row=region.first_row + 1,
        last_row=int(region.records[-1]) + 1 if region.is_whole and len(region.records) else None,
        part_of=entry.part_of,
    )


def keys_for(file: OpenFile, entry: Entry) -> dict[str, object]:
    """The `format` keys by which a config finds this table again in the next release, wherever it has moved."""
    region = entry.region
    on_its_sheet = [other.region for other in file.entries if other.region.sheet is region.sheet]
    place = {"member": file.documents[entry.document].document.member, "sheet": region.sheet.name}
    place_keys: dict[str, object] = {key: value for key, value in place.items() if value}
    if len(on_its_sheet) == 1:
        return place_keys
    for keys, among in (({}, [other.region for other in file.entries]), (place_keys, on_its_sheet)):
        expression = expression_for(region, among)
        if expression and redact([expression]) == [expression]:
            return keys | {"table": expression}
    return {"table": entry.number}
