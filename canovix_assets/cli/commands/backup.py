"""`canovix backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from canovix_assets.cli.output import say
from canovix_assets.cli.progress import progress_bar
from canovix_assets.phrases import counted

app = typer.Typer()


@app.command()
def backup(folder: Annotated[Path, typer.Argument(help="A new folder, or an earlier backup to update.")]) -> None:
    """Copy the home as it is at one moment. Loads can go on meanwhile."""
    from canovix_assets.maintenance.backup import back_up
    from canovix_assets.store.home import Home

    say(f"Backed up the ledger and {counted(back_up(Home.open(), folder, progress_bar), 'new file')} to {folder}.")


@app.command()
def restore(folder: Annotated[Path, typer.Argument(help="A folder that `canovix backup` wrote.")]) -> None:
    """Bring a backup back, into a new or empty home."""
    from canovix_assets.maintenance.backup import restore as restore_backup
    from canovix_assets.store.home import Home

    home = Home.open()
    say(f"Restored the ledger and {counted(restore_backup(folder, home, progress_bar), 'file')} to {home.path}.")
