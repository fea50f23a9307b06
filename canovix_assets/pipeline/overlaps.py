"""Which files list the same rows. The first rows of each are looked for in all the rows of the others, in any order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import Integers

#: Each file is compared with only this many that hold the same row, so that a thousand are not a million pairs.
_NEIGHBOURS = 9
#: Amounts that differ by less than this, on average, are one figure revised.
_NEAR = 0.05


@dataclass(frozen=True)
class Sightings:
    """Each sampled row, wherever it is found. Files are known by their numbers."""

    rows: Integers
    files: Integers
    #: Whether the row is in that file's own sample.
    is_sampled: NDArray[np.bool_]
    #: The text of its amounts there.
    figures: pa.Array

    @classmethod
    def of(cls, samples: pa.Table, batches: Iterable[pa.Table], keys: Sequence[str]) -> list[Self]:
        """For each of the key columns, the rows that several files hold, and each of them only once."""
        found: dict[str, list[pa.Table]] = {key: [] for key in keys}
        for batch in batches:
            for key, parts in found.items():
                rows = pc.index_in(batch[key], samples[key].combine_chunks())
                parts.append(batch.select(["file", "is_sampled", "figures"]).append_column("row", rows).drop_null())
        return [cls._telling(pa.concat_tables(parts)) for parts in found.values()]

    @classmethod
    def _telling(cls, found: pa.Table) -> Self:
        rows, files, is_sampled = (found[name].to_numpy() for name in ("row", "file", "is_sampled"))
        _, kept, times = np.unique(rows.astype(np.int64) << 32 | files, return_index=True, return_counts=True)
        # Rows that repeat within a file prove nothing by coming again in another.
        kept = kept[times == 1]
        kept = kept[np.bincount(rows[kept])[rows[kept]] > 1]
        return cls(rows[kept], files[kept], is_sampled[kept], found["figures"].take(kept).combine_chunks())

    def pairs(self, least: Integers, amounts: NDArray[np.float64] | None = None) -> list[tuple[int, int]]:
        """The files that share the `least` rows that one's sample calls for. Given `amounts`, those must be near."""
        counted = [np.zeros(0, np.int64)]
        for one, other in self._neighbours(amounts):
            counted += [
                (self.files[a] << 32 | self.files[b])[self.is_sampled[a]] for a, b in ((one, other), (other, one))
            ]
        pairs, shared = np.unique(np.concatenate(counted), return_counts=True)
        pairs = pairs[shared >= least[pairs >> 32]]
        return sorted({(min(pair), max(pair)) for pair in (divmod(pair, 1 << 32) for pair in pairs.tolist())})

    def _neighbours(self, amounts: NDArray[np.float64] | None) -> Iterator[tuple[Integers, Integers]]:
        order = np.arange(len(self.rows)) if amounts is None else np.lexsort((amounts.sum(axis=1), self.rows))
        for step in range(1, _NEIGHBOURS + 1):
            is_same = self.rows[order[:-step]] == self.rows[order[step:]]
            one, other = order[:-step][is_same], order[step:][is_same]
            if amounts is not None:
                sizes = np.maximum(np.abs(amounts[one]), np.abs(amounts[other]))
                changes = np.abs(amounts[one] - amounts[other]) / np.where(sizes > 0, sizes, 1)
                is_near = changes.sum(axis=1) < _NEAR * (sizes > 0).sum(axis=1)
                one, other = one[is_near], other[is_near]
            yield one, other
