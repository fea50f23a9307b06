import csv
import os

import pytest

import canovix_assets as canovix


@pytest.fixture(autouse=True)
def _no_model(monkeypatch):
    for name in [name for name in os.environ if "DATA_QUALITY" in name]:
        monkeypatch.delenv(name)


@pytest.fixture
def saved(tmp_path):
    """Writes columns, given by header, as a CSV file."""

    def save(columns):
        with (path := tmp_path / "table.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
        return path

    return save


@pytest.fixture
def flagged(saved):
    """For each detector and column that has a finding, the indexes of the column's flagged rows."""

    def run(columns, **config):
        detected = canovix.detect(saved(columns), **config)
        assert detected.faults == []
        blaming = [finding for finding in detected.findings if finding["blamesCells"]]
        assert sum(finding["totalAffectedRows"] for finding in blaming) == len(detected.cells)
        cells = detected.cells.to_pylist()
        return {
            (finding["detector"], finding["column"]): [c["_row"] - 2 for c in cells if c["column"] == finding["column"]]
            for finding in blaming
        }

    return run
