"""A real server on loopback: over each test's own project, or over one that a whole module only reads."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from canovix_assets.config.loading import load_configs
from canovix_assets.findings.stored import analyse_dataset
from canovix_assets.steps import follow
from canovix_assets_tests.api.serving import serving
from canovix_assets_tests.api.towns import load_towns
from canovix_assets_tests.conftest import Project


@pytest.fixture
def serve(project):
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(serving(project, **options))


@pytest.fixture
def api(serve):
    return serve()


@pytest.fixture(scope="session")
def stocked_project(tmp_path_factory):
    """The shipped samples and the towns."""
    project = Project(tmp_path_factory.mktemp("stocked"))
    shutil.copytree(Path(__file__).parents[2] / "configs" / "samples", project.configs)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANOVIX_HOME", str(project.root / ".canovix"))
        for dataset_id in load_configs(project.configs).datasets:
            project.ingest(dataset_id)
            follow(project.home, dataset_id)
        analyse_dataset(project.home, "sample_vehicles")
        load_towns(project)
    yield project
    project.home.close()


@pytest.fixture(scope="session")
def stocked(stocked_project):
    with serving(stocked_project) as client:
        yield client
