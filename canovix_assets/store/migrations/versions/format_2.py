"""The second format. An earlier Canovix must not open it, because it may hold models."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_index("ix_runs_release", "runs", ["dataset_id", "release"])
    op.add_column("source_files", sa.Column("title", sa.Text()))
