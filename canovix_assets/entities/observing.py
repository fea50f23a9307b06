"""A feed's rows in the register's terms: the table `seen`."""

from canovix_assets.entities.feeds import CONTACTS, FIELDS, Feed
from canovix_assets.entities.names import SHORTEST_KEY, keyed
from canovix_assets.entities.values import field_sql
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import rows_sql, text_sql
from canovix_assets.store.workbench import Workbench

#: A file's id and a `_sheet`.
Sheet = tuple[str, str | None]
#: A domain that has been seen under two names or in two counties.
_SHARED = "SELECT domain FROM domains GROUP BY domain HAVING min(name_key) < max(name_key) OR min(county) < max(county)"
#: A CUI that the feed and the register together give several domains. Only a `domain` column raises such a dispute,
#: since a firm that changes its website is still the same firm.
_DISPUTED = """SELECT cui FROM (
        SELECT cui, domain FROM stated WHERE domain NOT NULL AND domain NOT IN (FROM shared)
        UNION ALL SELECT cui, own_domain FROM known WHERE own_domain NOT NULL
    ) WHERE cui NOT NULL GROUP BY cui HAVING min(domain) < max(domain)"""
#: What a row is known by, strongest first. Rows with one `identity` are one organisation.
_TIER = f"""CASE WHEN cui IS NOT NULL THEN 1 WHEN own_domain IS NOT NULL THEN 2
    WHEN length(name_key) >= {SHORTEST_KEY} THEN if(county IS NOT NULL, 3, 4) WHEN name_key IS NOT NULL THEN 5 END"""


def mapped(feed: Feed) -> list[tuple[str, str]]:
    """Each field with its column. With no domain column, the domain is the website's."""
    columns = {"domain": feed.columns.get("website", ()), **feed.columns}
    served = {column["name"] for column in feed.run.columns}
    return [(field, name) for field, names in columns.items() for name in names if name in served]


def observe(bench: Workbench, feed: Feed) -> None:
    """`n` numbers the rows in the order of their files, and a contact's cell is `cell_` and its place in `mapped`."""
    bench.table("stated", _stated(bench, feed))
    bench.run(
        "INSERT INTO domains SELECT domain, name_key, county FROM stated WHERE domain NOT NULL EXCEPT FROM domains"
    )
    bench.table("shared", _SHARED)
    bench.run("UPDATE known SET own_domain = NULL WHERE own_domain IN (FROM shared)")
    bench.table("disputed", _DISPUTED if "domain" in feed.columns else "SELECT cui FROM stated LIMIT 0")
    by_cui = "concat_ws(' ', 'RO' || cui, if(cui IN (FROM disputed), own_domain, NULL))"
    # A name too short to match on is still an organisation, of which nothing else can be known.
    alone = f"concat_ws(' ', 'alone', {quote_text(feed.stored.id)}, name_key, county, namesake)"
    bench.run(
        f"""CREATE OR REPLACE VIEW seen AS
        SELECT *, CASE tier WHEN 1 THEN {by_cui} WHEN 2 THEN 'domain ' || own_domain WHEN 5 THEN {alone}
            ELSE if(is_public, 'public ', 'name ') || name_key || coalesce(' ' || county, '') END AS identity
        FROM (SELECT *, {_TIER} AS tier FROM (
            SELECT *, if(domain IN (FROM shared), NULL, domain) AS own_domain FROM stated LEFT JOIN (
                SELECT n, row_number() OVER (PARTITION BY name_key, county ORDER BY n) AS namesake
                FROM stated WHERE length(name_key) < {SHORTEST_KEY}
            ) USING (n)
        ))"""
    )


def _stated(bench: Workbench, feed: Feed) -> str:
    rows = f"({rows_sql(bench.home, [feed.run])})"
    sheets = bench.run(f"SELECT DISTINCT _source_file_id, _sheet FROM {rows} ORDER BY ALL")
    bench.run("CREATE OR REPLACE TABLE sheets (place BIGINT, file VARCHAR, sheet VARCHAR)")
    bench.run("INSERT INTO sheets SELECT unnest(?), unnest(?), unnest(?)", _columnwise(sheets))
    texts = {column["name"]: text_sql(f"_own.{quote_name(column['name'])}", column) for column in feed.run.columns}
    stated = {field: texts[name] for field, name in mapped(feed)}
    cells = [
        f"{field_sql(field, stated[field]) if field in stated else 'NULL::VARCHAR'} AS {field}" for field in FIELDS
    ]
    cells += [f"{texts[name]} AS cell_{place}" for place, (field, name) in enumerate(mapped(feed)) if field in CONTACTS]
    return keyed(f"""(
        SELECT (sheets.place << 32) + _own._row AS n, {", ".join(cells)},
            {stated.get("cui", "NULL")} IS NOT NULL AS states_cui
        FROM {rows} _own
        JOIN sheets ON _own._source_file_id = sheets.file AND _own._sheet IS NOT DISTINCT FROM sheets.sheet)""")


def _columnwise(sheets: list[tuple[str, ...]]) -> list[list[object]]:
    return [[*range(len(sheets))], [file for file, _ in sheets], [sheet for _, sheet in sheets]]


def first_numbers(bench: Workbench) -> dict[Sheet, int]:
    """What is added to a sheet's `_row` to give `n`."""
    return {(file, sheet): first for file, sheet, first in bench.run("SELECT file, sheet, place << 32 FROM sheets")}


def source_row(feed: Feed, source: str) -> tuple[str, str]:
    """The lineage columns for rows that have an `n`, and the FROM clause that they need."""
    run = f"{quote_text(feed.run.id)} AS _run_id, {quote_text(feed.run.release)} AS _release"
    columns = f"""{quote_text(feed.stored.id)} AS dataset_id, {run},
        sheets.file AS _source_file_id, sheets.sheet AS _sheet, n & 4294967295 AS _row"""
    return columns, f"FROM {source} JOIN sheets ON sheets.place = n >> 32"


def skipped(feed: Feed) -> str:
    served = {column["name"] for column in feed.run.columns}
    lacking = [name for names in feed.columns.values() for name in names if name not in served]
    nothing = f"The release has no column {' or '.join(lacking)}" if lacking else "It has no name, CUI or domain"
    reason = f"""CASE WHEN states_cui THEN 'It has no name, and its CUI is not valid'
        WHEN domain IS NOT NULL THEN 'It has no name or CUI, and its domain is used by several organisations'
        ELSE {quote_text(nothing)} END"""
    lineage, source = source_row(feed, "seen")
    return f"SELECT {lineage}, {reason} AS reason {source} WHERE tier IS NULL"
