import hashlib
import os
import shutil
from decimal import Decimal

import pytest
from sqlalchemy import event

from canovix_assets.errors import ConfigError
from canovix_assets.ingestion.ingest import archive
from canovix_assets.release_keys import release_order
from canovix_assets.store import catalog
from canovix_assets_tests.editions import COLUMNS, edition, loaded, served, statuses


def test_a_then_b_then_a_ends_on_a(project, either_ledger):
    loaded(project, "single", {"f": 1})
    for amount in (2, 1):
        project.write("data/d/f.csv", edition(amount))
        assert statuses(project.ingest("d")) == {"current": "published"}
        assert served(project) == {"current": amount}
    assert statuses(project.ingest("d")) == {"current": "unchanged"}
    assert project.query("SELECT count(*), count_if(is_current) FROM meta.ingestions") == [(3, 1)]
    assert project.query("SELECT count(*) FROM meta.source_files") == [(2,)]


def test_a_change_that_keeps_size_and_time_is_noticed_and_a_touch_is_not(project):
    loaded(project, "single", {"f": 1})
    file = project.configs / "data/d/f.csv"
    file.touch()
    assert statuses(project.ingest("d")) == {"current": "unchanged"}
    before = file.stat()
    file.write_text(edition(2))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.ingest("d")
    assert served(project) == {"current": 2}


def test_a_snapshot_serves_its_newest_release_whatever_the_order(project):
    loaded(project, "snapshot", {"2024": 2})
    project.write("data/d/2023.csv", edition(1))
    assert statuses(project.ingest("d")) == {"2023": "published", "2024": "unchanged"}
    assert served(project) == {"2024": 2}
    assert served(project, "releases.d") == {"2023": 1, "2024": 2}


def test_identical_months_of_a_series_are_both_served(project):
    loaded(project, "series", {"2024-01": 1, "2024-02": 1})
    assert served(project) == {"2024-01": 1, "2024-02": 1}


def test_append_serves_the_newest_row_of_each_key(project):
    loaded(project, "append", {"2024-01": 1}, key="name")
    project.write("data/d/2024-02.csv", edition(2, rows=2))
    project.ingest("d")
    assert project.query("SELECT amount FROM silver.d ORDER BY name") == [(2,), (2,), (1,), (1,)]


def test_releases_of_different_scale_and_type_keep_every_digit(project):
    project.config("d", releases="series")
    project.write("data/d/2021.csv", "name,weight\na,46\nb,3\n")
    project.write("data/d/2022.csv", "name,weight,colour\na,46.77012,red\nb,1.5,blue\n")
    project.write("data/d/2023.csv", "name,weight\na,46.77\nb,2.5\n")
    project.ingest("d")
    assert project.query("SELECT weight, colour FROM silver.d WHERE name = 'a' ORDER BY _release") == [
        (46, None),
        (Decimal("46.77012"), "red"),
        (Decimal("46.77"), None),
    ]


def test_a_failed_gate_keeps_the_last_good_load_and_stores_its_own_quarantine(project, either_ledger):
    loaded(project, "single", {"f": 1})
    project.write("data/d/f.csv", edition(2, broken=2))
    (failed,) = project.ingest("d")
    assert failed.status == "failed"
    assert served(project) == {"current": 1}
    assert project.query("SELECT _run_id, count(*) FROM quarantine.d GROUP BY 1") == [(failed.run.id, 2)]
    assert catalog.served_report(project.home, "d")["rows_served"] == 4
    project.write("data/d/f.csv", edition(1))
    assert project.ingest("d")[0].ok
    assert project.query("FROM quarantine.d") == []


def test_an_accepted_load_says_so_and_stays_served(project):
    project.config("d", columns=COLUMNS)
    project.write("data/d/f.csv", edition(2, broken=2))
    assert statuses(project.ingest("d")) == {"current": "failed"}
    assert statuses(project.ingest("d", accept=True)) == {"current": "published"}
    report = catalog.served_report(project.home, "d")
    assert (report["gate"]["passed"], report["gate"]["accepted"]) == (False, True)
    assert statuses(project.ingest("d")) == {"current": "unchanged"}
    project.write("data/d/f.csv", edition(3, broken=2))
    assert statuses(project.ingest("d")) == {"current": "failed"}


def test_a_refused_file_is_archived_and_on_record(project):
    loaded(project, "single", {"f": 1})
    project.write("data/d/f.csv", b"%PDF-1.7\n")
    (refused,) = project.ingest("d")
    assert refused.status == "refused" and "PDF" in refused.reason
    assert served(project) == {"current": 1}
    assert project.query("SELECT status FROM meta.ingestions") == [("published",), ("refused",)]
    assert project.home.raw_path(hashlib.sha256(b"%PDF-1.7\n").hexdigest()).exists()


def test_a_shrunken_snapshot_needs_partial_which_then_stays_with_it(project):
    loaded(project, "snapshot", {"2023": 1})
    project.write("data/d/2024.csv", edition(2, rows=1))
    assert statuses(project.ingest("d"))["2024"] == "failed"
    assert statuses(project.ingest("d", partial=True)) == {"2023": "unchanged", "2024": "published"}
    assert set(statuses(project.ingest("d")).values()) == {"unchanged"}
    assert statuses(project.ingest("d", release="2024", partial=False)) == {"2024": "failed"}
    project.write("data/d/2025.csv", edition(3, rows=1))
    assert statuses(project.ingest("d", release="2025")) == {"2025": "failed"}, "measured against a complete release"


@pytest.mark.parametrize("kind", ["single", "series", "snapshot"])
def test_a_cut_file_never_replaces_the_whole_one(project, kind):
    project.config("d", releases=kind, columns=COLUMNS)
    project.write("data/d/2024.csv", edition(1, rows=100))
    project.ingest("d")
    project.write("data/d/2024.csv", edition(2, rows=70))
    project.config("d", releases=kind, columns=COLUMNS, gate={"max_shrink_pct": 20})
    assert "30.0% fewer than the 100" in project.ingest("d")[-1].reason, "even when the config changes with it"
    assert list(served(project).values()) == [1]
    assert project.ingest("d", partial=True)[0].ok
    project.write("data/d/2024.csv", edition(3, rows=70))
    assert project.ingest("d")[0].status == "failed", "measured against the last complete edition"


def test_an_unchanged_ingest_reads_the_ledger_no_more_often_for_more_releases(project):
    def statements():
        seen = []
        event.listen(project.home.engine, "before_cursor_execute", lambda *call: seen.append(call[2]))
        assert set(statuses(project.ingest("d")).values()) == {"unchanged"}
        return len(seen)

    loaded(project, "series", {"2023": 1})
    for_one = statements()
    for year in (2020, 2021, 2022):
        project.write(f"data/d/{year}.csv", edition(year))
    project.ingest("d")
    assert statements() == for_one


def test_a_file_given_by_hand_replaces_its_release(project):
    loaded(project, "series", {"2024-01": 1, "2024-02": 2})
    project.ingest("d", file=str(project.write("fix.csv", edition(7))), release="2024-01")
    project.ingest("d", file=str(project.write("martie-2024.csv", edition(8))))
    assert served(project) == {"2024-01": 7, "2024-02": 2, "2024-03": 8}
    with pytest.raises(ConfigError, match="--release"):
        project.ingest("d", file=str(project.configs / "fix.csv"))


@pytest.mark.parametrize(
    ("kind", "key", "message"),
    [
        ("single", "2024", "releases: snapshot"),
        ("series", "../x", "cannot name"),
        ("series", "03.2024", "as 2024-03"),
        ("series", "1999", "Neither the source"),
    ],
)
def test_a_wrong_release_is_explained(project, kind, key, message):
    project.config("d", releases=kind)
    project.write("data/d/2024.csv", edition(1))
    with pytest.raises(ConfigError, match=message):
        project.ingest("d", release=key)


def test_archiving_and_loading_apart(project):
    dataset = project.config("d", releases="series", columns=COLUMNS)
    file = project.write("data/d/2024.csv", edition(1))
    (archived,) = archive(project.home, dataset)
    checksum = hashlib.sha256(file.read_bytes()).hexdigest()
    shutil.rmtree(file.parent)
    (outcome,) = project.ingest("d", release=archived.release, fetch=False)
    assert catalog.report(project.home, outcome.run)["ingestion"]["checksum"] == checksum
    assert project.home.raw_path(checksum).stat().st_mode & 0o222 == 0


def test_a_source_that_has_gone_is_a_fault_but_stays_served(project):
    loaded(project, "single", {"f": 1})
    shutil.rmtree(project.configs / "data")
    assert statuses(project.ingest("d")) == {None: "refused", "current": "unchanged"}


def test_the_feed_gives_each_run_once_in_commit_order(project):
    loaded(project, "series", {"2021": 1, "2022": 2, "2023": 3})
    first = catalog.runs_after(project.home, 0, limit=2)
    rest = catalog.runs_after(project.home, first[-1].sequence)
    assert [run.release for run in first + rest] == ["2021", "2022", "2023"]


def test_a_bug_in_one_load_is_an_outcome_that_names_it(project, monkeypatch):
    loaded(project, "single", {"f": 1})
    monkeypatch.delenv("CANOVIX_DEBUG")
    monkeypatch.setattr("canovix_assets.pipeline.load.load_table", lambda *arguments: [][0])
    (outcome,) = project.ingest("d", force=True)
    assert outcome.status == "refused" and "IndexError" in outcome.reason


@pytest.mark.parametrize("kind", ["snapshot", "append"])
def test_releases_follow_each_other_by_the_end_of_their_period(project, kind):
    loaded(project, kind, {"an-2025": 4, "2025-S1": 2, "T1 2025": 1, "2025-09": 3}, key="name")
    assert served(project) == {"2025": 4}
    assert [run.release for run in catalog.dataset(project.home, "d").published] == [
        "2025-Q1",
        "2025-S1",
        "2025-09",
        "2025",
    ]


def test_every_form_of_key_has_its_place():
    keys = "0000 2019 2020-12-30 2020-12-31 2020-12 2020-Q4 2020-S2 2020 2014-2020 2021-02 2021-02-b 2021-Q1 v2 v10"
    assert sorted(sorted(keys.split()), key=release_order) == keys.split()


def test_an_undated_first_snapshot_gives_way_to_any_dated_one(project):
    project.config("d", columns=COLUMNS, releases="snapshot")
    project.ingest("d", file=str(project.write("latest.csv", edition(1))))
    assert served(project) == {"0000": 1}

    project.write("data/d/1999.csv", edition(2))
    project.ingest("d")
    assert served(project) == {"1999": 2}
