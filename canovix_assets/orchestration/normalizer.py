"""The one resource: how every asset and job reaches the home and the pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from pydantic import PrivateAttr

from canovix_assets.alerts.delivery import deliver
from canovix_assets.alerts.messages import without_credentials
from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import CanovixError, problem_of
from canovix_assets.ingestion.ingest import ingest
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.onboarding.queue import dequeue_loaded
from canovix_assets.orchestration.results import MirroredLoad
from canovix_assets.semantics.personal import redact_address
from canovix_assets.settings import Settings
from canovix_assets.steps import run_steps
from canovix_assets.store.home import Home

#: The key, in a failure's metadata, of the wording that an alert may use.
PUBLIC_WORDING = "alert"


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

    def ingest(self, dataset: Dataset, options: Options) -> list[Outcome]:
        """Load what is new or changed. The `ledger` sensor runs the steps that follow a new load."""
        outcomes = ingest(self.home, dataset, options, self.settings)
        # An edit of `history` or `entity` makes no load for the sensor to see.
        if not any(outcome.status == "published" for outcome in outcomes):
            self.follow(dataset.id)
        dequeue_loaded(self.home, self.settings, dataset.id)
        return outcomes

    def follow(self, dataset_id: str) -> None:
        """Run the steps that follow a load, here and now."""
        for fault in run_steps(self.home, dataset_id):
            dg.get_dagster_logger().warning(str(fault))

    def send_alerts(self) -> int:
        return deliver(self.home, self.settings)

    def describe(self, dataset: Dataset, outcome: Outcome) -> str:
        """The outcome in a line that quotes no cell of a dropped or undeclared column."""
        if outcome.run is None:
            return without_secrets(str(outcome))
        if outcome.run.status == "published":
            return f"{outcome.name}: {outcome.status}."
        return MirroredLoad(self.home, dataset, outcome.run).failure


def without_secrets(text: str) -> str:
    """A message as Dagster may keep it: with no password, token or personal number from a file's name or address."""
    return redact_address(without_credentials(text))


@contextmanager
def plain_failures() -> Iterator[None]:
    """Fail the step with the fault's own message, in place of a chain of exceptions."""
    try:
        yield
    except (CanovixError, OSError, MemoryError) as fault:
        problem = problem_of(fault)
        metadata = {PUBLIC_WORDING: without_secrets(problem.worded())}
        raise dg.Failure(without_secrets(str(problem)), metadata=metadata) from None
