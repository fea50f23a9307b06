"""Where each value came from. Every row of it passes through a table whose constraints hold its shape."""

from pathlib import Path

from canovix_assets.store.meta import EMPTY_META
from canovix_assets.store.workbench import Workbench

#: `observation` numbers a source row within its run, or a decision. A run's rows all pass in one go.
TABLE = f"""CREATE OR REPLACE TABLE provenance (
    {EMPTY_META["entity_fields"]}, observation BIGINT NOT NULL,
    CHECK ((entity_id IS NULL) != (contact_id IS NULL)),
    CHECK (field IS NOT NULL AND match_method IS NOT NULL AND seen_at IS NOT NULL),
    CHECK ((decision IS NULL) = (_row IS NOT NULL)),
    CHECK (decision IS NULL OR raw_value IS NULL)
)"""
#: A UNIQUE over the two target columns would never bind, since one of them is always NULL. An index of numbers is
#: made seven times as fast as one of texts, and two targets could be confused only within one observation.
ONE_ROW_EACH = """CREATE UNIQUE INDEX one_row_each
    ON provenance (observation, hash(coalesce(entity_id, contact_id), field))"""


def write_provenance(bench: Workbench, select: str) -> Path:
    bench.run(f"{TABLE}; INSERT INTO provenance BY NAME {select}; {ONE_ROW_EACH}")
    path = bench.write("SELECT * EXCLUDE (observation) FROM provenance")
    bench.run("DROP TABLE provenance")
    return path


def contact_id(entity_id: str, kind: str, value: str) -> str:
    return f"'C' || upper(left(md5(concat_ws(' ', {entity_id}, {kind}, {value})), 16))"
