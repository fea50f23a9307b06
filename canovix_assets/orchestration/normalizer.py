"""The one resource: how every asset and job reaches the home and the pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import dagster as dg
from pydantic import PrivateAttr

from canovix_assets.alerts.delivery import deliver
from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import CanovixError, describe_system_fault
from canovix_assets.ingestion import ingest
from canovix_assets.ingestion.editions import Edition
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.onboarding.queue import dequeue_loaded
from canovix_assets.settings import Settings
from canovix_assets.steps import follow
from canovix_assets.store.home import Home


class Normalizer(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Archives, cleans, gates and publishes as `canovix ingest` does, with the same CANOVIX_ settings."""

    _settings: Settings = PrivateAttr()
    _home: Home = PrivateAttr()

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        self._settings = Settings.from_environment()
        self._home = Home.open(self._settings)

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._home.close()

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def home(self) -> Home:
        return self._home

    def archive(self, dataset: Dataset, release: str) -> list[Edition]:
        return ingest.archive(self.home, dataset, release, settings=self.settings)

    def load(self, dataset: Dataset, options: Options) -> list[Outcome]:
        return self._tidied(dataset, ingest.ingest(self.home, dataset, replace(options, fetch=False), self.settings))

    def ingest(self, dataset: Dataset, options: Options) -> list[Outcome]:
        return self._tidied(dataset, ingest.ingest(self.home, dataset, options, self.settings))

    def follow(self, dataset_id: str) -> None:
        for fault in follow(self.home, dataset_id):
            dg.get_dagster_logger().warning(str(fault))

    def send_alerts(self) -> int:
        return deliver(self.home, self.settings)

    def _tidied(self, dataset: Dataset, outcomes: list[Outcome]) -> list[Outcome]:
        """The sensor runs the later steps after a new load. An edit of `history` or `entity` makes no load to see."""
        if not any(outcome.status == "published" for outcome in outcomes):
            self.follow(dataset.id)
        dequeue_loaded(self.home, self.settings, dataset.id)
        return outcomes


@contextmanager
def plain_failures() -> Iterator[None]:
    """Fail the step with the fault's own message, in place of a chain of exceptions."""
    try:
        yield
    except CanovixError as fault:
        raise dg.Failure(str(fault)) from None
    except (OSError, MemoryError) as fault:
        raise dg.Failure(describe_system_fault(fault)) from None
