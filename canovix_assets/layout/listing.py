"""Every table of a file, numbered, and the choice among them that `format.table` makes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.captions import SEPARATOR
from canovix_assets.layout.choice import match_title, searched_text
from canovix_assets.layout.located import Breakdown, Located
from canovix_assets.layout.refusals import MOST_LISTED
from canovix_assets.layout.regions import Region
from canovix_assets.layout.sheets import is_front_matter, regions_or_refusal, sheet_named
from canovix_assets.layout.table import located
from canovix_assets.layout.weights import Role
from canovix_assets.normalize.names import snake_case
from canovix_assets.phrases import shortened
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.grid import Sheet

#: The header of the column that tells joined tables apart, where the expression's groups do not.
TITLE = "title"
_MOST_CAPTIONS = 4

NO_SUCH_TABLE = ProblemKind(
    "no_such_table",
    "No table fits `format.table` {wanted!r}. The file has {count:table|tables}:\n{tables}",
    public="No table fits `format.table` {wanted!r}. The file has {count:table|tables}.",
)
DIFFERENT_SHAPES = ProblemKind(
    "tables_of_different_shapes",
    "`format.table` {wanted!r} matches {count} tables, whose columns differ:\n{tables}\nMake it match fewer.",
    public="`format.table` {wanted!r} matches {count} tables, whose columns differ. Make it match fewer.",
)
SIDE_BY_SIDE = ProblemKind(
    "tables_side_by_side",
    "`format.table` {wanted!r} matches tables that stand side by side:\n{tables}\nLoad each by its number.",
    public="`format.table` {wanted!r} matches tables that stand side by side. Load each by its number.",
)
BREAKDOWNS_OF_ONE = ProblemKind(
    "breakdowns_of_one_table",
    "`format.table` {wanted!r} matches tables that count the same things:\n{tables}\nMake it match one.",
    public="`format.table` {wanted!r} matches tables that count the same things. Make it match one.",
)


@dataclass(frozen=True)
class Entry:
    """One table of a file."""

    number: int
    #: Its place among the file's documents.
    document: int
    region: Region
    #: For one breakdown of a table that counts the same things in several ways, the number of that table.
    part_of: int | None = None


def number_tables(documents: Iterable[Sequence[Sheet]], format: Format) -> list[Entry]:
    """The tables on each document's sheets. Covers, contents and notes are listed only if there is nothing else."""
    found = []
    refusals = []
    for document, sheets in enumerate(documents):
        for sheet in sheets:
            regions = regions_or_refusal(sheet, format)
            if isinstance(regions, Refused):
                refusals.append(regions)
            else:
                found += [(document, region) for region in regions if len(region.records)]
    has_form = any(refusal.formats for refusal in refusals)
    # Beside a form, what has no amounts is more of the form.
    found = [(document, region) for document, region in found if region.has_amounts or not has_form]
    found = [(document, region) for document, region in found if _is_data(region)] or found
    return [Entry(number, document, region) for number, (document, region) in enumerate(found, 1)]


def _is_data(region: Region) -> bool:
    return region.has_amounts or not is_front_matter(region)


def breakdowns(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Each breakdown that a table restates (by sex; by residence) as a table of its own, numbered after the others.

    They are found by the search for totals, which is why they come last: most choices never need it.
    """
    number = len(entries)
    for entry in entries:
        region = entry.region
        if not region.has_amounts or region.reading.ambiguous:
            continue
        for breakdown in located(region).breakdowns:
            number += 1
            yield Entry(number, entry.document, _region_of(breakdown, region), entry.number)


def _region_of(breakdown: Breakdown, whole: Region) -> Region:
    """A breakdown's rows, with the section label right above them. Its caption is its labels, or its first parts."""
    first = breakdown.first_row - 1
    record_above = whole.records[whole.records < first].max(initial=-1)
    labels = whole.body_rows(Role.SECTION)
    labels = labels[(labels > record_above) & (labels < breakdown.last_row)]
    is_headed = len(labels) > 0 and labels[0] < first
    rows = range(int(labels[0]) if is_headed else first, breakdown.last_row)
    headings = whole.cells.labels(labels[:_MOST_CAPTIONS]) if is_headed else []
    name = ": ".join(filter(None, (", ".join(heading.rstrip(":") for heading in headings), breakdown.name)))
    captions = replace(whole.captions, inherited=whole.captions.paragraphs, own=(name,))
    repeats = tuple(row for row in whole.repeats if row in rows)
    return replace(whole, rows=rows, first_row=rows.start, repeats=repeats, captions=captions)


def chosen_tables(entries: Sequence[Entry], format: Format) -> list[tuple[Entry, Located]]:
    """The tables that `format.table` chooses, each with the expression's named groups as its constant columns."""
    wanted = format.table
    matches = _matches(entries, format)
    if not matches:
        entries = [*entries, *breakdowns(entries)]
        matches = _matches(entries, format)
    if not matches:
        raise Refused(NO_SUCH_TABLE(wanted=wanted, count=len(entries), cells={"tables": _listed(entries)}))
    matched = [entry for entry, _ in matches]
    if len({_shape(entry.region) for entry in matched}) > 1:
        raise Refused(DIFFERENT_SHAPES(wanted=wanted, count=len(matched), cells={"tables": _listed(matched)}))
    wholes = [entry.part_of for entry in matched if entry.part_of]
    if len(set(wholes)) < len(wholes):
        raise Refused(BREAKDOWNS_OF_ONE(wanted=wanted, cells={"tables": _listed(matched)}))
    # A row's number would no longer lead to one record.
    if any(_are_side_by_side(one.region, other.region) for one, other in pairwise(matched)):
        raise Refused(SIDE_BY_SIDE(wanted=wanted, cells={"tables": _listed(matched)}))

    labels = [tuple(groups.values()) for _, groups in matches]
    captions = [_own_caption(entry.region, matched) for entry in matched]
    needs_titles = len(set(zip(labels, captions, strict=True))) > len(set(labels))
    title = _joint_title([entry.region for entry in matched])
    chosen = []
    for (entry, groups), caption in zip(matches, captions, strict=True):
        constants = {**groups, TITLE: caption} if needs_titles else groups
        chosen.append((entry, replace(located(entry.region), constants=constants, title=title)))
    return chosen


def _matches(entries: Sequence[Entry], format: Format) -> list[tuple[Entry, dict[str, str]]]:
    sheets = [entry.region.sheet for entry in entries]
    if format.sheet is not None and any(sheet.name for sheet in sheets):
        name = sheet_named(list({sheet.name: sheet for sheet in sheets}.values()), format.sheet).name
        entries = [entry for entry in entries if entry.region.sheet.name == name]
    if not isinstance(format.table, str):
        return [(entry, {}) for entry in entries if entry.number == format.table]
    tried = ((entry, match_title(format.table, searched_text(entry.region))) for entry in entries)
    return [(entry, groups) for entry, groups in tried if groups is not None]


def _are_side_by_side(one: Region, next_one: Region) -> bool:
    return one.sheet is next_one.sheet and next_one.first_row < one.rows.stop


def _shape(region: Region) -> tuple[str, ...]:
    """Its headers, in any order. With none, how many columns it fills."""
    if not region.header_rows:
        return ("",) * int(region.cells.is_filled[region.records].any(axis=0).sum())
    return tuple(sorted(filter(None, map(snake_case, region.headers))))


def _own_caption(region: Region, among: Sequence[Entry]) -> str:
    """The table's captions, without those that stand over all the others too."""
    every = [entry.region.captions.paragraphs for entry in among]
    own = [caption for caption in region.captions.paragraphs if not all(caption in other for other in every)]
    return SEPARATOR.join(own)


def _joint_title(regions: Sequence[Region]) -> str | None:
    """The captions that stand over all the tables, then the last caption of each of the first few."""
    every = [region.captions.paragraphs for region in regions]
    shared = [caption for caption in every[0] if all(caption in other for other in every)]
    lasts = dict.fromkeys(own[-1] for own in every if own and own[-1] not in shared)
    joined = "; ".join(list(lasts)[:_MOST_CAPTIONS]) + ("; …" if len(lasts) > _MOST_CAPTIONS else "")
    return SEPARATOR.join(filter(None, (*shared, joined))) or None


def _listed(entries: Sequence[Entry]) -> str:
    lines = []
    for entry in entries[:MOST_LISTED]:
        sheet = f" (sheet {entry.region.sheet.name})" if entry.region.sheet.name else ""
        lines.append(f"  {entry.number}. {shortened(entry.region.name, 100)}{sheet}")
    if len(entries) > MOST_LISTED:
        lines.append(f"  and {len(entries) - MOST_LISTED} more, which `canovix tables FILE` lists")
    return "\n".join(lines)
