"""Blocks that count the same things twice: two runs of rows that both add up to one total."""

from itertools import pairwise

import numpy as np

from canovix_assets.errors import Refused
from canovix_assets.layout.grid.arrays import Indexes
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.search import Header
from canovix_assets.layout.refusals.wording import offered, quoted, several_blocks
from canovix_assets.layout.totals.finding import Totals
from canovix_assets.layout.totals.hierarchy import Tree

#: A run this much shorter than the other (regions above the counties) is a summary, and is set aside with the totals.
SUMMARY_SHARE = 1 / 3
#: So is the second breakdown of one indicator among many. Over more of the table than this, it is a block.
MOSTLY = 0.7


def refuse_recounts(window: Window, header: Header, records: Indexes, tree: Tree) -> None:
    if not tree.restated():
        return
    labels = window.cells.ids[records, window.cells.label_column[records]]
    rivals = sorted(total for total, runs in tree.runs.items() if len(runs) > 1 and _are_rivals(runs, labels))
    is_counted_twice = np.zeros(len(records), bool)
    for first, last in map(tree.spans.__getitem__, rivals):
        is_counted_twice[first : last + 1] = True
    if is_counted_twice.sum() <= len(records) * MOSTLY:
        return
    edges = {edge for total in rivals for first, last in tree.runs[total][1:] for edge in (first, last + 1)}
    cuts = sorted((edges | {len(records)}) - {0})
    ends = [header.end, *(int(records[cut - 1]) + 1 for cut in cuts)]
    formats = [window.keys(header_row=header.key, first_row=start + 1, last_row=end) for start, end in pairwise(ends)]
    total, first, last = (int(records[index]) for index in (rivals[0], *tree.runs[rivals[0]][1]))
    seen = (
        f"its blocks count the same things twice (row {total + 1}, "
        f"{quoted(window.cells.label(total))}, is the total of its own block, "
        f"and rows {first + 1} to {last + 1} add up to it again)"
    )
    raise several_blocks(window, seen, formats)


def refuse_overcount(window: Window, header: Header, records: Indexes, totals: Totals) -> None:
    if totals.overcount is None:
        return
    row, times = int(records[totals.overcount[0]]), totals.overcount[1]
    keys = window.keys(header_row=header.key, last_row=window.height)
    raise Refused(
        f"{window.subject} counts the same things {times} times: its rows add up to that many times row {row + 1}, "
        f"{quoted(window.cells.label(row))}, but which of them are subtotals cannot be proved. "
        f"To load every row, and leave those out yourself, use {offered([keys])}.",
        formats=[keys],
    )


def _are_rivals(runs: list[tuple[int, int]], labels: Indexes) -> bool:
    """Runs of a like length, or with the same labels, are blocks of which neither is the table."""
    *others, longest = sorted((labels[first : last + 1] for first, last in runs), key=len)
    return any(len(run) > len(longest) * SUMMARY_SHARE or np.isin(run, longest).mean() > 0.5 for run in others)
