"""`canovix keys`: who may call the API."""

from typing import Annotated

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, chosen, note, print_rows, say

app = typer.Typer(name="keys", no_args_is_help=True, help="Create, list and revoke API keys.")


@app.command()
def create(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Whose key it is.")],
    rate: Annotated[int | None, typer.Option(min=1, max=10**9, help="Requests a minute, if not the default.")] = None,
) -> None:
    """Print a new key. Only its digest is stored, so it cannot be shown again."""
    from canovix_assets.api import keys
    from canovix_assets.store.home import Home

    say(keys.create(Home.open(), name, rate))


@app.command("list")
def list_keys(as_json: JsonFlag = False, form: FormatOption = None) -> None:
    """List the keys' names."""
    from canovix_assets.api import keys
    from canovix_assets.store.home import Home

    rows = [(key.name, key.rate_per_minute, key.created_at, key.revoked_at) for key in keys.listed(Home.open())]
    print_rows(("name", "rate_per_minute", "created_at", "revoked_at"), rows, chosen(as_json, form))


@app.command()
def revoke(name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """End a key, and any session opened with it, at once."""
    from canovix_assets.api import keys
    from canovix_assets.store.home import Home

    keys.revoke(Home.open(), name)
    note(f"The key {name!r} is revoked.")


@app.command()
def link(
    port: Annotated[int, typer.Option(min=1, max=65_535, help="The port that the catalogue is on.")] = 8000,
    reset: Annotated[bool, typer.Option("--reset", help="First end every earlier link and session.")] = False,
) -> None:
    """Print a link that signs the owner in to the catalogue. It is good for a day."""
    from canovix_assets.api import address, signing
    from canovix_assets.store.home import Home

    home = Home.open()
    if reset:
        signing.sign_everyone_out(home)
    say(signing.sign_in_link(home, address.base_url(port=port)))
