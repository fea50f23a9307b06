"""Taking one feed into the register: its links, its skipped rows, and each value that is new to an entity."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from canovix_assets.entities import observing
from canovix_assets.entities.feeds import CONTACTS, Feed
from canovix_assets.entities.matching import linked, match
from canovix_assets.entities.printed import write_printed
from canovix_assets.entities.provenance import contact_id, write_provenance
from canovix_assets.entities.values import contacts_sql
from canovix_assets.store import catalog
from canovix_assets.store.entries import Part
from canovix_assets.store.sql import quote_text
from canovix_assets.store.workbench import Workbench

Tables = dict[str, list[Path | Part]]
#: An index cannot spill to disk, so a long feed's provenance is made about this many observations at a time.
_SLICE = 1_000_000
_STRETCH_BITS = 16


@dataclass(frozen=True)
class Taking:
    bench: Workbench
    feed: Feed
    tables: Tables

    def take(self) -> None:
        bench, mapped = self.bench, observing.mapped(self.feed)
        observing.observe(bench, self.feed)
        self._add("meta.entity_skips", observing.skipped(self.feed))
        match(bench, self.feed.stored.id)
        bench.table("linked", linked())
        bench.run("DROP TABLE stated; DROP TABLE links")
        lineage, source = observing.source_row(self.feed, "linked")
        self._add("meta.entity_rows", f"SELECT entity_id, {lineage}, match_method, entity_id AS matched_id {source}")
        bench.table("repeated", "SELECT entity_id FROM linked GROUP BY entity_id HAVING count(*) > 1")
        printed = write_printed(bench, self.feed, [name for _, name in mapped])
        for place, (field, _) in enumerate(mapped):
            (self._find_contacts if field in CONTACTS else self._find_values)(field, place)
            self.tables["meta.entity_fields"] += self._provenance(field, place, bench.read([printed]))
        printed.unlink()

    def _add(self, table: str, select: str) -> None:
        self.tables[table].append(self.bench.write(select))

    def _find_values(self, field: str, _: int) -> None:
        """`news` is the first row to give an entity each value, whether it fills a gap or differs from that held."""
        rows = f"(SELECT *, {field} AS value FROM linked WHERE {field} IS NOT NULL)"
        news = f"""SELECT entity_id, value, n, match_method FROM {rows} ANTI JOIN repeated USING (entity_id)
            UNION ALL SELECT entity_id, value, min(n), arg_min(match_method, n)
            FROM {rows} SEMI JOIN repeated USING (entity_id) GROUP BY entity_id, value"""
        if parts := self.tables["meta.entity_fields"]:
            earlier = f"SELECT entity_id, value FROM {self.bench.read(parts)} WHERE field = '{field}'"
            news = f"FROM ({news}) ANTI JOIN ({earlier}) USING (entity_id, value)"
        self.bench.table("news", news)
        if field == "name":
            self.bench.run(
                """INSERT INTO other_names SELECT entity_id, linked.name, linked.name_key
                FROM linked JOIN known USING (entity_id)
                WHERE match_method != 'new' AND linked.name_key != known.name_key
                EXCEPT FROM other_names"""
            )

    def _find_contacts(self, kind: str, place: int) -> None:
        values = (
            f"SELECT entity_id, n, match_method, unnest({contacts_sql(kind, f'cell_{place}')}) AS value FROM linked"
        )
        firsts = f"""SELECT {contact_id("entity_id", quote_text(kind), "value")} AS contact_id, entity_id, value,
            min(n) AS n, arg_min(match_method, n) AS match_method
            FROM ({values}) WHERE value IS NOT NULL GROUP BY entity_id, value"""
        self.bench.table("news", f"FROM ({firsts}) ANTI JOIN contacts USING (contact_id)")
        self.bench.run(f"INSERT INTO contacts SELECT contact_id, entity_id, '{kind}', value FROM news")

    def _provenance(self, field: str, place: int, printed: str) -> Iterator[Path]:
        files = catalog.source_files(self.bench.home, self.feed.run.file_ids)
        fetched = ", ".join(f"{quote_text(file.id)}: TIMESTAMP '{file.fetched_at:%F %T}'" for file in files)
        for within in self._slices():
            raw = f"SELECT n, raw_{place} FROM {printed} WHERE {within}"
            rows = f"(FROM (FROM news WHERE {within}) LEFT JOIN ({raw}) USING (n))"
            lineage, source = observing.source_row(self.feed, rows)
            yield write_provenance(
                self.bench,
                f"""SELECT {"contact_id" if field in CONTACTS else "entity_id"}, '{field}' AS field, value,
                raw_{place} AS raw_value, match_method, n AS observation, {lineage}, MAP {{{fetched}}}[file] AS seen_at,
                {quote_text(self.feed.run.pipeline_version)} AS pipeline_version {source}""",
            )

    def _slices(self) -> list[str]:
        """Conditions that part `news` into runs of rows, so that each reads only its own part of what was printed."""
        stretches = f"SELECT n >> {_STRETCH_BITS} AS stretch, count(*) AS size FROM news GROUP BY stretch"
        sliced = f"SELECT stretch, sum(size) OVER (ORDER BY stretch) // {_SLICE} AS slice FROM ({stretches})"
        ends = self.bench.run(f"SELECT min(stretch), max(stretch) + 1 FROM ({sliced}) GROUP BY slice ORDER BY slice")
        return [f"n >= {start << _STRETCH_BITS} AND n < {stop << _STRETCH_BITS}" for start, stop in ends]
