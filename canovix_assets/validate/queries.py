"""The checks that look at a whole load's rows together, in DuckDB."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from canovix_assets.config.table import Series
from canovix_assets.errors import disk_fault

_WHERE_FROM = "_source_file_id, _sheet, _row"


def sequence_gaps(
    served: Sequence[Path], series: Series, is_integer: bool, scratch: Path
) -> dict[tuple[str, str | None], list[int]]:
    """For each file and sheet, the rows that have a step missing before them."""
    groups = f"PARTITION BY {_names(series.by)}" if series.by else ""
    # The difference of two 64-bit integers may need more.
    value = _names([series.column]) + ("::HUGEINT" if is_integer else "")
    gaps = _fetch(
        f"""
        SELECT _source_file_id, _sheet, list(_row) FROM (
            SELECT {_WHERE_FROM} FROM read_parquet($served) WHERE {value} IS NOT NULL
            QUALIFY {value} - lag({value}) OVER ({groups} ORDER BY {value}, {_WHERE_FROM}) > {series.step!r}
        ) GROUP BY ALL
        """,
        scratch,
        served=served,
    )
    return {(file, sheet): rows for file, sheet, rows in gaps}


def false_duplicates(served: Sequence[Path], duplicates: Sequence[Path], key: Sequence[str], scratch: Path) -> int:
    """How many rows were taken for duplicates although no served row has their key."""
    return int(_fetch(f"SELECT count(*) FROM ({_unmatched(key)})", scratch, served=served, others=duplicates)[0][0])


def lost_amounts(
    served: Sequence[Path], duplicates: Sequence[Path], columns: Sequence[str], amounts: Sequence[str], scratch: Path
) -> dict[str, float]:
    """What the duplicates hold in each of the `amounts`, leaving out those that merely repeat a served row."""
    sums = ", ".join(f"coalesce(sum(abs({_names([name])}::DOUBLE)), 0)" for name in amounts)
    row = _fetch(f"SELECT {sums} FROM ({_unmatched(columns)})", scratch, served=served, others=duplicates)[0]
    return dict(zip(amounts, row, strict=True))


def rows_not_in(served: Sequence[Path], others: Sequence[Path], columns: Sequence[str], scratch: Path) -> int:
    """How many of the other rows have no counterpart of their own among the served."""
    select = f"SELECT {_names(columns)} FROM read_parquet"
    query = f"SELECT count(*) FROM ({select}($others) EXCEPT ALL {select}($served))"
    return int(_fetch(query, scratch, served=served, others=others)[0][0])


def _unmatched(columns: Sequence[str]) -> str:
    same = " AND ".join(f'other."{name}" IS NOT DISTINCT FROM kept."{name}"' for name in columns)
    return f"SELECT other.* FROM read_parquet($others) other ANTI JOIN read_parquet($served) kept ON {same}"


def _names(columns: Sequence[str]) -> str:
    """Column names are only letters, digits and underscores, but may be SQL's own words."""
    return ", ".join(f'"{name}"' for name in columns)


def _fetch(query: str, scratch: Path, **parts: Sequence[Path]) -> list[tuple[Any, ...]]:
    import glob

    import duckdb

    settings = {"memory_limit": "400MB", "temp_directory": str(scratch / "spill"), "preserve_insertion_order": False}
    paths = {name: [glob.escape(str(path)) for path in group] for name, group in parts.items()}
    try:
        with duckdb.connect(config=settings) as connection:  # type: ignore[arg-type]
            return connection.execute(query, paths).fetchall()
    except (duckdb.IOException, duckdb.OutOfMemoryException) as fault:
        raise disk_fault(fault, scratch) or OSError(str(fault)) from None
