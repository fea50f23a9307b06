"""The second format. An earlier Canovix must not open it, because it may hold models."""

from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_index("ix_runs_release", "runs", ["dataset_id", "release"])
