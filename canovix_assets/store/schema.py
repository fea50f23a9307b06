"""The ledger's tables. Paths in them are relative to the home."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

#: The layout of a home, which is also the id of the newest migration.
FORMAT_VERSION = "2"

metadata = MetaData()


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so neither database is given one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


format_version = Table("canovix_format", metadata, Column("version_num", String(32), primary_key=True))

state = Table(
    "state",
    metadata,
    Column("dataset_id", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("settings", JSON, nullable=False),
    Column("config_file", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
)

source_files = Table(
    "source_files",
    metadata,
    Column("id", Text, primary_key=True),
    Column("dataset_id", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("checksum", Text, nullable=False, index=True),
    Column("size", BigInteger, nullable=False),
    Column("fetched_at", Moment, nullable=False),
    Column("title", Text),
)

releases = Table(
    "releases",
    metadata,
    Column("dataset_id", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("file_ids", JSON, nullable=False),
    Column("licence", Text),
    Column("publisher", Text),
    Column("package", Text),
    Column("archived_at", Moment, nullable=False),
    Column("served_run_id", Text),
    Column("latest_run_id", Text),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False, unique=True),
    Column("dataset_id", Text, nullable=False, index=True),
    Column("release", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("identity", Text, nullable=False),
    Column("rules", Text, nullable=False),
    Column("partial", Boolean, nullable=False),
    Column("accepted", Boolean, nullable=False),
    Column("accepted_problems", JSON, nullable=False, server_default="[]"),
    Column("origin", Text, nullable=False),
    Column("pipeline_version", Text, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("finished_at", Moment, nullable=False),
    Column("superseded_at", Moment),
    Column("pruned", Boolean, nullable=False),
    Column("source_rows", BigInteger),
    Column("rows_served", BigInteger),
    Column("rows_rejected", BigInteger),
    Column("rows_set_aside", BigInteger),
    Column("file_ids", JSON, nullable=False),
    Column("columns", JSON, nullable=False),
    Column("silver", JSON, nullable=False),
    Column("quarantine", JSON, nullable=False),
    Index("ix_runs_release", "dataset_id", "release"),
)

#: The bulky side of a run, apart so that listing a thousand datasets does not read it.
run_details = Table(
    "run_details",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("dataset_id", Text, nullable=False, index=True),
    Column("report", JSON, nullable=False),
    Column("settings", JSON, nullable=False),
    #: The label files that the config named, and the runs that it looked values up in, so that it can be redone.
    Column("inputs", JSON, nullable=False),
    Column("categories", JSON, nullable=False),
    Column("readings", JSON, nullable=False),
)

derived = Table(
    "derived",
    metadata,
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
    Column("step", Text, nullable=False),
    Column("dataset_id", Text, nullable=False, index=True),
    Column("fingerprint", Text, nullable=False),
    Column("note", JSON, nullable=False),
    Column("tables", JSON, nullable=False),
    Column("built_at", Moment, nullable=False),
    Column("superseded_at", Moment),
)

# The tables below hold what cannot be rebuilt from the archive.

alerts = Table(
    "alerts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset_id", Text, nullable=False),
    Column("subject", Text, nullable=False),
    #: What is wrong from this row on, separated by spaces. Empty for a recovery.
    Column("causes", Text, nullable=False),
    Column("level", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("created_at", Text, nullable=False),
    Column("delivered_to", Text, nullable=False, server_default=""),
    Column("link", Text, nullable=False),
    Column("delivered_at", Text, index=True),
    Index("ix_alerts_subject", "dataset_id", "subject", "id"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("rate_per_minute", Integer),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)

#: Values set by hand and merges. `dataset_id` is empty for a decision about the organisation register.
decisions = Table(
    "decisions",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("dataset_id", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("field", Text),
    Column("value", Text),
    Column("release", Text),
    Column("reason", Text, nullable=False),
    Column("made_at", Moment, nullable=False),
    Column("undone_at", Moment),
)

#: The database itself refuses to change a source file's record. One goes only after its dataset has been removed.
INSERT_ONLY = {
    "sqlite": [
        """CREATE TRIGGER source_files_update BEFORE UPDATE ON source_files
           BEGIN SELECT RAISE(ABORT, 'source_files is insert-only'); END""",
        """CREATE TRIGGER source_files_delete BEFORE DELETE ON source_files
           WHEN EXISTS (SELECT 1 FROM datasets WHERE id = OLD.dataset_id)
           BEGIN SELECT RAISE(ABORT, 'source_files is insert-only'); END""",
    ],
    "postgresql": [
        """CREATE OR REPLACE FUNCTION keep_source_file() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             IF TG_OP = 'UPDATE' OR EXISTS (SELECT 1 FROM datasets WHERE id = OLD.dataset_id)
             THEN RAISE EXCEPTION 'source_files is insert-only'; END IF;
             RETURN OLD;
           END $$""",
        """CREATE TRIGGER source_files_change BEFORE UPDATE OR DELETE ON source_files
           FOR EACH ROW EXECUTE FUNCTION keep_source_file()""",
    ],
}
