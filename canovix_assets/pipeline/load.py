"""One load from start to end: open the files, select the fragments, scan, rewrite, report."""

import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from canovix_assets.config.table import TableSpec
from canovix_assets.disk import replacing, sync
from canovix_assets.pipeline.casting import Recipe, prepare
from canovix_assets.pipeline.checkpoints import remove_checkpoints
from canovix_assets.pipeline.job import InputFile, Loaded, Surroundings
from canovix_assets.pipeline.long_totals import NeedsFullSearch
from canovix_assets.pipeline.parts import new_path, write_part
from canovix_assets.pipeline.passes import Load
from canovix_assets.pipeline.patches import patch_conditions, patched_column, with_patches
from canovix_assets.pipeline.quarantine import SCHEMA as QUARANTINE_SCHEMA
from canovix_assets.pipeline.reporting import build_report, categories, served_columns
from canovix_assets.pipeline.rereading import readings
from canovix_assets.pipeline.selection import Selection, select
from canovix_assets.semantics.personal import redact
from canovix_assets.validate.expectations import conditions_met, with_own_expectations
from canovix_assets.validate.tally import combined

logger = logging.getLogger(__name__)

#: This file in a load's folder says that its checkpoints are those of a full search, for a load that resumes it.
_IN_FULL = "searched_in_full"
#: This one lists the patches' conditions that its checkpoints were made under. Patched rows may no longer meet them.
_CONDITIONS_MET = "conditions_met.json"


def load_table(files: Sequence[InputFile], spec: TableSpec, folder: Path, surroundings: Surroundings) -> Loaded:
    """Write the files' one table as Parquet parts under `folder`, going on from a killed load that used it."""
    scratch = folder / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        selection, load = _run_with_patches(files, prepare(spec, surroundings), folder, scratch)
        recipe = load.recipe
        tally = combined(result.tally for _, result in load.blocks)
        results = [result for _, result in load.blocks]
        report = with_patches(build_report(load, tally, files, selection), recipe, [one.patches for one in results])
        rule_results = [one.rules for one in results]
        loaded = Loaded(
            report=with_own_expectations(report, spec.expect, rule_results, load.files("silver"), redact),
            columns=[patched_column(column, recipe) for column in served_columns(load)],
            silver=load.files("silver"),
            quarantine=load.files("quarantine") or [_empty_quarantine(folder)],
            categories=categories(tally),
            readings=readings(load),
        )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    _remove_all_but({*loaded.silver, *loaded.quarantine}, folder)
    return loaded


def _run_with_patches(
    files: Sequence[InputFile], recipe: Recipe, folder: Path, scratch: Path
) -> tuple[Selection, Load]:
    """Load the table, and then load it again if its rows meet a patch's `when`."""
    noted = folder / _CONDITIONS_MET
    if not noted.exists():
        selection, load = _run(files, recipe, folder, scratch)
        met = conditions_met(patch_conditions(recipe), load.files("silver"), redact)
        if not met:
            return selection, load
        remove_checkpoints(folder)
        with replacing(noted) as pending:
            pending.write_text(json.dumps(met))
    return _run(files, replace(recipe, conditions_met=json.loads(noted.read_text())), folder, scratch)


def _run(files: Sequence[InputFile], recipe: Recipe, folder: Path, scratch: Path) -> tuple[Selection, Load]:
    try:
        return _run_once(files, recipe, folder, scratch)
    except NeedsFullSearch:
        logger.info("A streamed table is more than a flat list, so every row is searched")
        remove_checkpoints(folder)
        (folder / _IN_FULL).touch()
        return _run_once(files, recipe, folder, scratch)


def _run_once(files: Sequence[InputFile], recipe: Recipe, folder: Path, scratch: Path) -> tuple[Selection, Load]:
    in_full = (folder / _IN_FULL).exists()
    selection = select(files, recipe.spec, scratch, recipe.surroundings.opened, in_full=in_full)
    load = Load(recipe, folder, selection.fragments)
    load.run()
    return selection, load


def _empty_quarantine(folder: Path) -> Path:
    path = write_part(QUARANTINE_SCHEMA.empty_table(), new_path(folder, "quarantine"))
    sync(path)
    return path


def _remove_all_but(kept: set[Path], folder: Path) -> None:
    remove_checkpoints(folder)
    for path in set(folder.iterdir()) - kept:
        if path.is_file():
            path.unlink()
