"""`canovix init`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from canovix_assets.cli.output import say

app = typer.Typer()


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="Where to lay the project out.")] = Path()) -> None:
    """Lay out a project with the shipped configs and samples. Files that exist are left alone."""
    package = Path(__file__).parents[2]
    # A wheel carries these inside the package; a checkout has them beside it.
    shipped = package / "shipped" if (package / "shipped").is_dir() else package.parent
    files = [shipped / "dagster.yaml", shipped / "workspace.yaml", *sorted((shipped / "configs").rglob("*"))]
    targets = {file: folder / file.relative_to(shipped) for file in files if file.is_file()}
    new = {file: target for file, target in targets.items() if not target.exists()}
    for file, target in new.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(".canovix/\n")
    say(f"Wrote {len(new)} files in {folder.absolute()}; {len(targets) - len(new)} were already there.")
    samples = " ".join(sorted(file.stem for file in (shipped / "configs" / "samples").glob("*.yaml")))
    say(f"Next, in that folder:\n  canovix ingest {samples}\n  canovix up")
