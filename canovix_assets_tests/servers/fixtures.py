"""The servers as fixtures, with the settings pointed at them. A folder's conftest imports those that it needs."""

import pytest

from canovix_assets.settings import Settings
from canovix_assets_tests.servers.ckan import Ckan
from canovix_assets_tests.servers.webhook import Webhook


@pytest.fixture
def portal(project, monkeypatch):
    with Ckan() as server:
        monkeypatch.setenv("CANOVIX_PORTAL_URL", server.url)
        monkeypatch.setattr("canovix_assets.sources.web.SHORTEST_WAIT", 0.001)
        yield server


@pytest.fixture
def webhook(project, monkeypatch):
    with Webhook() as server:
        monkeypatch.setenv("CANOVIX_ALERT_URLS", server.apprise_url)
        yield server


@pytest.fixture
def settings(project):
    """Call it for the settings as the environment now has them."""
    return Settings.from_environment
