"""Alembic's entry point. It runs inside the transaction that `store.home.migrate` was given."""

from alembic import context

from canovix_assets.store.schema import format_version

context.configure(context.config.attributes["connection"], version_table=format_version.name, render_as_batch=True)
context.run_migrations()
