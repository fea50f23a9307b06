"""`canovix serve`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.output import say

if TYPE_CHECKING:
    from canovix_assets.api.service import Service

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 is every one.")] = "127.0.0.1",
    public: Annotated[bool, typer.Option("--public", help="Need no key, except for the quarantine.")] = False,
    no_link: Annotated[bool, typer.Option("--no-link", help="Print neither the address nor the sign-in link.")] = False,
    log_requests: Annotated[bool, typer.Option("--log-requests", help="Print a line for each request.")] = False,
) -> None:
    """Serve the API and the catalogue."""
    from canovix_assets.api import server, signing

    def announce(service: "Service", url: str) -> None:
        if not no_link:
            say(f"Catalogue  {url}/\nAPI        {url}/docs\nSign in    {signing.sign_in_link(service.home, url)}")
            sys.stdout.flush()

    server.serve(host, port, public, log_requests, announce)
