"""The cleaning in `task.py`, in DuckDB."""

import duckdb
import task

NULLS = ", ".join(f"'{token}'" for token in task.NULL_TOKENS)


def tidied(name: str, kind: str) -> str:
    return f"trim(regexp_replace({name}, '{task.ODD_SPACES}', ' ', 'g'))" if kind == "text" else f"trim({name})"


def typed(name: str, kind: str) -> str:
    digits = f"replace({name}, '.', '')"
    return {
        "text": f"CASE WHEN length({name}) > 12 OR {name} NOT IN ({NULLS}) THEN {name} END",
        "date": f"try_strptime({name}, '%d.%m.%Y')::DATE",
        "integer": f"CASE WHEN regexp_matches({name}, '{task.INTEGER}') THEN TRY_CAST({digits} AS BIGINT) END",
        "decimal": f"CASE WHEN regexp_matches({name}, '{task.DECIMAL}') "
        f"THEN TRY_CAST(replace({digits}, ',', '.') AS DECIMAL(18, 1)) END",
    }[kind]


if task.IS_WORKBOOK:
    import fastexcel

    sheet = fastexcel.read_excel(task.FILES[0]).load_sheet(0, dtypes="string").to_arrow()
    source = "sheet"
else:
    files, columns = [str(file) for file in task.utf8_files()], dict.fromkeys(task.TYPES, "VARCHAR")
    options = f"delim = '{task.DIALECT['delimiter']}', quote = '\"', header = true, auto_detect = false"
    source = f"read_csv({files}, {options}, columns = {columns})"

tidy = ", ".join(f"{tidied(name, kind)} AS {name}" for name, kind in task.TYPES.items())
cast = ", ".join(f"{typed(name, kind)} AS {name}" for name, kind in task.TYPES.items())
duckdb.sql(f"CREATE TABLE cleaned AS SELECT {cast} FROM (SELECT {tidy} FROM {source})")
is_good = " AND ".join(f"{name} IS NOT NULL" for name in task.REQUIRED)
if task.KEY:
    repeats = f"SELECT list(rowid ORDER BY rowid) AS ids FROM cleaned WHERE {is_good} AND {task.KEY[0]} IN"
    repeated_keys = f"SELECT {task.KEY[0]} FROM cleaned GROUP BY ALL HAVING count(*) > 1"
    duckdb.sql(
        f"CREATE TABLE later AS SELECT unnest(ids[2:]) FROM ({repeats} ({repeated_keys}) GROUP BY {task.KEY[0]})"
    )
    is_good += " AND rowid NOT IN (FROM later)"
has_value = " OR ".join(f"{name} IS NOT NULL" for name in task.TYPES)
duckdb.sql("SET preserve_insertion_order = false")
for name, kept in (("served", is_good), ("rejected", f"NOT ({is_good}) AND ({has_value})")):
    duckdb.sql(f"COPY (SELECT *, rowid + 2 AS _row FROM cleaned WHERE {kept}) TO '{task.OUT / name}.parquet'")
