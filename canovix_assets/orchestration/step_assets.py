"""What follows a load: the assets of each dataset's history and of the register, and when to run them and the models.

They run after the load's commit, so a fault in one cannot unpublish anything.
"""

from collections.abc import Collection, Iterable, Sequence

import dagster as dg

from canovix_assets.alerts.messages import Occasion
from canovix_assets.alerts.outbox import STILL_SERVED, record
from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import describe_fault, problem_of
from canovix_assets.ingestion.dependencies import dependent_models, upstream_first
from canovix_assets.orchestration.naming import FAILURE_TAG, UNFINISHED, asset_key, input_keys, origin_of, served_key
from canovix_assets.steps import STEPS, Step, is_model_due
from canovix_assets.store.home import Home

#: The findings are shown on a load's own `quality` asset, and so are made by the load's step.
ASSET_STEPS = [step for step in STEPS if step.name != "findings"]
_OPTIONS = {"force": dg.Field(bool, default_value=False, description="Build it again from the start.")}


class Downstream:
    """Decides which steps and models to run after datasets have changed."""

    def __init__(self, datasets: Collection[Dataset]) -> None:
        self._step_keys = {dataset.id: _step_keys(dataset) for dataset in datasets}
        self._models = upstream_first(dataset for dataset in datasets if dataset.is_model)
        self._inputs = {model.id: input_keys(model) for model in self._models}
        #: The models that may be out of date. After a start or a config edit, any may be.
        self._to_check = set(self._inputs)

    @property
    def keys(self) -> set[dg.AssetKey]:
        """Every asset that it may ask for."""
        return {key for keys in self._step_keys.values() for key in keys} | set(map(served_key, self._models))

    def requests(
        self, instance: dg.DagsterInstance, home: Home, changed: Collection[str], published: Collection[str]
    ) -> list[dg.RunRequest]:
        """One run for the steps of the `published` datasets, and one for each model that is due and can start."""
        self._to_check |= {model.id for model in dependent_models(self._models, changed)}
        steps = {key for dataset_id in published for key in self._step_keys[dataset_id]}
        if not steps and not self._to_check:
            return []
        runs = instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
        # A run that has yet to start will see the new loads too, so a long backfill is followed by few.
        steps -= _selected(run for run in runs if run.status is dg.DagsterRunStatus.QUEUED)
        requests = [dg.RunRequest(asset_selection=sorted(steps))] if steps else []
        return requests + self._model_requests(home, unsettled=steps | _selected(runs))

    def _model_requests(self, home: Home, unsettled: set[dg.AssetKey]) -> list[dg.RunRequest]:
        """A model waits while one of its inputs is `unsettled`, so it is built once, and from inputs that agree."""
        requests = []
        for model in self._models:
            if model.id not in self._to_check:
                continue
            key = served_key(model)
            if key in unsettled or self._inputs[model.id] & unsettled:
                unsettled.add(key)
                continue
            self._to_check.remove(model.id)
            if is_model_due(home, model):
                unsettled.add(key)
                requests.append(dg.RunRequest(asset_selection=[key]))
        return requests


def _selected(runs: Iterable[dg.DagsterRun]) -> set[dg.AssetKey]:
    return {key for run in runs for key in run.asset_selection or ()}


def _step_keys(dataset: Dataset) -> list[dg.AssetKey]:
    """The steps' assets that a new load of this dataset puts out of date."""
    return [_key(step, dataset.id) for step in ASSET_STEPS if step.applies(dataset)]


def step_assets(datasets: Sequence[Dataset]) -> list[dg.AssetsDefinition]:
    assets = []
    for step in ASSET_STEPS:
        feeding = [dataset for dataset in datasets if step.applies(dataset)]
        if not step.spans_home:
            assets += [_asset(step, dataset.id, [dataset]) for dataset in feeding]
        elif feeding:
            assets.append(_asset(step, "", feeding))
    return assets


def _key(step: Step, dataset_id: str) -> dg.AssetKey:
    return dg.AssetKey(step.name) if step.spans_home else asset_key(dataset_id, step.name)


def _asset(step: Step, dataset_id: str, feeding: Sequence[Dataset]) -> dg.AssetsDefinition:
    """`dataset_id` is empty for a step that spans the home."""
    deps = [served_key(dataset) for dataset in feeding]
    group = dataset_id or step.name
    spec = dg.AssetSpec(_key(step, dataset_id), deps=deps, description=step.description, group_name=group)
    name = f"{step.name}_of_{dataset_id}" if dataset_id else step.name

    @dg.multi_asset(name=name, specs=[spec], config_schema=_OPTIONS, required_resource_keys={"normalizer"})
    def build(context: dg.AssetExecutionContext) -> dg.MaterializeResult:  # type: ignore[type-arg]
        home = context.resources.normalizer.home
        occasion = Occasion(dataset_id, None, origin_of(context.run.run_id), whole="Organisations")
        try:
            built = step.update(home, dataset_id, context.op_execution_context.op_config["force"])
        except Exception as fault:
            alert = occasion.says("failure", f"the {step.name} is behind", problem_of(fault).worded(), STILL_SERVED)
            with home.write() as connection:
                record(connection, dataset_id, step.name, alert)
            context.instance.add_run_tags(context.run.run_id, {FAILURE_TAG: "failed"})
            raise dg.Failure(describe_fault(fault)) from fault
        recovery = occasion.says("success", "recovered", f"The {step.name} is level with what is served.")
        with home.write() as connection:
            record(connection, dataset_id, step.name, recovery)
        if built is None:
            return dg.MaterializeResult(metadata={"empty": "Nothing is published yet."})
        return dg.MaterializeResult(metadata=built.note["counts"], data_version=dg.DataVersion(built.fingerprint))

    return build
