"""Merges and values set by hand, applied over what the sources say. Matching never sees them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from canovix_assets.entities.feeds import CONTACTS, FIELDS
from canovix_assets.entities.forms import keyed
from canovix_assets.entities.provenance import contact_id, write_provenance
from canovix_assets.store.decisions import Decision
from canovix_assets.store.workbench import Workbench, fetch_records

_SET = pa.schema(
    {
        **dict.fromkeys(("entity_id", "field", "value", "reason"), pa.string()),
        "decision": pa.int64(),
        "seen_at": pa.timestamp("us"),
    }
)


class Decided:
    """Applies the decisions, and makes the tables `merges` and `decided`: the entities that they touch."""

    def __init__(self, bench: Workbench, decisions: Sequence[Decision]) -> None:
        self.bench = bench
        self.applied: list[int] = []
        self._entities = self._concerned(decisions)
        self._by_cui = {entity["cui"]: name for name, entity in self._entities.items() if entity["cui"]}
        self._merged_into: dict[str, str] = {}
        self._set: list[tuple[str, Decision]] = []
        for decision in decisions:
            if (target := self._find(decision.target)) and self._apply(target, decision):
                self.applied.append(decision.id)
        self._store()

    def _concerned(self, decisions: Sequence[Decision]) -> dict[str, dict[str, str | None]]:
        """The entities that the decisions name, by id."""
        named = [name for decision in decisions for name in (decision.target, decision.value) if name]
        wanted = "entity_id IN (SELECT unnest($1::VARCHAR[])) OR cui IN (SELECT unnest($2::VARCHAR[]))"
        select = f"SELECT entity_id, {', '.join(FIELDS)} FROM known WHERE {wanted}"
        rows = fetch_records(self.bench.connection, select, named, [name.removeprefix("RO") for name in named])
        return {row["entity_id"]: row for row in rows}

    def _find(self, name: str | None) -> str | None:
        """The entity that a decision names. After a source is corrected, it may have another id and the same CUI."""
        return name if name in self._entities else self._by_cui.get((name or "").removeprefix("RO"))

    def _survivor(self, name: str) -> str:
        while name in self._merged_into:
            name = self._merged_into[name]
        return name

    def _apply(self, target: str, decision: Decision) -> bool:
        """Apply one decision, and return whether it took effect."""
        if decision.kind == "merge":
            if survivor := self._find(decision.value):
                self._merge(target, survivor)
            return survivor is not None
        self._set.append((target, decision))
        # A source that later brings a CUI which was set by hand is speaking of that entity.
        if decision.field == "cui" and (holder := self._by_cui.get(decision.value or "")):
            self._merge(holder, target)
        return True

    def _merge(self, duplicate: str, survivor: str) -> None:
        if (duplicate := self._survivor(duplicate)) != (survivor := self._survivor(survivor)):
            self._merged_into[duplicate] = survivor

    def _store(self) -> None:
        """Make the tables `decided` and `merges`."""
        by_hand: dict[str, dict[str, str | None]] = defaultdict(dict)
        for target, decision in self._set:
            if decision.field in FIELDS:
                by_hand[target][decision.field] = decision.value
        rows = {}
        for name, entity in self._entities.items():
            rows[name] = {**entity, **by_hand[name], "merged_into": None}
        for duplicate in self._merged_into:
            survivor = self._survivor(duplicate)
            rows[duplicate]["merged_into"] = survivor
            for field in FIELDS:
                # A field that was cleared by hand stays empty.
                if rows[survivor][field] is None and field not in by_hand[survivor]:
                    rows[survivor][field] = rows[duplicate][field]
        shape = pa.schema(dict.fromkeys(("entity_id", *FIELDS, "merged_into"), pa.string()))
        self.bench.connection.register("decided", pa.Table.from_pylist(list(rows.values()), shape))
        self.bench.table(
            "merges", "SELECT entity_id AS matched_id, merged_into FROM decided WHERE merged_into NOT NULL"
        )

    def write_values(self) -> Path:
        """Add the contacts and names that were set by hand, and write the provenance of all that was."""
        rows = [(target, d.field, d.value, d.reason, d.id, d.made_at.replace(tzinfo=None)) for target, d in self._set]
        table = pa.Table.from_pylist([dict(zip(_SET.names, row, strict=True)) for row in rows], _SET)
        self.bench.connection.register("by_hand", table)
        names = "(SELECT entity_id, value AS name FROM by_hand WHERE field = 'name')"
        contact, is_contact = contact_id("entity_id", "field", "value"), f"field IN {CONTACTS}"
        self.bench.run(
            f"""INSERT INTO contacts SELECT {contact}, entity_id, field, value FROM by_hand WHERE {is_contact}
            EXCEPT FROM contacts;
            INSERT INTO other_names SELECT entity_id, name, name_key FROM ({keyed(names)})"""
        )
        targets = f"if({is_contact}, NULL, entity_id) AS entity_id, if({is_contact}, {contact}, NULL) AS contact_id"
        select = f"SELECT {targets}, * EXCLUDE (entity_id), 'manual' AS match_method, decision AS observation"
        return write_provenance(self.bench, f"{select} FROM by_hand")
