"""An asset for each step that follows a load: each dataset's history, and the register of organisations.

They run after the load's commit, so a fault in one cannot unpublish anything.
"""

from collections.abc import Sequence

import dagster as dg

from canovix_assets.alerts.messages import Occasion
from canovix_assets.alerts.outbox import STILL_SERVED, record
from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import describe_fault, problem_of
from canovix_assets.orchestration.naming import FAILURE_TAG, asset_key, origin_of, served_key
from canovix_assets.steps import STEPS, Step

#: The findings are shown on a load's own `quality` asset, and so are made by the load's step.
ASSET_STEPS = [step for step in STEPS if step.name != "findings"]
_OPTIONS = {"force": dg.Field(bool, default_value=False, description="Build it again from the start.")}


def step_keys(dataset: Dataset) -> list[dg.AssetKey]:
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
        return dg.MaterializeResult(metadata=built.note["counts"] if built else {"empty": "Nothing is published yet."})

    return build
