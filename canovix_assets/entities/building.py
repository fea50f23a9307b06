"""Making the register's tables. New feeds are added to the last build; after any other change, all are taken again."""

from collections.abc import Sequence
from pathlib import Path

from canovix_assets.entities.deciding import Decided
from canovix_assets.entities.feeds import FIELDS, STEP, Feed
from canovix_assets.entities.matching import KNOWN
from canovix_assets.entities.taking import Tables, Taking
from canovix_assets.entities.values import define_forms
from canovix_assets.store import derived
from canovix_assets.store.decisions import Decision
from canovix_assets.store.entries import Derived, Part
from canovix_assets.store.home import Home
from canovix_assets.store.meta import EMPTY_META
from canovix_assets.store.workbench import Workbench, workbench

#: What the sources have said so far, before any decision. Each is kept between builds as `_` and its name.
_STATE = {
    "known": KNOWN,
    "contacts": EMPTY_META["entity_contacts"],
    "domains": "domain VARCHAR, name_key VARCHAR, county VARCHAR",
    "other_names": "entity_id VARCHAR, name VARCHAR, name_key VARCHAR",
}
_GROWING = ("meta.entity_rows", "meta.entity_skips", "meta.entity_fields")


def build(
    home: Home, feeds: Sequence[Feed], decisions: Sequence[Decision], fingerprint: str, earlier: Derived | None
) -> Derived:
    fingerprints = [feed.fingerprint for feed in feeds]
    if earlier and earlier.note["feeds"] != fingerprints[: len(earlier.note["feeds"])]:
        earlier = None
    with workbench(home) as bench:
        define_forms(bench.connection, home)
        tables = _resume(bench, earlier)
        if new := feeds[len(earlier.note["feeds"]) :] if earlier else feeds:
            for feed in new:
                Taking(bench, feed, tables).take()
            tables |= {f"_{name}": [bench.write(f"FROM {name}")] for name in _STATE}
        decided = Decided(bench, decisions)
        tables["meta.entity_fields"].append(decided.write_values())
        tables |= _after_merges(bench, tables["meta.entity_rows"])
        note = {"feeds": fingerprints, "places": [feed.place for feed in feeds], "applied": decided.applied}
        return derived.publish(home, STEP, "", fingerprint, tables, {**note, "counts": _counts(bench, tables)})


def _resume(bench: Workbench, earlier: Derived | None) -> Tables:
    bench.run("".join(f"CREATE TABLE {name} ({columns});" for name, columns in _STATE.items()))
    if earlier is None:
        return {name: [] for name in _GROWING}
    for name in _STATE:
        bench.run(f"INSERT INTO {name} FROM {bench.read(earlier.tables[f'_{name}'])}")
    tables: Tables = {name: [*parts] for name, parts in earlier.tables.items()}
    # The last part of the provenance is that of the decisions, which are applied afresh.
    tables["meta.entity_fields"].pop()
    return tables


def _after_merges(bench: Workbench, rows: Sequence[Path | Part]) -> Tables:
    entities = f"""SELECT entity_id, {", ".join(FIELDS)}, NULL AS merged_into
        FROM known ANTI JOIN decided USING (entity_id) UNION ALL FROM decided"""
    contacts = """SELECT arg_min(contact_id, (merged_into IS NOT NULL, contact_id)) AS contact_id,
            coalesce(merged_into, entity_id) AS entity_id, kind, value
        FROM contacts LEFT JOIN merges ON matched_id = entity_id GROUP BY ALL"""
    return {
        "meta.entities": [bench.write(entities)],
        "meta.entity_contacts": [bench.write(contacts)],
        "meta.entity_rows": [_relinked(bench, part) for part in rows],
        "_searched_names": [bench.write("FROM other_names")],
    }


def _relinked(bench: Workbench, part: Path | Part) -> Path | Part:
    """`matched_id` is where matching put a row, and `entity_id` where the merges have taken it."""
    rows, survivor = f"{bench.read([part])} LEFT JOIN merges USING (matched_id)", "coalesce(merged_into, matched_id)"
    if not bench.count(f"{rows} WHERE entity_id != {survivor}"):
        return part
    return bench.write(f"SELECT * EXCLUDE (merged_into) REPLACE ({survivor} AS entity_id) FROM {rows}")


def _counts(bench: Workbench, tables: Tables) -> dict[str, int]:
    names = {"rows": "meta.entity_rows", "skipped": "meta.entity_skips", "contacts": "meta.entity_contacts"}
    counts = {name: bench.count(bench.read(tables[table])) for name, table in names.items()}
    return {"entities": bench.count("known") - bench.count("merges"), **counts}
