"""Keeping Dagster's partitions in step with the releases that can be loaded without asking the network."""

import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

import dagster as dg

from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import CanovixError
from canovix_assets.orchestration.naming import is_partitioned, partitions_name
from canovix_assets.sources.local import local_offer


class LocalReleases:
    """Lists the path sources in turn, as many as fit in a tick."""

    def __init__(self, datasets: Iterable[Dataset]) -> None:
        self._turns = deque(dataset for dataset in datasets if dataset.source.path and is_partitioned(dataset))
        self._known: dict[str, list[str]] = {}

    def register(self, instance: dg.DagsterInstance, deadline: float) -> None:
        for _ in range(len(self._turns)):
            self._register(instance, self._turns[0])
            self._turns.rotate(-1)
            if time.monotonic() > deadline:
                return

    def _register(self, instance: dg.DagsterInstance, dataset: Dataset) -> None:
        # A source that cannot be listed says why when it is loaded.
        with suppress(CanovixError, OSError):
            keys = [release.key for release in local_offer(dataset).releases]
            if keys != self._known.get(dataset.id):
                instance.add_dynamic_partitions(partitions_name(dataset.id), keys)
                self._known[dataset.id] = keys
