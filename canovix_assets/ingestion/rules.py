"""A dataset's rules: all that decides its rows, apart from its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection

from canovix_assets.config.dataset import Dataset
from canovix_assets.digests import fingerprint
from canovix_assets.ingestion.conventions import assumed
from canovix_assets.ingestion.editions import Edition
from canovix_assets.pipeline.identity import rules_fingerprint
from canovix_assets.semantics.lookups import data_files, upstream_datasets
from canovix_assets.store import catalog, files
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.queries import Input, find_inputs, model_inputs
from canovix_assets.store.views import silver_sql

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Rules:
    home: Home
    dataset: Dataset
    #: Where label files are: beside the config, or where a rebuild has restored them.
    config_folder: Path
    #: The datasets that values are looked up in, as they stood when the load began.
    upstream: dict[str, StoredDataset]
    #: Changes with the config, its label files, the looked-up datasets and the version of the pipeline.
    fingerprint: str
    #: The tables that a model reads, as they stood when its build began.
    inputs: Sequence[Input] = ()

    @classmethod
    def of(cls, home: Home, dataset: Dataset, config_folder: Path | None = None) -> Self:
        folder = config_folder or dataset.file.parent
        if dataset.source.sql:
            own = fingerprint(rules_fingerprint(dataset, folder), dataset.source.sql)
            return cls(home, dataset, folder, {}, own, find_inputs(home, model_inputs(dataset)))
        names = [name for name in upstream_datasets(dataset) if name != dataset.id]
        upstream = {stored.id: stored for stored in catalog.datasets(home, names) if stored.served} if names else {}
        looked_up = [run.identity for stored in upstream.values() for run in stored.served]
        return cls(home, dataset, folder, upstream, fingerprint(rules_fingerprint(dataset, folder), looked_up))

    def identity(self, edition: Edition, partial: bool, columns: Sequence[Mapping[str, Any]] = ()) -> str:
        """What tells loads apart: two with the same identity give the same rows.

        `columns` are a finished run's, and say what it took from the dataset's other releases.
        """
        own = self._own_identity(edition, partial)
        told = sorted((name, proofs) for name, proofs in assumed(columns).items() if proofs)
        return fingerprint(own, told) if told else own

    def _own_identity(self, edition: Edition, partial: bool) -> str:
        return fingerprint(self.fingerprint, edition.release, edition.file_ids, self.input_versions, partial)

    @property
    def input_versions(self) -> dict[str, str]:
        return {str(one.table): one.version for one in self.inputs}

    def has_same_source(self, run: Run, edition: Edition) -> bool:
        """Whether a run was made from these files or, for a model, from the inputs as they now are."""
        if self.dataset.is_model:
            return bool(catalog.inputs(self.home, run).get("versions") == self.input_versions)
        return run.file_ids == edition.file_ids

    def is_outdated(self, ledger: Connection) -> bool:
        """Whether rows are published that these rules would not give."""
        served = catalog.read_served_rules(ledger, self.dataset.id)
        return any(rules != self.fingerprint or not self.dataset.can_have_release(key) for key, rules in served.items())

    def lookup(self, dataset_id: str) -> "pa.Table | None":
        """The served rows of a dataset that values are looked up in, or None if it has not been loaded."""
        if dataset_id not in self.upstream:
            return None
        from canovix_assets.store.connection import bare

        with bare(self.home) as connection:
            return connection.sql(silver_sql(self.home, self.upstream[dataset_id])).to_arrow_table()

    def archive_inputs(self) -> dict[str, Any]:
        """Archive the user's label and alias files, so that a rebuild needs nothing outside the home.

        Returns what a run records of them, and of the runs that it read or looked values up in.
        """
        checksums = {}
        for path in data_files(self.dataset, self.config_folder):
            if path.is_relative_to(self.config_folder):
                with self.home.scratch() as staging:
                    name = str(path.relative_to(self.config_folder))
                    checksums[name] = files.archive_copy(self.home, files.Copy(path, staging))
        files.sync_raw(self.home, list(checksums.values()))
        lookups = {name: [run.id for run in stored.served] for name, stored in self.upstream.items()}
        read = {str(one.table): [run.id for run in one.runs] for one in self.inputs}
        return {"files": checksums, "lookups": lookups, "read": read, "versions": self.input_versions}
