"""Text whose columns are lined up with spaces, as old systems print it.

JUDET       COMUNA          SUPRAFATA
Alba        Valea Lina        1204,50
Satu Mare   Dealu Mic        15310,00
"""

import re
import tempfile
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.normalize.buffers import byte_view

_WIDE_GAP = re.compile(r"\S {2,}\S")
_RULER = r"^[-=+_ ]*[-=_]{3}[-=+_ ]*$"
#: The share of the lines that must have the table's gaps. The rest are titles and notes.
_MOST_LINES = 0.7
_LONGEST_LINE = 4_000
_LINES_AT_ONCE = 100_000


def find_cuts(lines: list[str], delimiter: str | None) -> list[int]:
    """The positions between the columns, or none if the lines are not laid out so.

    `delimiter` is what they would otherwise be split at. Only decimal commas and punctuation can pass for one.
    """
    if delimiter not in (None, ","):
        return []
    lines = [line.rstrip() for line in lines if line.strip() and not re.match(_RULER, line)]
    rows = [line for line in lines if _WIDE_GAP.search(line)]
    if len(rows) < max(3, _MOST_LINES * len(lines)):
        return []
    text = "\n".join(rows)
    if "\t" in text or max(map(len, rows)) > _LONGEST_LINE:
        return []
    if delimiter and ("," in rows[0] or re.search(r"\s,|,\s\s|,[^\s\d]", text)):
        return []
    width = max(map(len, rows))
    padded = "".join(row.ljust(width) for row in rows)
    is_space = np.frombuffer(padded.encode("utf-32-le"), np.uint32).reshape(len(rows), width) == ord(" ")
    is_gap = is_space.all(axis=0)
    starts = np.flatnonzero(is_gap[1:] & ~is_gap[:-1]) + 1
    ends = np.flatnonzero(is_gap[:-1] & ~is_gap[1:]) + 1
    cuts = []
    for start, end in zip(starts.tolist(), ends[int(is_gap[0]) :].tolist(), strict=True):
        # A gap of one space may only be the space between two words that happen to line up.
        is_wide = is_space[:, start - 1] | is_space[:, end]
        is_filled_on_both_sides = ~is_space[:, :start].all(axis=1) & ~is_space[:, end:].all(axis=1)
        if end - start > 1 or (is_wide & is_filled_on_both_sides).mean() >= 0.5:
            cuts.append((start + end - 1) // 2)
    return cuts


def copy_with_tabs(path: Path, encoding: str, cuts: list[int], scratch: Path) -> Path:
    """A copy in UTF-8 with a tab at each cut. A line that runs across a cut, as a title does, stays one field."""
    scratch.mkdir(parents=True, exist_ok=True)
    with path.open(encoding=encoding) as source, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
        while batch := list(islice(source, _LINES_AT_ONCE)):
            lines = pc.replace_substring(pc.utf8_rtrim_whitespace(pa.array(batch, pa.string())), "\t", " ")
            lines = pc.replace_substring_regex(lines, _RULER, "")
            fields = [pc.utf8_slice_codeunits(lines, start, end) for start, end in pairwise([0, *cuts, None])]
            split = pc.binary_join_element_wise(*map(pc.utf8_trim_whitespace, fields), "\t")
            for field in fields[1:]:
                split = pc.if_else(pc.match_substring_regex(field, r"^\S"), lines, split)
            copy.write(byte_view(pc.binary_join_element_wise(split, "", "\n"))[1].tobytes())
    return Path(copy.name)
