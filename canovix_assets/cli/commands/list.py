"""`canovix list`."""

from typing import TYPE_CHECKING

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, chosen, note, print_records
from canovix_assets.errors import ConfigError

if TYPE_CHECKING:
    from canovix_assets.config.loading import Configs
    from canovix_assets.store.entries import StoredDataset

app = typer.Typer()
_IN_TABLE = ("id", "status", "kind", "release", "releases", "rows", "title")


@app.command("list")
def list_datasets(as_json: JsonFlag = False, form: FormatOption = None) -> None:
    """List the datasets, with what each serves."""
    from canovix_assets.config.loading import load_configs
    from canovix_assets.settings import Settings
    from canovix_assets.store import catalog
    from canovix_assets.store.home import Home

    settings = Settings.from_environment()
    configs = load_configs(settings.configs)
    _mark_broken_models(configs)
    home = Home.open(settings)
    stored = {dataset.id: dataset for dataset in catalog.datasets(home)}
    ids = sorted({*configs.datasets, *configs.broken, *stored} - catalog.removed(home))
    entries = [_entry(name, configs, stored.get(name)) for name in ids]
    form = chosen(as_json, form)
    if form is OutputFormat.TABLE and not entries:
        return note(f"There are no configs in {settings.configs}. `canovix init` lays out a project with some.")
    if form is OutputFormat.TABLE:
        entries = [{name: entry[name] for name in _IN_TABLE} for entry in entries]
    print_records(entries, form)
    for fault in configs.broken.values():
        note(str(fault))
    return None


def _mark_broken_models(configs: "Configs") -> None:
    """Add to the broken configs each model whose SQL is not one query, or is part of a cycle."""
    from canovix_assets.ingestion.dependencies import check_model

    for dataset in configs.datasets.values():
        try:
            check_model(dataset, configs.datasets)
        except ConfigError as fault:
            configs.broken[dataset.id] = fault


def _entry(dataset_id: str, configs: "Configs", stored: "StoredDataset | None") -> dict[str, object]:
    config, served = configs.datasets.get(dataset_id), stored.served if stored else []
    return {
        "id": dataset_id,
        "title": config.title if config else stored and stored.title,
        "status": "broken config" if dataset_id in configs.broken else _status(stored, has_config=bool(config)),
        "kind": stored.kind if stored else config and config.kind.value,
        "release": served[-1].release if served else None,
        "releases": len(stored.published) if stored else 0,
        "rows": stored and stored.rows,
        "loaded_at": stored and stored.loaded_at,
        "licence": stored.licence if stored else config and config.licence,
        "publisher": stored.publisher if stored else config and config.publisher,
    }


def _status(stored: "StoredDataset | None", has_config: bool) -> str:
    if not stored or not stored.latest:
        return "not loaded"
    if failed := [run.release for run in stored.latest if run.status != "published"]:
        return f"failed: {', '.join(failed)}" if len(failed) < 3 else f"failed: {len(failed)} releases"
    return stored.status if has_config else "no config"
