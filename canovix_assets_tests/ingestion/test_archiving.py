import hashlib

import pytest

from canovix_assets.errors import Unavailable
from canovix_assets.ingestion.head_start import head_start
from canovix_assets.store import catalog
from canovix_assets.store.files import Copy
from canovix_assets_tests.editions import COLUMNS, edition

SIRUTA = "siruta,name,parent_siruta,level\n10,JUDETUL ALBA,1,1\n{0},MOSTRA,10,2\n{0}1,MOSTRA,{0},3\n"


@pytest.fixture
def every_file_is_large(monkeypatch):
    monkeypatch.setattr("canovix_assets.store.files.LARGE_BYTES", 1)
    monkeypatch.setattr("canovix_assets.ingestion.head_start.LARGE_BYTES", 1)


def test_a_head_start_is_taken_only_for_a_new_file_and_is_used(project, every_file_is_large):
    dataset, file = project.config("d", columns=COLUMNS), project.write("data/d/f.csv", edition(1))
    with head_start(project.home.path, dataset) as copies:
        assert list(copies) == [file]
        (outcome,) = project.ingest("d", copies=copies)
        assert copies == {}
    (archived,) = catalog.source_files(project.home, outcome.run.file_ids)
    assert archived.checksum == hashlib.sha256(project.home.raw_path(archived.checksum).read_bytes()).hexdigest()
    with head_start(project.home.path, dataset) as copies:
        assert copies == {}


def test_a_file_that_is_still_being_written_is_not_archived(project, every_file_is_large, tmp_path):
    copy = Copy(file := project.write("f.csv", edition(1)), tmp_path)
    file.write_text(edition(1, rows=9))
    with pytest.raises(Unavailable, match="changed while"):
        copy.finish()


def test_a_dataset_follows_the_one_that_it_looks_values_up_in(project, cli):
    places = [
        {"name": "county"},
        {"name": "place"},
        {"name": "code", "from": "place", "canonical": "locality", "within": "county", "level": "uat"},
    ]
    project.config("places", columns=places)
    project.write("data/places/f.csv", "county,place\nAlba,Mostra\n")
    project.config("siruta", columns=[{"name": name} for name in ("siruta", "name", "parent_siruta", "level")])
    for code in ("5001", "5002"):
        project.write("data/siruta/f.csv", SIRUTA.format(code))
        assert cli("ingest", "--all").code == 0
        assert project.query("SELECT code FROM silver.places") == [(code,)]
