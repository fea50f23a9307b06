"""The ledger's tables for what cannot be rebuilt from the archive: alerts, API keys and people's decisions."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text

from canovix_assets.store.schema import Moment, metadata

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
