from canovix_assets_tests.servers.fixtures import portal, settings, webhook  # noqa: F401
