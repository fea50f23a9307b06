"""Making the register's tables. New feeds are added to the last build; after any other change, all are read again."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from canovix_assets.entities import matching, rows
from canovix_assets.entities.deciding import Decided
from canovix_assets.entities.feeds import CONTACTS, FIELDS, STEP, Feed
from canovix_assets.entities.forms import contacts_sql, define_forms, keyed
from canovix_assets.entities.provenance import contact_id, write_provenance
from canovix_assets.store import catalog, derived
from canovix_assets.store.decisions import Decision
from canovix_assets.store.entries import Derived, Part
from canovix_assets.store.home import Home
from canovix_assets.store.meta import EMPTY_META, FOUNDERS, founder_values_sql
from canovix_assets.store.sql import quote_text
from canovix_assets.store.workbench import Workbench, workbench

logger = logging.getLogger(__name__)

Tables = dict[str, list[Path | Part]]
#: A long feed is joined to its raw cells about this many rows at a time, which bounds memory.
SLICE_ROWS = 500_000
#: Small tables of what the sources have said, before any decision. Each is kept between builds as `_` and its name.
_STATE = {
    "contacts": EMPTY_META["entity_contacts"],
    "domains": "domain VARCHAR, name_key VARCHAR, county VARCHAR",
    "other_names": "entity_id VARCHAR, name VARCHAR, name_key VARCHAR",
}
_GROWING = ("meta.entity_rows", "meta.entity_skips", "meta.entity_fields", FOUNDERS)
_KNOWN_COLUMNS = ", ".join(("entity_id", "identity", "founder", *matching.HELD))


def build(
    home: Home, feeds: Sequence[Feed], decisions: Sequence[Decision], fingerprint: str, earlier: Derived | None
) -> Derived:
    """Add the feeds that `earlier` lacks, apply the decisions, and publish the result."""
    fingerprints = [feed.fingerprint for feed in feeds]
    if earlier and earlier.note["feeds"] != fingerprints[: len(earlier.note["feeds"])]:
        earlier = None
    new = feeds[len(earlier.note["feeds"]) :] if earlier else feeds
    logger.info("Register: reading %d of %d releases", len(new), len(feeds))
    with workbench(home) as bench:
        define_forms(bench.connection, home)
        tables = _resume(bench, earlier)
        if new:
            _add_feeds(bench, new, tables)
        bench.run(f"DROP TABLE known; CREATE VIEW known AS FROM {bench.read(tables['_known'])}")
        decided = Decided(bench, decisions)
        tables["meta.entity_fields"].append(decided.write_values())
        tables |= _after_decisions(bench, tables)
        note = {"feeds": fingerprints, "places": [feed.place for feed in feeds], "applied": decided.applied}
        return derived.publish(home, STEP, "", fingerprint, tables, {**note, "counts": _counts(bench, tables)})


def _resume(bench: Workbench, earlier: Derived | None) -> Tables:
    """Create the working tables, and return the parts that the earlier build hands on."""
    bench.run(f"CREATE TABLE known ({matching.KNOWN})")
    for name, columns in _STATE.items():
        bench.run(f"CREATE TABLE {name} ({columns})")
    if earlier is None:
        return {name: [] for name in ("_known", *_GROWING)}
    for name in _STATE:
        bench.run(f"INSERT INTO {name} FROM {bench.read(earlier.tables[f'_{name}'])}")
    tables: Tables = {name: [*parts] for name, parts in earlier.tables.items()}
    # The last part of the provenance is that of the decisions, which are applied afresh.
    tables["meta.entity_fields"].pop()
    return tables


def _add_feeds(bench: Workbench, feeds: Sequence[Feed], tables: Tables) -> None:
    _define_stored(bench, tables["_known"])
    matching.load_irregular_entities(bench)
    for feed in feeds:
        _FeedReader(bench, feed, tables).add()
        _define_stored(bench, tables["_known"])
    bench.run("DROP VIEW stored")
    # With `merged_into`, these parts are also `meta.entities` for as long as no decision changes an entity.
    columns = f"{_KNOWN_COLUMNS}, NULL::VARCHAR AS merged_into"
    parts: list[Path | Part] = [bench.write(f"SELECT {columns} FROM known")]
    for part in tables["_known"]:
        stored = bench.read([part])
        if not bench.count(f"{stored} SEMI JOIN known USING (entity_id)"):
            parts.append(part)
        elif bench.count(f"{stored} ANTI JOIN known USING (entity_id)"):
            parts.append(bench.write(f"SELECT {columns} FROM {stored} ANTI JOIN known USING (entity_id)"))
    tables["_known"] = parts
    for name in _STATE:
        tables[f"_{name}"] = [bench.write(f"FROM {name}")]


def _define_stored(bench: Workbench, parts: Sequence[Path | Part]) -> None:
    source = bench.read(parts) if parts else "known WHERE false"
    bench.run(f"CREATE OR REPLACE VIEW stored AS SELECT {_KNOWN_COLUMNS} FROM {source}")


@dataclass(frozen=True)
class _FeedReader:
    """Adds one feed to the register: its links, its skipped rows, and each value that is new to an entity."""

    bench: Workbench
    feed: Feed
    tables: Tables

    def add(self) -> None:
        bench, feed = self.bench, self.feed
        mapped = rows.mapped(feed)
        rows.number_sheets(bench, feed)
        raw_cells = rows.write_raw_cells(bench, feed, [name for _, name in mapped])
        feed_rows = rows.write_rows(bench, feed)
        bench.run(f"CREATE OR REPLACE VIEW raw_cells AS FROM {bench.read([raw_cells])}")
        bench.run(f"CREATE OR REPLACE VIEW feed_rows AS FROM {bench.read(feed_rows)}")
        matching.sort_rows(bench, feed)
        self.tables["meta.entity_skips"].append(bench.write(rows.skipped(feed)))
        matching.match(bench, feed.stored.id)
        bench.table("linked", matching.linked())
        bench.run("DROP TABLE to_match; DROP TABLE seen; DROP TABLE links")
        self._write_links()
        for index, (field, _) in enumerate(mapped):
            if field in FIELDS:
                self._find_values(field)
                self._write_provenance(field, index)
            elif field in CONTACTS:
                self._find_contacts(field, index)
                self._write_provenance(field, index)
            else:
                self._add_other_names(f"SELECT entity_id, cell_{index} AS name FROM ({self._every_link()})")
        self._add_other_names(
            """SELECT entity_id, linked.name FROM linked JOIN known USING (entity_id)
            WHERE linked.name_key != known.name_key"""
        )
        self._write_founders()
        for path in (raw_cells, *feed_rows):
            path.unlink()

    def _every_link(self) -> str:
        """SQL for every row that has an entity, with its `entity_id` and `match_method`."""
        return """SELECT *, 'RO' || cui AS entity_id, 'new' AS match_method FROM feed_rows SEMI JOIN founding USING (n)
            UNION ALL SELECT *, 'RO' || cui, 'cui' FROM feed_rows SEMI JOIN unchanged USING (n)
            UNION ALL BY NAME FROM linked"""

    def _write_links(self) -> None:
        """Write `meta.entity_rows`, but for the founding rows, whose links are in their own table."""
        links = """(SELECT n, entity_id, match_method FROM linked
            UNION ALL SELECT n, 'RO' || cui, 'cui' FROM feed_rows SEMI JOIN unchanged USING (n))"""
        lineage, source = rows.source_row(self.feed, links)
        select = f"SELECT entity_id, {lineage}, match_method, entity_id AS matched_id {source}"
        self.tables["meta.entity_rows"].append(self.bench.write(select))

    def _find_values(self, field: str) -> None:
        """Make `news`: the first row to give an entity each value, whether it fills a gap or differs from that held."""
        news = f"""SELECT entity_id, {field} AS value, min(n) AS n, arg_min(match_method, n) AS match_method
            FROM linked WHERE {field} IS NOT NULL GROUP BY entity_id, value"""
        earlier = []
        if parts := self.tables["meta.entity_fields"]:
            earlier.append(f"SELECT entity_id, value FROM {self.bench.read(parts)} WHERE field = '{field}'")
        if parts := self.tables[FOUNDERS]:
            earlier.append(f"SELECT entity_id, value FROM ({founder_values_sql(self.bench.read(parts), field)})")
        self.bench.table("news", news)
        if earlier:
            self.bench.table("news", f"FROM news ANTI JOIN ({' UNION ALL '.join(earlier)}) USING (entity_id, value)")

    def _find_contacts(self, kind: str, index: int) -> None:
        """Make `news` of the contacts that their entities lacked, and add them."""
        contacts = contacts_sql(kind, f"cell_{index}")
        values = f"SELECT entity_id, n, match_method, unnest({contacts}) AS value FROM ({self._every_link()})"
        firsts = f"""SELECT {contact_id("entity_id", quote_text(kind), "value")} AS contact_id, entity_id, value,
            min(n) AS n, arg_min(match_method, n) AS match_method
            FROM ({values}) WHERE value IS NOT NULL GROUP BY entity_id, value"""
        self.bench.table("news", f"FROM ({firsts}) ANTI JOIN contacts USING (contact_id)")
        self.bench.run(f"INSERT INTO contacts SELECT contact_id, entity_id, '{kind}', value FROM news")

    def _add_other_names(self, names: str) -> None:
        named = f"SELECT entity_id, name, name_key FROM ({keyed(f'({names})')}) WHERE name_key NOT NULL"
        self.bench.run(f"INSERT INTO other_names {named} EXCEPT FROM other_names")

    def _write_provenance(self, field: str, index: int) -> None:
        """Write where each of `news` was seen."""
        target = "contact_id" if field in CONTACTS else "entity_id"
        for within in self._slices("news"):
            news = f"""(FROM (FROM news WHERE {within})
                LEFT JOIN (SELECT n, raw_{index} FROM raw_cells WHERE {within}) USING (n))"""
            origin, source = self._origin(news)
            select = f"""SELECT {target}, '{field}' AS field, value, raw_{index} AS raw_value, match_method,
                n AS observation, {origin} {source}"""
            self.tables["meta.entity_fields"].append(write_provenance(self.bench, select))

    def _write_founders(self) -> None:
        """Write each founding row once. It is at the same time an entity, its link and the provenance of its values."""
        raw = dict.fromkeys(FIELDS, "NULL::VARCHAR")
        for index, (field, _) in enumerate(rows.mapped(self.feed)):
            if field in FIELDS:
                raw[field] = f"raw_{index}"
        raw_values = ", ".join(f"{cell} AS raw_{field}" for field, cell in raw.items())
        for within in self._slices("founding"):
            founders = f"""(FROM (FROM feed_rows WHERE {within}) SEMI JOIN (FROM founding WHERE {within}) USING (n)
                LEFT JOIN (FROM raw_cells WHERE {within}) USING (n))"""
            origin, source = self._origin(founders)
            select = f"""SELECT 'RO' || cui AS entity_id, 'RO' || cui AS identity, {", ".join(FIELDS)}, name_key,
                is_public, if(domain IN (FROM shared), NULL, domain) AS own_domain, {raw_values},
                {quote_text(self.feed.stored.id)} AS founder, NULL::VARCHAR AS merged_into, {origin} {source}"""
            part = self.bench.write(select)
            self.tables[FOUNDERS].append(part)
            self.tables["_known"].append(part)

    def _origin(self, numbered: str) -> tuple[str, str]:
        """The columns that say where and when each of these rows was seen, and the FROM clause that they need."""
        files = catalog.source_files(self.bench.home, self.feed.run.file_ids)
        fetched = ", ".join(f"({quote_text(file.id)}, TIMESTAMP '{file.fetched_at:%F %T}')" for file in files)
        lineage, source = rows.source_row(self.feed, numbered)
        columns = f"{lineage}, {quote_text(self.feed.run.pipeline_version)} AS pipeline_version, seen_at"
        return columns, f"{source} JOIN (VALUES {fetched}) fetched (file, seen_at) USING (file)"

    def _slices(self, table: str) -> list[str]:
        """Conditions on `n` that cut a table into slices of about `SLICE_ROWS` rows."""
        width = max(SLICE_ROWS // 10, 1)
        stretches = f"SELECT n // {width} AS stretch, count(*) AS size FROM {table} GROUP BY stretch"
        sliced = f"SELECT stretch, sum(size) OVER (ORDER BY stretch) // {SLICE_ROWS} AS slice FROM ({stretches})"
        ends = self.bench.run(f"SELECT min(stretch), max(stretch) + 1 FROM ({sliced}) GROUP BY slice ORDER BY slice")
        return [f"n >= {start * width} AND n < {stop * width}" for start, stop in ends]


def _after_decisions(bench: Workbench, tables: Tables) -> Tables:
    """The tables that merges and values set by hand can change."""
    entities = tables["_known"]
    if bench.count("decided"):
        undecided = f"SELECT entity_id, {', '.join(FIELDS)}, merged_into FROM known ANTI JOIN decided USING (entity_id)"
        entities = [bench.write(f"{undecided} UNION ALL FROM decided")]
    contacts = """SELECT arg_min(contact_id, (merged_into IS NOT NULL, contact_id)) AS contact_id,
            coalesce(merged_into, entity_id) AS entity_id, kind, value
        FROM contacts LEFT JOIN merges ON matched_id = entity_id GROUP BY ALL"""
    return {
        "meta.entities": entities,
        "meta.entity_contacts": [bench.write(contacts)],
        "meta.entity_rows": [_relinked(bench, part, "matched_id") for part in tables["meta.entity_rows"]],
        FOUNDERS: [_relinked(bench, part, "identity") for part in tables[FOUNDERS]],
        "_searched_names": [bench.write("FROM other_names")],
    }


def _relinked(bench: Workbench, part: Path | Part, matched: str) -> Path | Part:
    """The part with the merges applied. The column `matched` is where matching put a row."""
    links = f"{bench.read([part])} link LEFT JOIN merges ON merges.matched_id = link.{matched}"
    survivor = f"coalesce(merges.merged_into, link.{matched})"
    # A part that was just written has no merge in it, and so none to undo.
    if isinstance(part, Path) and not bench.count("merges"):
        return part
    if not bench.count(f"{links} WHERE entity_id != {survivor}"):
        return part
    return bench.write(f"SELECT link.* REPLACE ({survivor} AS entity_id) FROM {links}")


def _counts(bench: Workbench, tables: Tables) -> dict[str, int]:
    def count(table: str) -> int:
        return bench.count(bench.read(tables[table])) if tables[table] else 0

    return {
        "entities": count("_known") - bench.count("merges"),
        "rows": count("meta.entity_rows") + count(FOUNDERS),
        "skipped": count("meta.entity_skips"),
        "contacts": count("meta.entity_contacts"),
    }
