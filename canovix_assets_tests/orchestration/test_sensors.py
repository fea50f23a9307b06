import gc
import shutil
from datetime import timedelta
from urllib.parse import unquote

import dagster as dg

from canovix_assets.alerts.delivery import deliver
from canovix_assets.alerts.health import record_low_disk
from canovix_assets.orchestration import assets
from canovix_assets.settings import Settings
from canovix_assets.store import catalog, schema
from canovix_assets_tests.orchestration.months import BROKEN, COLUMNS, month, series, single
from canovix_assets_tests.store.postgres_files import database_files_holding

GATE = dg.AssetCheckKey(dg.AssetKey(["jobless", "silver"]), "quality_gate")


def titles(webhook):
    return [message["title"].removeprefix("[Canovix] ") for message in webhook.messages]


def test_idle_ticks_keep_no_objects(project, dagster, tmp_path):
    series(project, months={"2024-01": month()})
    defs, reference = dagster.defs, dg.DagsterInstance.local_temp(str(tmp_path)).get_ref()

    def objects_after(ticks):
        for name in ["ledger", "alerts"] * ticks:
            # As in the code server, each tick opens the instance anew.
            with dg.build_sensor_context(instance_ref=reference, definitions=defs) as context:
                defs.resolve_sensor_def(name).evaluate_tick(context)
        gc.collect()
        return len(gc.get_objects())

    warm = objects_after(5)
    assert objects_after(10) - warm < 150


def test_releases_on_disk_become_partitions(project, dagster):
    series(project, months={"2024-02": month(), "2024-01": month()})
    series(project, "empty")
    defs = dagster.defs
    dagster.tick("ledger", defs)
    project.write("data/jobless/somaj-2024-03.csv", month())
    dagster.tick("ledger", defs)
    assert dagster.instance.get_dynamic_partitions("jobless_releases") == ["2024-01", "2024-02", "2024-03"]


def test_command_line_loads_are_shown_once_with_their_own_time(project, dagster, cli):
    series(project, months={"2024-01": month(), "2024-02": BROKEN})
    cli("ingest", "jobless")
    dagster.show_ledger()
    dagster.show_ledger()
    (silver,) = dagster.materializations("jobless/silver")
    assert silver.partition_key == "2024-01"
    assert silver.timestamp == catalog.runs(project.home, "jobless")[0].finished_at.timestamp()
    assert [one.partition_key for one in dagster.materializations("jobless/quarantine")] == ["2024-01", "2024-02"]
    history = dagster.instance.event_log_storage.get_asset_check_execution_history(GATE, 10)
    assert {one.partition: one.status.value for one in history} == {"2024-01": "SUCCEEDED", "2024-02": "FAILED"}


def test_a_correction_on_the_command_line_clears_the_failed_check(project, dagster):
    for text in (BROKEN, month()):
        series(project, months={"2024-01": text})
        project.ingest("jobless")
        dagster.show_ledger()
    newest, *_ = dagster.instance.event_log_storage.get_asset_check_execution_history(GATE, 10)
    assert newest.status.value == "SUCCEEDED"
    assert dagster.shown("jobless/quality")["gate"] == "passed"


def test_a_config_edit_shows_the_other_releases_that_one_run_reloaded(project, dagster):
    series(project, months={"2024-01": month(), "2024-02": month()})
    project.ingest("jobless")
    series(project, columns=COLUMNS[:1])
    dagster.materialize("jobless", "2024-02")
    dagster.show_ledger()
    assert [one.partition_key for one in dagster.materializations("jobless/silver")] == ["2024-02", "2024-01"]


def test_a_removed_dataset_leaves_nothing_in_dagster(project, dagster, cli):
    series(project, months={"2024-01": month(), "2024-02": month()})
    cli("ingest", "jobless")
    dagster.show_ledger()
    dagster.materialize("jobless", "2024-02")
    assert cli("remove", "jobless", "--yes").code == 0
    dagster.show_ledger()
    assert dagster.instance.get_runs() == []
    assert dagster.materializations("jobless/silver") == []
    assert "Alba" not in str(dagster.instance.all_logs(""))


def test_the_watchers_are_off_unless_asked_for(project, dagster, monkeypatch):
    def statuses():
        defs = dagster.defs
        return {
            defs.resolve_sensor_def("portal").default_status.value,
            defs.resolve_schedule_def("daily").default_status.value,
        }

    assert statuses() == {"STOPPED"}
    monkeypatch.setenv("CANOVIX_WATCH", "1")
    assert statuses() == {"RUNNING"}


def test_the_portal_is_searched_hourly_and_its_releases_requested(project, dagster, portal, tmp_path):
    # Dagster looks up a request's partition only in an instance that is on disk.
    dagster.instance = dg.DagsterInstance.local_temp(str(tmp_path))
    portal.publish("somaj-ianuarie-2024", {"somaj.csv": month()})
    portal.publish("scoli", {"scoli.csv": month()})
    series(project, source={"family": "^somaj"})
    project.config("schools", source={"package": "scoli"}, releases="single")
    defs = dagster.defs
    requests = dagster.tick("portal", defs).run_requests
    assert {(one.asset_selection[0].path[0], one.partition_key) for one in requests} == {
        ("jobless", "2024-01"),
        ("schools", None),
    }
    searches = len(portal.searches)
    assert "next search" in dagster.tick("portal", defs).skip_message
    assert len(portal.searches) == searches
    assert all(dagster.run(one.asset_selection, one.partition_key).success for one in requests)
    assert not dagster.tick("portal").run_requests
    assert len(portal.searches) > searches


def test_upkeep_loads_a_url_only_when_it_has_changed(project, dagster, portal):
    portal.files["/somaj.csv"] = month().encode()
    project.config("jobless", source={"url": f"{portal.url}/somaj.csv"}, columns=COLUMNS)
    assert dagster.run_job("upkeep").success
    assert dagster.run_job("upkeep").success
    portal.files["/somaj.csv"] = month(110).encode()
    dagster.show_ledger()
    assert len(dagster.materializations("jobless/silver")) == 1
    dagster.run_job("upkeep")
    assert project.query("SELECT sum(people) FROM silver.jobless") == [(160,)]


def test_ingest_all_goes_past_a_failure_and_alerts_once(project, dagster, webhook):
    single(project, BROKEN, "bad")
    single(project, month())
    assert not dagster.run_job("ingest_all").success
    dagster.tick("alerts")
    assert project.query("SELECT count(*) FROM silver.jobless") == [(3,)]
    assert titles(webhook) == ["bad: the quality gate failed"]


def test_a_crashed_run_alerts_once_and_again_when_it_runs(project, dagster, webhook, monkeypatch):
    single(project, month())
    with monkeypatch.context() as patch:
        patch.setattr(assets, "Options", lambda *_, **__: int("CANARY"))
        crashed = dagster.materialize("jobless")
        dagster.materialize("jobless")
    dagster.tick("alerts")
    dagster.materialize("jobless")
    dagster.tick("alerts")
    assert titles(webhook) == ["jobless: the run failed", "jobless: runs again"]
    assert "ValueError" in webhook.messages[0]["message"] and "CANARY" not in str(webhook.messages)
    assert webhook.messages[0]["message"].endswith(crashed.run_id)


def test_a_broken_config_alerts_once_even_past_a_receiver_that_was_down(project, dagster, webhook):
    project.write("jobless.yaml", "source: {}")
    webhook.down = True
    dagster.tick("alerts")
    webhook.down = False
    dagster.tick("alerts")
    dagster.tick("alerts")
    single(project, month())
    dagster.tick("alerts")
    assert titles(webhook) == ["jobless: the config is broken", "jobless: recovered"]


def test_a_stale_dataset_alerts_until_something_new_is_served(project, dagster, webhook):
    single(project, month(), stale_after_days=30)
    project.ingest("jobless")
    dagster.tick("alerts")
    with project.home.write() as connection:
        connection.execute(schema.releases.update().values(archived_at=schema.now() - timedelta(31)))
    project.ingest("jobless", force=True)
    dagster.tick("alerts")
    single(project, month(11), stale_after_days=30)
    project.ingest("jobless")
    dagster.tick("alerts")
    assert titles(webhook) == ["jobless: stale", "jobless: fresh again"]


def test_a_disk_that_is_nearly_full_alerts_until_it_has_room_to_spare(project, webhook):
    free, sent = shutil.disk_usage(project.root).free, []
    for share in (0.1, 2, 0.7, 2, 0.1):
        record_low_disk(project.home, mark=free * share)
        deliver(project.home, Settings.from_environment())
        sent.append(len(webhook.messages))
    assert sent == [0, 1, 1, 1, 2]
    assert titles(webhook) == ["The home: the disk is nearly full", "The home: there is room again"]


def test_the_onboarding_job_gives_the_portals_tables_assets(project, dagster, portal):
    portal.publish("somaj-ianuarie-2024", {"somaj.csv": month()})
    portal.publish("anunt", {"anunt.csv": b"%PDF-1.4"})
    assert dagster.run_job("onboard", draft_and_load={"config": {"limit": 5}}).success
    (stored,) = catalog.datasets(project.home)
    assert dagster.defs.resolve_asset_graph().has(dg.AssetKey([stored.id, "silver"]))
    dagster.show_ledger()
    assert dagster.shown(f"{stored.id}/silver")["source_rows"] == 3
    assert "anunt.csv" in (project.configs / "_manual_queue.tsv").read_text()


def test_a_gate_that_failed_on_the_command_line_is_red_and_its_alert_links_to_it(project, dagster, cli, webhook):
    series(project, months={"2024-01": BROKEN, "2024-02": month()})
    cli("ingest", "jobless")
    dagster.show_ledger()
    assert dagster.statuses("jobless") == {"2024-01": "FAILED", "2024-02": "MATERIALIZED"}
    tag, value = unquote(webhook.messages[0]["message"]).rpartition("=tag:")[2].split("=")
    (run,) = dagster.instance.get_runs(dg.RunsFilter(tags={tag: value}))
    assert (run.is_failure, run.tags["dagster/partition"]) == (True, "2024-01")
    dagster.tick("alerts")
    assert len(webhook.messages) == 1
    series(project, months={"2024-01": month(5)})
    cli("ingest", "jobless")
    dagster.show_ledger()
    assert set(dagster.statuses("jobless").values()) == {"MATERIALIZED"}


def test_a_dataset_that_was_never_loaded_is_missing_and_one_run_loads_it_all(project, dagster, portal):
    portal.publish("somaj-ianuarie-2024", {"somaj.csv": month()})
    portal.publish("somaj-februarie-2024", {"somaj.csv": month(11)})
    series(project, source={"family": "^somaj"})
    dagster.show_ledger()
    assert (dagster.statuses("jobless"), portal.requests) == ({"all": None}, [])
    assert dagster.materialize("jobless", "all").success
    dagster.show_ledger()
    assert dagster.statuses("jobless") == {"2024-01": "MATERIALIZED", "2024-02": "MATERIALIZED"}


def test_a_removed_release_and_a_deleted_config_lose_their_partitions(project, dagster, cli):
    series(project, months={"2024-01": month(), "2024-02": month(11)})
    for release in ("2024-01", "2024-02"):
        dagster.materialize("jobless", release)
    dagster.show_ledger()
    cli("remove", "jobless", "--release", "2024-02", "--yes")
    dagster.show_ledger()
    assert dagster.statuses("jobless") == {"2024-01": "MATERIALIZED"}
    (project.configs / "jobless.yaml").unlink()
    dagster.show_ledger()
    assert (dagster.partitions("jobless"), dagster.instance.get_asset_keys()) == ([], [])
    series(project)
    dagster.show_ledger()
    assert dagster.statuses("jobless") == {"2024-01": "MATERIALIZED"}


def files_holding(folder, text):
    return [file.name for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


def test_dropped_and_undeclared_values_leave_no_trace_in_dagster(project, dagster, tmp_path, monkeypatch):
    # Each tick shows one load, as it would on a busy machine.
    monkeypatch.setattr("canovix_assets.orchestration.ledger_sensor.WORK_SECONDS", 0)
    (folder := tmp_path / "instance").mkdir()
    dagster.instance = dg.DagsterInstance.local_temp(str(folder))
    rows = "judet;someri;nume;nota\nAlba;1;NAMED;UNDECLARED\nArad;2;NAMED;UNDECLARED\nCluj;{};NAMED;UNDECLARED\n"
    months = {"2024-01": rows.format(3), "2024-02": rows.format(4), "2024-03": rows.format(-1)}
    series(project, months=months, columns=[*COLUMNS, {"name": "nume"}])
    dagster.materialize("jobless", "2024-01")
    project.ingest("jobless")
    dagster.show_ledger()
    assert "Cluj" in dagster.shown("jobless/quarantine")["preview"]
    assert files_holding(folder, "NAMED") and not files_holding(folder, "UNDECLARED")
    # Nothing is loaded again: the edit is enough.
    series(project, columns=[*COLUMNS, {"name": "nume", "personal": "drop"}])
    dagster.show_ledger()
    assert files_holding(folder, "NAMED") == []
    assert "| Alba | 1 |" in dagster.shown("jobless/silver")["preview"]
    assert list(dagster.statuses("jobless").values()) == ["MATERIALIZED", "MATERIALIZED", "FAILED"]


def test_dropped_values_leave_the_files_of_dagsters_postgresql(project, dagster, tmp_path, postgres_url):
    storage = {"storage": {"postgres": {"postgres_url": postgres_url.replace("://", "+psycopg2://")}}}
    with dg.DagsterInstance.local_temp(str(tmp_path), overrides=storage) as dagster.instance:
        single(project, "judet;someri;nume\nAlba;1;NAMED\n", columns=[*COLUMNS, {"name": "nume"}])
        project.ingest("jobless")
        dagster.show_ledger()
        with dagster.instance.event_log_storage.index_connection() as connection:
            assert database_files_holding(connection, "NAMED")
            project.config("jobless", columns=[*COLUMNS, {"name": "nume", "personal": "drop"}])
            dagster.show_ledger()
            assert database_files_holding(connection, "NAMED") == []


def test_the_password_and_token_of_an_address_reach_neither_dagster_nor_an_alert(project, dagster, portal, webhook):
    address = portal.url.replace("://", "://user:CANARY@") + "/a.csv?token=CANARY"
    project.config("jobless", source={"url": address})
    project.write("typo.yaml", f"source: {{url: 'x{address}'}}")
    missing = dagster.materialize("jobless")
    portal.files["/a.csv"] = month().encode()
    loaded = dagster.materialize("jobless")
    dagster.tick("alerts")
    assert (missing.success, loaded.success, len(webhook.messages)) == (False, True, 3)
    described = dagster.defs.resolve_asset_graph().get(dg.AssetKey(["_broken", "typo"])).description
    assert "CANARY" not in str([missing.all_events, loaded.all_events, webhook.messages, described])
