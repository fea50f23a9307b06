"""`canovix metadata`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from canovix_assets.cli.output import print_json, say

app = typer.Typer()


class Standard(StrEnum):
    CROISSANT = "croissant"
    DATAPACKAGE = "datapackage"


@app.command()
def metadata(
    dataset_id: Annotated[str, typer.Argument(metavar="ID")],
    standard: Annotated[Standard, typer.Option(help="The document to print.")] = Standard.CROISSANT,
    url: Annotated[str | None, typer.Option(help="Where the rows are as Parquet; by default ID.parquet.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the rows and both documents to this folder.")
    ] = None,
) -> None:
    """Print a dataset's Croissant file or Data Package, or write both with its rows."""
    from canovix_assets.store.home import Home

    if folder and url:
        raise typer.BadParameter("a folder's documents point at the rows in it", param_hint="--url")
    if folder:
        from canovix_assets.metadata.folder import write_folder

        return say("\n".join(map(str, write_folder(Home.open(), dataset_id, folder))))
    from canovix_assets.metadata.croissant import croissant
    from canovix_assets.metadata.datapackage import datapackage
    from canovix_assets.metadata.described import describe

    build = croissant if standard is Standard.CROISSANT else datapackage
    return print_json(build(describe(Home.open(), dataset_id, url)))
