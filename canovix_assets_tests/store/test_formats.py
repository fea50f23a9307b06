import tarfile

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from canovix_assets.settings import Settings
from canovix_assets.store import catalog, ledger, schema
from canovix_assets.store.home import migrate
from canovix_assets_tests.store.stored_homes import HOMES


def test_the_migrations_give_the_schema_that_a_new_home_starts_with(project, either_ledger):
    engine = ledger.open_engine(project.root, Settings.from_environment().database_url)
    with ledger.transaction(engine) as connection:
        migrate(connection)
        context = MigrationContext.configure(connection, opts={"version_table": schema.format_version.name})
        assert context.get_current_revision() == schema.FORMAT_VERSION
        assert [c for c in compare_metadata(context, schema.metadata) if c[1] is not schema.format_version] == []
    engine.dispose()


@pytest.mark.parametrize("version", range(1, int(schema.FORMAT_VERSION)))
def test_a_home_of_each_earlier_format_opens_whole(project, cli, version):
    with tarfile.open(HOMES / f"format_{version}.tar.xz") as stored:
        stored.extractall(project.root / ".canovix", filter="data")
    march = "SELECT count(*), sum(unemployed) FROM silver.sample_unemployment WHERE _release = '2024-03'"
    by_hand = "SELECT employees FROM records.sample_companies WHERE cui = '9900001008'"
    for command in ("verify", "rebuild", "verify"):
        assert project.query(march) == [(20, 149004)]
        assert project.query(by_hand) == [(125,)]
        assert catalog.dataset(project.home, "sample_unemployment").status == "accepted"
        assert cli(command).code == 0
    assert project.home.path.stat().st_mode & 0o077 == 0
    assert project.query("SELECT count(*) FROM releases.sample_companies") == [(108,)]
