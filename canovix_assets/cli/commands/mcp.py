"""`canovix mcp`."""

from importlib.util import find_spec

import typer

from canovix_assets.errors import ConfigError

app = typer.Typer()


@app.command()
def mcp() -> None:
    """Let an assistant search, query and trace the data, over MCP on standard input and output."""
    if find_spec("mcp") is None:
        raise ConfigError("`canovix mcp` needs an extra. In Canovix's folder, run: pip install '.[mcp]'")
    from canovix_assets.mcp_server import build_server
    from canovix_assets.settings import Settings
    from canovix_assets.store.home import Home

    settings = Settings.from_environment()
    # An assistant starts its servers in a folder of its own choosing, where a new, empty home would only mislead.
    if not settings.home.is_dir():
        raise ConfigError(f"There is no home at {settings.home}. Set CANOVIX_HOME in the assistant's settings.")
    build_server(Home.open(settings)).run("stdio")
