"""A Dagster run, made and carried out with the calls that its launcher and its worker process make."""

import importlib
import os
import sys

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.events import EngineEventData
from dagster._grpc.impl import core_execute_run

# Imported once before the forks, and not again by each of some sixty runs.
for module in (
    "canovix_assets.findings.archived",
    "canovix_assets.orchestration.assembly",
    "canovix_assets.pipeline.load",
    "dagster._core.storage.base_storage",
    "upath.core",
):
    importlib.import_module(module)


def create_run(assets, partition):
    instance, keys = dg.DagsterInstance.get(), set(map(dg.AssetKey.from_user_string, assets))
    repository = ReconstructableRepository.for_module("canovix_assets.definitions", "defs")
    job = repository.get_reconstructable_job("__ASSET_JOB").get_subset(asset_selection=keys)
    tags = {"dagster/partition": partition} if partition else {}
    starting = dg.DagsterRunStatus.STARTING
    run = instance.create_run_for_job(job.get_definition(), tags=tags, asset_selection=keys, status=starting)
    instance.report_engine_event("Started process for run.", run, EngineEventData.in_process(os.getpid()))
    return instance, job, run


def work(instance, job, run):
    *_, last = core_execute_run(job, run, instance, inject_env_vars=False)
    sys.exit(0 if last.is_job_success else 1)
