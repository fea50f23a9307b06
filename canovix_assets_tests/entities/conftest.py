from collections import defaultdict
from dataclasses import dataclass

import pytest
from stdnum.ro.cui import calc_check_digit

from canovix_assets.entities.profile import profile
from canovix_assets.entities.updating import update

FIELDS = ("name", "cui", "county", "website", "phone", "email")


@dataclass
class Register:
    """Rows are written as `label;name;cui;county;website;phone;email`, and may stop early. `#1` is a valid CUI."""

    project: object

    @staticmethod
    def cui(number):
        return f"9900{number}{calc_check_digit(f'9900{number}')}"

    def load(self, dataset_id, *rows, release=None, **keys):
        lines = [row + ";" * (len(FIELDS) - row.count(";")) + ";x" for row in rows]
        text = "\n".join([f"label;{';'.join(FIELDS)};filler", *lines, ""])
        for number in range(10):
            text = text.replace(f"#{number}", self.cui(number))
        self.project.write(f"data/{dataset_id}/rows{f'-{release}' if release else ''}.csv", text)
        defaults = {
            "releases": "snapshot" if release else "single",
            "format": {"header_row": 1, "delimiter": ";"},
            "columns": [{"name": name} for name in ("label", *FIELDS)],
            "entity": {name: name for name in FIELDS},
        }
        self.project.config(dataset_id, **defaults | keys)
        assert all(outcome.ok for outcome in self.project.ingest(dataset_id, accept=True))
        return update(self.project.home, dataset_id)

    def links(self):
        """Each label's entity and match method."""
        found = {}
        for (dataset_id,) in self.project.query("SELECT DISTINCT dataset_id FROM meta.entity_rows"):
            join = f"meta.entity_rows JOIN releases.{dataset_id} USING (_run_id, _row)"
            found |= {
                row[0]: row[1:] for row in self.project.query(f"SELECT label, entity_id, match_method FROM {join}")
            }
        return found

    def groups(self):
        """The labels of each entity's rows, such as `{"a b", "c"}`."""
        labels = defaultdict(list)
        for label, (entity_id, _) in sorted(self.links().items()):
            labels[entity_id].append(label)
        return {" ".join(group) for group in labels.values()}

    def id_of(self, label):
        return self.links()[label][0]

    def profile(self, label):
        return profile(self.project.home, self.id_of(label))

    def tables(self):
        names = ("entities", "entity_rows", "entity_contacts", "entity_fields", "entity_skips")
        return {name: self.project.query(f"FROM meta.{name} ORDER BY ALL") for name in names}


@pytest.fixture
def register(project):
    return Register(project)
