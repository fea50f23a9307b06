from dataclasses import dataclass

import pytest

from canovix_assets.history.updating import update

COLUMNS = [
    {"name": "code", "required": True},
    {"name": "name"},
    {"name": "amount", "type": "decimal", "min": 0},
]
LENIENT = {"max_rejected_pct": 100, "max_shrink_pct": 100, "max_duplicate_loss_pct": 100}


@dataclass
class Firms:
    """A keyed dataset of snapshots, whose rows are written as `code;name;amount`."""

    project: object

    def configure(self, **keys):
        defaults = {"releases": "snapshot", "key": "code", "columns": COLUMNS, "gate": LENIENT}
        self.project.config("firms", **{**defaults, "format": {"header_row": 1, "delimiter": ";"}, **keys})

    def publish(self, release, *rows, partial=False, header="code;name;amount"):
        self.project.write(f"data/firms/firms-{release}.csv", "\n".join([header, *rows, ""]))
        [outcome] = self.project.ingest("firms", release=str(release), partial=partial)
        assert outcome.ok, outcome.reason
        return update(self.project.home, "firms")

    def changes(self, since=0):
        columns = "_release, record_key, kind, field, old_value, new_value"
        return self.project.query(f"SELECT {columns} FROM changes.firms WHERE _release >= '{since}' ORDER BY ALL")

    def records(self, columns="code, name"):
        return self.project.query(f"SELECT {columns} FROM records.firms ORDER BY ALL")


@pytest.fixture
def firms(project):
    firms = Firms(project)
    firms.configure()
    return firms
