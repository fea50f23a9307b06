"""The cleaning in `task.py`, in pandas with Arrow-backed strings."""

import pandas as pd
import task


def cleaned(cells: pd.Series, kind: str) -> pd.Series:
    if kind == "text":
        text = cells.str.replace(task.ODD_SPACES, " ", regex=True).str.strip()
        return text.mask(text.isin(task.NULL_TOKENS))
    cells = cells.str.strip()
    if kind == "date":
        return pd.to_datetime(cells, format="%d.%m.%Y", errors="coerce").astype("date32[pyarrow]")
    valid = cells.where(cells.str.contains(task.INTEGER if kind == "integer" else task.DECIMAL, na=False))
    digits = valid.str.replace(".", "")
    return (
        digits.astype("int64[pyarrow]")
        if kind == "integer"
        else digits.str.replace(",", ".").astype("float64[pyarrow]")
    )


def read(file: object) -> pd.DataFrame:
    if task.IS_WORKBOOK:
        return pd.read_excel(file, engine="calamine", dtype=str, keep_default_na=False)
    options = {"sep": task.DIALECT["delimiter"], "encoding": task.DIALECT["encoding"]}
    return pd.read_csv(file, dtype=str, keep_default_na=False, engine="pyarrow", **options)


raw = pd.concat(map(read, task.FILES), ignore_index=True)
rows = pd.DataFrame({name: cleaned(raw[name], kind) for name, kind in task.TYPES.items()}).dropna(how="all")
rows["_row"] = rows.index + 2
is_good = rows[task.REQUIRED].notna().all(axis="columns")
if task.KEY:
    is_good &= ~rows[task.KEY[0]].where(is_good).duplicated()
rows[is_good].to_parquet(task.OUT / "served.parquet", index=False)
rows[~is_good].to_parquet(task.OUT / "rejected.parquet", index=False)
