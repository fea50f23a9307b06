"""The second format. An earlier Canovix must not open it, because it may hold models."""

import re

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

#: Format 1 kept the reasons of an accepted load only as sentences. These are all that its gate could say.
_GATE_SENTENCES = {
    "no_data": r"No row would be served: ",
    "all_rejected": r"No row would be served \(",
    "too_many_rejected": r"The limit, max_rejected_pct, ",
    "too_many_unreadable": r" values in (\w+) \([\d.]+%\) cannot be read",
    "incomplete_key": r" of (\w+) \([\d.]+%\), so the key",
    "shrank": r"The limit, max_shrink_pct, ",
    "missing_column": r"The column (\w+)(?: \(.*?\))? is not in the header",
    "renamed_column": r"The column (\w+)(?: \(.*?\))? is not in the header",
}


def upgrade() -> None:
    op.create_index("ix_runs_release", "runs", ["dataset_id", "release"])
    op.add_column("source_files", sa.Column("title", sa.Text()))
    op.add_column("runs", sa.Column("accepted_problems", sa.JSON(), server_default="[]", nullable=False))
    _give_codes_to_accepted_loads()


def _give_codes_to_accepted_loads() -> None:
    runs = sa.table("runs", *map(sa.column, ("id", "reason", "accepted")), sa.column("accepted_problems", sa.JSON()))
    connection = op.get_bind()
    for run_id, reason in connection.execute(sa.select(runs.c.id, runs.c.reason).where(runs.c.accepted)).all():
        problems = [
            " ".join([code, *match.groups()])
            for code, pattern in _GATE_SENTENCES.items()
            for match in re.finditer(pattern, reason or "")
        ]
        connection.execute(runs.update().where(runs.c.id == run_id).values(accepted_problems=problems))
