"""`canovix up`."""

import sys
from typing import Annotated

import typer

from canovix_assets.cli.output import note, say

app = typer.Typer()


@app.command()
def up(
    watch: Annotated[bool, typer.Option("--watch", help="Poll the sources, and load what is new.")] = False,
    host: Annotated[str, typer.Option(help="The address of the catalogue and the API.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port of the catalogue and the API.")] = 8000,
    ui_port: Annotated[int, typer.Option(min=1, max=65535, help="The port of the Dagster UI, on loopback.")] = 3000,
    public: Annotated[bool, typer.Option("--public", help="Serve the tables without a key.")] = False,
) -> None:
    """Run the Dagster UI and daemon, the API and the catalogue, until Ctrl-C."""
    from canovix_assets.api.address import base_url
    from canovix_assets.api.signing import sign_in_link
    from canovix_assets.orchestration.supervisor import Supervisor
    from canovix_assets.settings import Settings
    from canovix_assets.store.home import Home

    settings = Settings.from_environment()
    supervisor, home = Supervisor(settings, host, port, ui_port, public, watch), Home.open(settings)

    def announce() -> None:
        address = base_url(host, port)
        say(f"Dagster UI  {supervisor.ui_url}")
        say(f"Catalogue   {address if public else sign_in_link(home, address)}")
        say(f"API         {address}/docs")
        sys.stdout.flush()
        note(f"{f'Watching {settings.portal_url}. ' * watch}The log is {supervisor.log}. Ctrl-C stops everything.")

    note("Starting Dagster and the catalogue…")
    supervisor.run(announce)
