"""`canovix init`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from canovix_assets.cli.output import say
from canovix_assets.starter import SHIPPED

app = typer.Typer()


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="Where to lay the project out.")] = Path()) -> None:
    """Lay out a project with the shipped configs and samples. Files that exist are left alone."""
    files = [SHIPPED / "dagster.yaml", SHIPPED / "workspace.yaml", *sorted((SHIPPED / "configs").rglob("*"))]
    targets = {file: folder / file.relative_to(SHIPPED) for file in files if file.is_file()}
    new = {file: target for file, target in targets.items() if not target.exists()}
    for file, target in new.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(".canovix/\n")
    say(f"Wrote {len(new)} files in {folder.absolute()}; {len(targets) - len(new)} were already there.")
    samples = " ".join(sorted(file.stem for file in (SHIPPED / "configs" / "samples").glob("*.yaml")))
    say(f"Next, in that folder:\n  canovix ingest {samples}\n  canovix up")
    say("One month of the samples fails the quality gate, to show what that looks like.")
