"""The cleaning in `task.py`, as one streaming Polars query."""

import polars as pl
import task


def cleaned(name: str, kind: str) -> pl.Expr:
    cell = pl.col(name)
    if kind == "text":
        text = cell.str.replace_all(task.ODD_SPACES, " ").str.strip_chars(" ")
        return pl.when(~text.is_in(task.NULL_TOKENS)).then(text).alias(name)
    cell = cell.str.strip_chars()
    if kind == "date":
        return cell.str.to_date("%d.%m.%Y", strict=False)
    digits = cell.str.replace_all(".", "", literal=True)
    if kind == "integer":
        return pl.when(cell.str.contains(task.INTEGER)).then(digits.cast(pl.Int64, strict=False)).alias(name)
    number = digits.str.replace(",", ".", literal=True).cast(pl.Decimal(18, 1), strict=False)
    return pl.when(cell.str.contains(task.DECIMAL)).then(number).alias(name)


if task.IS_WORKBOOK:
    raw = pl.read_excel(task.FILES[0], infer_schema_length=0).lazy()
else:
    raw = pl.scan_csv(task.utf8_files(), separator=task.DIALECT["delimiter"], infer_schema=False)
rows = raw.with_row_index("_row", 2).with_columns(cleaned(name, kind) for name, kind in task.TYPES.items())
rows = rows.filter(pl.any_horizontal(pl.col(list(task.TYPES)).is_not_null()))
is_good = pl.all_horizontal(pl.col(task.REQUIRED).is_not_null())
if task.KEY:
    is_good &= pl.when(is_good).then(pl.col(task.KEY[0])).is_first_distinct()
rows = rows.with_columns(_good=is_good)
pl.collect_all(
    [
        rows.filter(kept).drop("_good").sink_parquet(task.OUT / name, compression="snappy", statistics=False, lazy=True)
        for name, kept in (("served.parquet", pl.col("_good")), ("rejected.parquet", ~pl.col("_good")))
    ],
    engine="streaming",
)
