"""The assets that are built from what is served: each dataset's history, and the register of organisations.

They are steps of their own after the load's commit, so a fault in one cannot unpublish anything.
"""

from collections.abc import Callable, Iterable, Sequence

import dagster as dg

from canovix_assets.alerts.messages import Occasion
from canovix_assets.alerts.outbox import record
from canovix_assets.config.dataset import Dataset
from canovix_assets.entities import updating as entities
from canovix_assets.errors import describe_fault
from canovix_assets.history import updating as history
from canovix_assets.history.timeline import has_history
from canovix_assets.orchestration.naming import FAILURE_TAG, HISTORY, asset_key, origin_of
from canovix_assets.store.entries import Derived
from canovix_assets.store.home import Home

REGISTER = dg.AssetKey("register")
_OPTIONS = {"force": dg.Field(bool, default_value=False, description="Build it again from the start.")}

Update = Callable[[Home, str, bool], Derived | None]


def derived_keys(dataset: Dataset) -> list[dg.AssetKey]:
    """What a new load of this dataset puts out of date."""
    return [asset_key(dataset.id, HISTORY)] * has_history(dataset) + [REGISTER] * bool(dataset.entity)


def derived_assets(datasets: Sequence[Dataset]) -> list[dg.AssetsDefinition]:
    assets = [_history(dataset.id) for dataset in datasets if has_history(dataset)]
    if feeding := [dataset.id for dataset in datasets if dataset.entity]:
        about = "The organisations, linked across every dataset that has an `entity` block."
        assets.append(_asset(_spec(REGISTER, "register", about, feeding), "", entities.update))
    return assets


def _history(dataset_id: str) -> dg.AssetsDefinition:
    about = "One record for each key, and how it changed from release to release."
    return _asset(_spec(asset_key(dataset_id, HISTORY), dataset_id, about, [dataset_id]), dataset_id, history.update)


def _spec(key: dg.AssetKey, group: str, about: str, sources: Iterable[str]) -> dg.AssetSpec:
    return dg.AssetSpec(key, deps=[asset_key(name, "silver") for name in sources], description=about, group_name=group)


def _asset(spec: dg.AssetSpec, dataset_id: str, update: Update) -> dg.AssetsDefinition:
    step = spec.key.path[-1]
    name = f"{step}_of_{dataset_id}" if dataset_id else step

    @dg.multi_asset(name=name, specs=[spec], config_schema=_OPTIONS, required_resource_keys={"normalizer"})
    def build(context: dg.AssetExecutionContext) -> dg.MaterializeResult:  # type: ignore[type-arg]
        try:
            built = update(
                context.resources.normalizer.home, dataset_id, context.op_execution_context.op_config["force"]
            )
        except Exception as fault:
            _alert(context, dataset_id, step, reason := describe_fault(fault))
            context.instance.add_run_tags(context.run.run_id, {FAILURE_TAG: "failed"})
            raise dg.Failure(reason) from fault
        _alert(context, dataset_id, step, None)
        return dg.MaterializeResult(metadata=built.note["counts"] if built else {"empty": "Nothing is published yet."})

    return build


def _alert(context: dg.AssetExecutionContext, dataset_id: str, step: str, fault: str | None) -> None:
    occasion = Occasion(dataset_id, None, origin_of(context.run.run_id), whole="Organisations")
    if fault:
        message = occasion.says("failure", f"the {step} is behind", fault, "What was loaded is still served.")
    else:
        message = occasion.says("success", "recovered", f"The {step} is level with what is served.")
    with context.resources.normalizer.home.write() as connection:
        record(connection, dataset_id, step, message)
