from canovix_assets_tests.servers.fixtures import portal  # noqa: F401
