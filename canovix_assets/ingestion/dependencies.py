"""Which datasets are made from which: a model from its inputs, and a dataset from those that it looks values up in."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import load_models
from canovix_assets.errors import ConfigError
from canovix_assets.semantics.lookups import upstream_datasets
from canovix_assets.store.queries import model_inputs
from canovix_assets.store.reference import MADE_FROM


def upstream_of(dataset: Dataset) -> set[str]:
    """The ids of the datasets that this one is made from. A model whose SQL is broken has none."""
    if not dataset.is_model:
        return set(upstream_datasets(dataset)) - {dataset.id}
    with suppress(ConfigError):
        return {table.dataset_id for table in model_inputs(dataset) if table.dataset_id}
    return set()


def upstream_first(datasets: Iterable[Dataset]) -> list[Dataset]:
    """The datasets in an order to load them in: each after those that it is made from, and else as given."""
    by_id = {dataset.id: dataset for dataset in datasets}
    ordered: dict[str, Dataset] = {}
    visited = set()

    def visit(dataset_id: str) -> None:
        if dataset_id in by_id and dataset_id not in visited:
            visited.add(dataset_id)
            for upstream in sorted(upstream_of(by_id[dataset_id])):
                visit(upstream)
            ordered[dataset_id] = by_id[dataset_id]

    for dataset_id in by_id:
        visit(dataset_id)
    return list(ordered.values())


def dependent_models(models: Collection[Dataset], dataset_ids: Iterable[str]) -> list[Dataset]:
    """The models that read these datasets, directly or through other models, in an order to build them in."""
    words = {model.id: set(re.findall(r"\w+", str(model.source.sql).lower())) for model in models}
    found: dict[str, Dataset] = {}
    waiting = list(dataset_ids)
    while waiting:
        dataset_id = waiting.pop(0)
        names = {dataset_id, *(table for table, source in MADE_FROM.items() if source == dataset_id)}
        for model in models:
            # Only SQL that mentions the dataset is parsed, so that most loads never start DuckDB's parser.
            if model.id not in found and names & words[model.id] and dataset_id in upstream_of(model):
                found[model.id] = model
                waiting.append(model.id)
    return upstream_first(found.values())


def check_model(model: Dataset, configs: Path | Mapping[str, Dataset]) -> None:
    """Raise a ConfigError if a model's SQL is not one query, or if it depends on a cycle of models.

    `configs` are the other datasets by id, or the folder to read them from.
    """
    if not any(table.schema == "gold" for table in model_inputs(model)):
        return
    others = load_models(configs) if isinstance(configs, Path) else configs
    graph = {model.id: upstream_of(model)}
    waiting = list(graph[model.id])
    while waiting:
        dataset_id = waiting.pop()
        if dataset_id in others and dataset_id not in graph:
            graph[dataset_id] = upstream_of(others[dataset_id])
            waiting += graph[dataset_id]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as cycle:
        path = " reads ".join(reversed(cycle.args[1]))
        raise ConfigError(f"{model.file}: source.sql: models cannot read each other in a cycle: {path}") from None
