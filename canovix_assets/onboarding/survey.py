"""Finding every table in a file: the one that `clean` reads, those on other sheets, and the blocks of a sheet."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.refusals.wording import NoTableOnSheet
from canovix_assets.layout.table import locate
from canovix_assets.layout.words import is_about_others
from canovix_assets.normalize.names import column_names
from canovix_assets.onboarding.drafts import Draft, draft_table
from canovix_assets.reading.containers import open_documents
from canovix_assets.reading.grid import Sheet, TextFile
from canovix_assets.reading.text import TextReader

_MOST_BLOCKS = 60
#: A block of stacked tables may itself be tables side by side.
_MOST_CUTS = 2


@dataclass
class Survey:
    drafts: list[Draft] = field(default_factory=list)
    #: Why each other sheet or block gave no draft.
    left_out: list[str] = field(default_factory=list)

    def add(self, path: Path, format: Mapping[str, Any], label: str, cuts: int) -> None:
        """`cuts` is how many times more a table may be cut into blocks."""
        try:
            self.drafts.append(replace(draft_table(path, format), label=label))
        except Refused as refusal:
            if cuts and _has_blocks(refusal):
                self.add_blocks(path, refusal, label, cuts)
            else:
                self.left_out.append(str(refusal))

    def add_blocks(self, path: Path, refusal: Refused, label: str, cuts: int) -> None:
        for number, format in enumerate(refusal.formats[:_MOST_BLOCKS], 1):
            self.add(path, format, f"{label} {number}".strip(), cuts - 1)
        if len(refusal.formats) > _MOST_BLOCKS:
            self.left_out.append(f"Only the first {_MOST_BLOCKS} of {len(refusal.formats)} blocks were drafted.")


def survey(path: Path, hints: Mapping[str, Any], *, into_blocks: bool) -> Survey:
    """Raises the file's own refusal when it gives no draft. A hint that points at one table keeps to that table."""
    found, cuts, names = Survey(), _MOST_CUTS if into_blocks else 0, None
    try:
        first = draft_table(path, hints)
    except Refused as refusal:
        if cuts and _has_blocks(refusal):
            found.add_blocks(path, refusal, "", cuts)
        if not found.drafts:
            raise
        taken = {_label(format) for format in refusal.formats}
    else:
        found.drafts.append(first)
        if not first.report["files"][0]["skipped"]:
            return found
        taken, names = set(first.report["files"][0]["sheets"]), sorted(column_names(first.headers))
    if hints.keys() <= {"encoding", "delimiter", "quote", "member"}:
        for place in list(_other_tables(path, Format(**hints), taken, names)):
            found.add(path, {**hints, **place}, _label(place), cuts)
    return found


def _has_blocks(refusal: Refused) -> bool:
    """A single `format` is a doubt for a person to settle, such as whether to read a form as a table."""
    return len(refusal.formats) > 1


def _label(place: Mapping[str, Any]) -> str:
    """As the report names a sheet."""
    return "/".join(place[key] for key in ("member", "sheet") if place.get(key))


def sheets_in(path: Path, format: Format) -> Iterator[tuple[dict[str, str], Sheet]]:
    """Each visible sheet that has cells, with the `format:` keys that choose it."""
    with tempfile.TemporaryDirectory(prefix="canovix-") as scratch:
        for document in open_documents(path, format, Path(scratch))[0]:
            content = document.content
            for sheet in [TextReader(content).sheet()] if isinstance(content, TextFile) else content:
                place = {"member": document.member, "sheet": sheet.name}
                if sheet.height and not sheet.is_hidden:
                    yield {key: value for key, value in place.items() if value}, sheet


def _other_tables(path: Path, format: Format, taken: set[str], names: list[str] | None) -> Iterator[dict[str, str]]:
    for place, sheet in sheets_in(path, format):
        if (
            _label(place) not in taken
            and not is_about_others(_label(place))
            and _is_another_table(sheet, format, names)
        ):
            yield place


def _is_another_table(sheet: Sheet, format: Format, names: list[str] | None) -> bool:
    """Notes have no header or one column. A sheet under the first table's header continues or repeats it."""
    try:
        located = locate(sheet, format)
    except Refused as refusal:
        return not isinstance(refusal, NoTableOnSheet)
    own = column_names([*located.headers, *(["section"] if located.sections else [])])
    return bool(located.header_rows) and len(located.headers) > 1 and sorted(own) != names
