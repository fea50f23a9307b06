"""The files that the ledger points at, which is all that a home needs besides the ledger."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from canovix_assets.digests import checksum_of
from canovix_assets.store import catalog, schema
from canovix_assets.store.home import Home, raw_name


class StoredFile(NamedTuple):
    #: Relative to the home.
    path: str
    checksum: str
    dataset_id: str
    #: What the file is, for a person.
    role: str

    @property
    def is_raw(self) -> bool:
        """Whether it is in the raw archive, and so cannot be made again."""
        return self.path.startswith("raw/")

    def damage_in(self, root: Path) -> str | None:
        """What is wrong with the copy in this home or backup, or None if it matches its checksum."""
        try:
            return None if checksum_of(root / self.path) == self.checksum else "does not match its checksum"
        except FileNotFoundError:
            return "is missing"
        except OSError as fault:
            return f"cannot be read ({fault.strerror})"


def all_files(ledger: Connection, ids: Collection[str] | None = None) -> list[StoredFile]:
    return [*raw_files(ledger, ids), *run_files(ledger, ids), *derived_files(ledger, ids)]


def raw_files(ledger: Connection, ids: Collection[str] | None = None) -> list[StoredFile]:
    """The archived source files and label files."""
    found = set()
    for file in catalog.read_source_files(ledger, catalog.among(schema.source_files.c.dataset_id, ids)):
        found.add(StoredFile(raw_name(file.checksum), file.checksum, file.dataset_id, f"the archived file {file.name}"))
    details = schema.run_details.c
    for row in ledger.execute(select(details.dataset_id, details.inputs).where(catalog.among(details.dataset_id, ids))):
        for name, checksum in row.inputs["files"].items():
            found.add(StoredFile(raw_name(checksum), checksum, row.dataset_id, f"the label file {name}"))
    return sorted(found)


def run_files(ledger: Connection, ids: Collection[str] | None = None) -> list[StoredFile]:
    """The parts of every run that has not been pruned."""
    found = []
    for run in catalog.read_runs(ledger, catalog.among(schema.runs.c.dataset_id, ids), schema.runs.c.pruned.is_(False)):
        for table, parts in (("rows", run.silver), ("quarantine", run.quarantine)):
            role = f"the {table} of release {run.release}, run {run.id}"
            found += [StoredFile(part.path, part.checksum, run.dataset_id, role) for part in parts]
    return found


def derived_files(ledger: Connection, ids: Collection[str] | None = None) -> list[StoredFile]:
    """The parts of history, the register and findings, superseded builds included."""
    found = []
    for build in catalog.read_derived(ledger, catalog.among(schema.derived.c.dataset_id, ids), current=False):
        for table, parts in build.tables.items():
            role = f"the table {table} of the {build.step} step"
            found += [StoredFile(part.path, part.checksum, build.dataset_id, role) for part in parts]
    return found


def unknown_datasets(home: Home) -> list[str]:
    """The datasets that have tables on the disk and no entry in the ledger, which has then lost something."""
    # The disk is read first, because a dataset enters the ledger before its first part is written.
    on_disk = {folder.parent.name for folder in home.path.glob("runs/*/*")}
    with home.read() as ledger:
        known = set(ledger.scalars(select(schema.datasets.c.id)))
    return sorted(on_disk - known - catalog.removed(home))
