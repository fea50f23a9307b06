"""What is made after a load is published. The command line and Dagster both run these steps.

    load ─► register, history, findings ─► each model that reads it ─► each model that reads those …

Every step can be made again from published runs, and is quick when it has nothing to do. A fault in one never
unpublishes a load, nor stops the others.
"""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from canovix_assets.config.base import parse
from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import config_files, find_config, load_models, write_model
from canovix_assets.entities import updating as register
from canovix_assets.errors import ConfigError, describe_fault
from canovix_assets.findings import stored as findings
from canovix_assets.history import updating as history
from canovix_assets.history.timeline import has_history
from canovix_assets.ingestion.dependencies import check_model, dependent_models
from canovix_assets.ingestion.editions import Edition
from canovix_assets.ingestion.ingest import ingest
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.ingestion.rules import Rules
from canovix_assets.release_keys import CURRENT
from canovix_assets.settings import Settings
from canovix_assets.store import catalog
from canovix_assets.store.entries import Derived
from canovix_assets.store.home import Home

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    name: str
    description: str
    #: Takes the home, a dataset's id and `force`. It also withdraws what a dataset should no longer have.
    update: Callable[[Home, str, bool], Derived | None]
    #: Whether a dataset with this config feeds the step.
    applies: Callable[[Dataset], bool]
    #: Whether it makes one result from all the datasets that feed it, and not one for each.
    spans_home: bool = False


STEPS = (
    Step(
        "register",
        "The organisations, linked across every dataset that has an `entity` block.",
        register.update,
        applies=lambda dataset: dataset.entity is not None,
        spans_home=True,
    ),
    Step(
        "history",
        "One record for each key, and how it changed from release to release.",
        history.update,
        applies=has_history,
    ),
    Step("findings", "The error patterns in the files.", findings.update, applies=lambda dataset: True),
)


def follow(
    home: Home, *dataset_ids: str, options: Options | None = None, settings: Settings | None = None
) -> list[Outcome]:
    """Bring all that is made from these datasets up to date.

    Returns an outcome for each step that failed, and for each model that was built.
    """
    faults = [fault for dataset_id in dataset_ids for fault in run_steps(home, dataset_id)]
    return faults + rebuild_models(home, dataset_ids, options, settings)


def rebuild_models(
    home: Home, dataset_ids: Collection[str], options: Options | None = None, settings: Settings | None = None
) -> list[Outcome]:
    """Build, in order, each model that depends on these datasets and whose inputs or config have changed."""
    given, settings = options or Options(), settings or Settings.from_environment()
    # A load's options, such as `--accept`, do not apply to the models that follow it.
    options = Options(origin=given.origin, progress=given.progress, note=given.note)
    outcomes = []
    models = dependent_models(load_models(settings.configs).values(), dataset_ids)
    for model in models:
        if not is_model_due(home, model):
            continue
        log.info("%s is built again, because what it reads has changed", model.id)
        try:
            outcomes += ingest(home, model, options, settings)
        except ConfigError as fault:
            outcomes.append(Outcome(model.id, None, "refused", reason=str(fault), problem=fault.problem))
        outcomes += run_steps(home, model.id)
    followed = {model.id for model in models}
    return outcomes + _models_left_behind(home, {*dataset_ids, *followed}, followed, options, settings)


def _models_left_behind(
    home: Home, changed: Collection[str], followed: Collection[str], options: Options, settings: Settings
) -> list[Outcome]:
    """Report each served model whose inputs have changed, but which has no config that can be built."""
    others = [name for name in catalog.model_ids(home) if name not in followed]
    served = [stored.config for stored in catalog.datasets(home, others)] if others else []
    outcomes = []
    for model in dependent_models(served, changed):
        if not is_model_due(home, model):
            continue
        if model.id not in config_files(settings.configs):
            options.note(f"{model.id}: it has no config, so gold.{model.id} stays as it was.")
            continue
        try:
            check_model(find_config(settings.configs, model.id), settings.configs)
        except ConfigError as fault:
            reason = f"Its inputs have changed, but its config is broken, so gold.{model.id} stays as it was. {fault}"
            outcomes.append(Outcome(model.id, None, "refused", reason=reason))
    return outcomes


def is_model_due(home: Home, model: Dataset) -> bool:
    """Whether a model's inputs or config have changed since it was last tried. A failed build is not repeated."""
    if model.id in catalog.removed(home):
        return False
    release = catalog.find_release(home, model.id, CURRENT)
    latest = release.latest if release else None
    try:
        rules = Rules.of(home, model)
    except ConfigError:
        # An input is missing. A model that has been built is tried, so that this is reported. A new one waits for it.
        return latest is not None
    return latest is None or latest.identity != rules.identity(Edition(CURRENT, []), partial=False)


def save_model(home: Home, settings: Settings, model_id: str, sql: str) -> tuple[Path, list[Outcome]]:
    """Write a query as a new model's config, and build it. SQL that cannot run leaves no config behind."""
    if taken := config_files(settings.configs).get(model_id):
        raise ConfigError(f"{taken[0]} exists. Edit it and run `canovix ingest {model_id}`, or choose another id.")
    stored = catalog.find_dataset(home, model_id)
    if stored and not stored.is_model:
        raise ConfigError(f"The home has a dataset {model_id!r}. Choose another id, or `canovix remove` it first.")
    file = settings.configs / f"{model_id}.yaml"
    model = parse(
        Dataset, {"id": model_id, "source": {"sql": sql.strip().replace("\r\n", "\n") + "\n"}, "file": file}, "--save"
    )
    from canovix_assets.ingestion.models import check_query

    check_model(model, settings.configs)
    check_query(home, model)
    write_model(model)
    return file, ingest(home, model, Options(), settings) + follow(home, model_id, settings=settings)


def run_steps(home: Home, dataset_id: str, force: bool = False, skipped: Collection[str] = ()) -> list[Outcome]:
    """Run each of `STEPS` for one dataset, but those named in `skipped`. Returns an outcome for each that failed."""
    faults = []
    for step in STEPS:
        if step.name in skipped:
            continue
        try:
            step.update(home, dataset_id, force)
        except Exception as fault:
            log.debug("%s: the step %s failed", dataset_id, step.name)
            reason = f"The {step.name} could not be brought up to date. {describe_fault(fault)}"
            faults.append(Outcome(dataset_id, None, "unavailable", reason=reason))
    return faults
