"""From a workbook's file to its sheets: read the stored cells, drop what is not shown, and lay the rest on a grid."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets import limits
from canovix_assets.errors import Refused
from canovix_assets.normalize.buffers import Flags, byte_view, flags, spliced
from canovix_assets.normalize.typed_cells import ERROR, as_published
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.grid import Merge, RowStyles, Sheet
from canovix_assets.reading.workbooks.number_formats import Kind, read_number_format
from canovix_assets.reading.workbooks.shown import Written, write_dates, write_numbers
from canovix_assets.reading.workbooks.stored import StoredCells, StoredSheet, check_size, check_width
from canovix_assets.reading.workbooks.sums import rows_added

CELL_TOO_LARGE = ProblemKind(
    "sheet_cell_too_large", "Sheet {sheet!r} has a cell larger than the limit of {megabytes:g} MB."
)
#: Columns are written out together until they hold this many cells, so that a small sheet takes few calls.
_CELLS_AT_ONCE = 100_000
_AMOUNT_OR_DATE = r"^[^\pL]*\d[^\pL]*(?i:lei|ron|euro?|usd)?\s*$"


def read_sheets(path: Path, container: str, encoding: str | None) -> list[Sheet]:
    """Each worksheet of the file. The module named for the container has the reader, and is imported only now."""
    reader = import_module(f"{__package__}.{container}")
    return [_as_shown(stored) for stored in reader.read(path, encoding)]


def _as_shown(stored: StoredSheet) -> Sheet:
    texts = pa.concat_arrays([*stored.texts, pa.array([], pa.string())])
    lengths = np.diff(byte_view(texts)[0])
    if lengths.max(initial=0) > limits.MAX_CELL_BYTES:
        raise Refused(CELL_TOO_LARGE(sheet=stored.name, megabytes=limits.MAX_CELL_BYTES / 1e6))
    is_blank = (lengths == 0) | flags(pc.utf8_is_space(texts))
    parts = [part for cells in stored.cells if len(part := _filled(cells, lengths == 0, is_blank))]
    stored.cells.clear()
    if not parts:
        return Sheet(stored.name, [], is_hidden=stored.is_hidden, is_1904=stored.is_1904)
    height = max(int(cells.rows.max()) for cells in parts) + 1
    width = max(int(cells.columns.max()) for cells in parts) + 1
    check_width(stored.name, width)
    check_size(height * width, sum(int(lengths[cells.text_indexes].sum()) for cells in parts))

    merges = _merges_inside(stored.merges, height, width)
    if merges:
        is_covered = _covered(merges, height, width)
        parts = [cells[~is_covered[cells.rows, cells.columns]] for cells in parts]
    styles = _row_styles(stored, parts, is_blank, height)
    return Sheet(
        stored.name,
        _columns(stored, parts, texts, styles.is_struck, width),
        merges,
        is_hidden=stored.is_hidden,
        is_1904=stored.is_1904,
        styles=styles,
        hidden_columns=tuple(sorted({column for column in stored.hidden_columns if column < width})),
    )


def _filled(cells: StoredCells, is_empty: Flags, is_blank: Flags) -> StoredCells:
    """Without empty texts. A row that was filled with spaces out to the sheet's edge is no wider for it either."""
    texts = cells.text_indexes
    is_dropped = is_empty[texts] | (is_blank[texts] & (cells.columns[cells.is_text] >= limits.MAX_COLUMNS // 8))
    if not is_dropped.any():
        return cells
    is_kept = ~cells.is_text
    is_kept[cells.is_text] = ~is_dropped
    return cells[is_kept]


def _merges_inside(merges: list[Merge], height: int, width: int) -> tuple[Merge, ...]:
    return tuple(
        Merge(merge.top, merge.left, min(merge.bottom, height - 1), min(merge.right, width - 1))
        for merge in merges
        if merge.top < height and merge.left < width
    )


def _covered(merges: tuple[Merge, ...], height: int, width: int) -> Flags:
    """The cells that a merge hides. A spreadsheet may keep their old values, which would then count twice."""
    is_covered = np.zeros((height, width), bool)
    for merge in merges:
        is_covered[merge.top : merge.bottom + 1, merge.left : merge.right + 1] = True
    for merge in merges:
        is_covered[merge.top, merge.left] = False
    return is_covered


def _row_styles(stored: StoredSheet, parts: list[StoredCells], is_blank: Flags, height: int) -> RowStyles:
    styles = RowStyles(
        is_bold=np.zeros(height, bool),
        indent=np.zeros(height, np.int32),
        outline=np.zeros(height, np.int32),
        is_hidden=np.zeros(height, bool),
        is_struck=np.zeros(height, bool),
        sums=rows_added(stored.formulas, height),
    )
    grouped = [row for row in stored.outline if row < height]
    styles.outline[grouped] = [stored.outline[row] for row in grouped]
    styles.is_hidden[[row for row in stored.hidden_rows if row < height]] = True
    _, is_bold, is_struck, indent = map(np.array, zip(*stored.styles, strict=True))
    for cells in parts:
        is_filled = ~cells.is_text
        is_filled[cells.is_text] = ~is_blank[cells.text_indexes]
        rows, used = cells.rows[is_filled], cells.styles[is_filled]
        firsts = _first_in_each_row(rows)
        styles.is_bold[rows[firsts]] = is_bold[used[firsts]]
        if is_struck.any() and len(rows):
            styles.is_struck[rows[firsts]] = np.logical_and.reduceat(is_struck[used], firsts)
        if indent.any():
            is_label = cells.is_text[is_filled]
            firsts = _first_in_each_row(rows[is_label])
            styles.indent[rows[is_label][firsts]] = indent[used[is_label][firsts]]
    return styles


def _first_in_each_row(rows: NDArray[np.int32]) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(rows, prepend=-1))


def _columns(
    stored: StoredSheet, parts: list[StoredCells], texts: pa.Array, is_row_struck: Flags, width: int
) -> list[pa.Array]:
    step = max(_CELLS_AT_ONCE // len(is_row_struck), 1)
    if step >= width:
        return _write_columns(stored, texts, is_row_struck, parts, range(width))
    for index, cells in enumerate(parts):
        parts[index] = cells[np.argsort(cells.columns.astype(np.int16), kind="stable")]

    def write(columns: range) -> list[pa.Array]:
        ends = np.array([columns.start, columns.stop], np.int32)
        chosen = [cells[slice(*cells.columns.searchsorted(ends))] for cells in parts]
        return _write_columns(stored, texts, is_row_struck, chosen, columns)

    groups = [range(*ends) for ends in pairwise([*range(0, width, step), width])]
    with ThreadPoolExecutor(limits.THREADS) as pool:
        return list(chain.from_iterable(pool.map(write, groups)))


def _write_columns(
    stored: StoredSheet, texts: pa.Array, is_row_struck: Flags, parts: list[StoredCells], columns: range
) -> list[pa.Array]:
    """Some neighbouring columns of the grid, from all their cells."""
    cells, height = StoredCells.joined(parts), len(is_row_struck)
    written = [(np.flatnonzero(cells.is_text), texts.take(cells.text_indexes))]
    written += _write_typed(stored, cells, texts)
    positions = np.concatenate([chosen for chosen, _ in written])
    shown = pa.concat_arrays([*(text for _, text in written), pa.array([""])])

    is_struck = np.array([style.is_struck for style in stored.styles])
    if is_struck.any():
        alone = is_struck[cells.styles] & ~is_row_struck[cells.rows]
        shown = _struck_out(shown, np.flatnonzero(alone[positions]))

    grid = np.full((len(columns), height), len(shown) - 1, np.int32)
    grid[cells.columns[positions] - columns.start, cells.rows[positions]] = np.arange(len(positions))
    return [shown.take(column) for column in grid]


def _write_typed(stored: StoredSheet, cells: StoredCells, texts: pa.Array) -> Iterator[Written]:
    """The cells that hold numbers, by their formats."""
    numbers = np.flatnonzero(~cells.is_text)
    values, columns, styles = cells.values[numbers], cells.columns[numbers], cells.styles[numbers]
    used = np.flatnonzero(np.bincount(styles)).tolist()
    meanings = {style: read_number_format(stored.styles[style].number_format) for style in used}
    for meaning in dict.fromkeys(meanings.values()):
        chosen = np.flatnonzero(np.isin(styles, [style for style in used if meanings[style] == meaning]))
        if meaning.kind is Kind.DATE:
            for column in np.unique(columns[chosen]):
                dates = chosen[columns[chosen] == column]
                beside = texts.take(cells.values[cells.is_text & (cells.columns == column)].astype(np.intp))
                yield from _placed(numbers[dates], write_dates(values[dates], beside, is_1904=stored.is_1904))
            continue
        # In a column of whole numbers, `1160.00` would only turn counts into decimals and spoil codes.
        is_padded = np.zeros(len(chosen), bool)
        if meaning.decimals and not meaning.exponent:
            has_fraction = values[chosen] != np.floor(values[chosen])
            is_padded = np.isin(columns[chosen], np.unique(columns[chosen][has_fraction]))
        yield from _placed(numbers[chosen], write_numbers(values[chosen], meaning, is_padded))


def _placed(positions: NDArray[np.intp], written: list[Written]) -> list[Written]:
    return [(positions[chosen], text) for chosen, text in written]


def _struck_out(shown: pa.Array, struck: NDArray[np.intp]) -> pa.Array:
    """An amount or date that is struck through, in a row that is not, no longer holds. It becomes a failed cast."""
    published = as_published(shown.take(struck))
    is_value = pc.match_substring_regex(published, _AMOUNT_OR_DATE)
    if not is_value.true_count:
        return shown
    errors = pc.binary_join_element_wise(ERROR, published.filter(is_value), " (struck through)", "")
    return spliced(shown, struck[flags(is_value)], errors)
