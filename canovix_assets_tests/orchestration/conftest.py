import dagster as dg
import pytest

from canovix_assets_tests.orchestration.driving import Dagster
from canovix_assets_tests.servers.fixtures import portal, webhook  # noqa: F401


@pytest.fixture
def dagster(project, tmp_path):
    with dg.DagsterInstance.ephemeral(str(tmp_path)) as instance:
        yield Dagster(instance)
