from datetime import timedelta

import dagster as dg

from canovix_assets.onboarding.queue import read_queue
from canovix_assets.store import catalog
from canovix_assets_tests.orchestration.months import BROKEN, COLUMNS, month, series, single

TOTAL = "SELECT sum(people) FROM silver.jobless"


def made(result):
    return [event.asset_key.path[-1] for event in result.get_asset_materialization_events()]


def verdicts(result):
    return {check.check_name: check.passed for check in result.get_asset_check_evaluations()}


def failure(result):
    return result.get_step_failure_events()[0].step_failure_data.error.message


def test_a_config_gives_four_assets_in_a_line_with_their_checks(project, dagster):
    series(project, stale_after_days=45)
    single(project, month(), "class")
    graph = dagster.defs.resolve_asset_graph()
    raw, silver, quarantine, quality = (
        graph.get(dg.AssetKey(["jobless", stage])) for stage in ("raw", "silver", "quarantine", "quality")
    )
    assert [node.parent_keys for node in (silver, quarantine, quality)] == [{raw.key}, {silver.key}, {quarantine.key}]
    assert {(node.group_name, node.is_partitioned) for node in (raw, silver, quarantine, quality)} == {
        ("jobless", True)
    }
    assert not graph.get(dg.AssetKey(["class", "silver"])).is_partitioned
    blocking = {key.name: graph.get(key).blocking for key in silver.check_keys}
    assert [name for name, blocks in blocking.items() if blocks] == ["quality_gate"]
    assert blocking.keys() == {"quality_gate", "reconciled", "schema_drift", "control_totals", "expectations"}
    assert "normalizer" in silver.assets_def.required_resource_keys
    assert silver.freshness_policy.fail_window.to_timedelta() == timedelta(45)


def test_a_broken_config_is_shown_and_harms_no_other(project, dagster):
    single(project, month())
    project.write("typo.yaml", "source: {path: x.csv}\nrelease: series\n")
    project.write("Școli (copy).yaml", "[")
    graph = dagster.defs.resolve_asset_graph()
    assert "releases" in graph.get(dg.AssetKey(["_broken", "typo"])).description
    assert not graph.get(dg.AssetKey(["_broken", "Școli (copy)"])).is_executable
    assert dagster.materialize("jobless").success


def test_no_configs_is_no_fault(project, dagster):
    dg.Definitions.validate_loadable(dagster.defs)
    assert not dagster.tick("portal").run_requests


def test_a_dataset_that_is_looked_up_in_is_upstream(project, dagster):
    series(project, "siruta", releases="snapshot")
    place = {"name": "code", "from": "county", "canonical": "locality", "within": "county"}
    series(project, columns=[*COLUMNS, place], months={"2024-01": month()})
    silver = dagster.defs.resolve_asset_graph().get(dg.AssetKey(["jobless", "silver"]))
    assert dg.AssetKey(["siruta", "silver"]) in silver.parent_keys
    assert "raw" in made(dagster.materialize("jobless", "2024-01", ["raw"]))


def test_a_load_shows_its_counts_schema_preview_and_source(project, dagster):
    single(project, month() + "Total;60\n")
    result = dagster.materialize("jobless")
    assert made(result) == ["raw", "silver", "quarantine", "quality"]
    assert list(verdicts(result).values()) == [True] * 5
    assert project.query(TOTAL) == [(60,)]
    silver = dagster.shown("jobless/silver")
    assert silver["dagster/row_count"] == 3
    assert [(c.name, c.type) for c in silver["dagster/column_schema"].columns] == [
        ("county", "text"),
        ("people", "integer"),
    ]
    assert "| Alba | 10 | 2 |" in silver["preview"]
    assert silver["source"].endswith("somaj.csv")
    assert "total" in dagster.shown("jobless/quarantine")["commonest_reasons"]
    assert dagster.shown("jobless/quality")["findings"].startswith("No error patterns")


def test_cells_stay_text_in_the_preview(project, dagster):
    single(project, 'judet;someri\n"![x](http://h.example/x) | <b>a@b.ro</b>\n# t";1\nArad;2\nCluj;3\n')
    dagster.materialize("jobless")
    row = dagster.shown("jobless/silver")["preview"].splitlines()[2]
    assert row == "| !\\[x\\](http:\u2060//h.example/x) \\| \\<b\\>a@\u2060b.ro\\</b\\> # t | 1 | 2 |"


def test_cells_stay_text_in_the_reasons_of_a_check(project, dagster):
    single(project, "judet;someri\nAlba;![x](x.png)\nArad;_2_\nCluj;3\n")
    gate = dagster.materialize("jobless").get_asset_check_evaluations()[0]
    assert "'!\\[x\\](x.png)', '\\_2\\_'. The limit, max_cast_failed_pct," in gate.description


def test_a_failed_gate_withholds_silver_and_shows_the_quarantine(project, dagster, webhook):
    series(project, months={"2024-01": month(), "2024-02": BROKEN})
    assert dagster.materialize("jobless", "2024-01").success
    result = dagster.materialize("jobless", "2024-02")
    assert not result.success
    assert made(result) == ["raw", "quarantine", "quality"]
    assert verdicts(result)["quality_gate"] is False
    assert dagster.shown("jobless/quarantine")["rows_rejected"] == 2
    assert dagster.shown("jobless/quality")["findings"].startswith("Not analysed")
    assert project.query(TOTAL) == [(60,)]
    dagster.tick("alerts")
    (alert,) = webhook.messages
    assert alert["message"].endswith(f"/runs/{result.run_id}")


def test_a_failed_gate_fails_the_run_even_when_its_check_is_left_out(project, dagster):
    single(project, BROKEN)
    job = dagster.defs.resolve_implicit_global_asset_job_def()
    keys = {dg.AssetKey(["jobless", stage]) for stage in ("raw", "silver")}
    result = job.get_subset(asset_selection=keys, asset_check_selection=set()).execute_in_process(raise_on_error=False)
    assert "max_rejected_pct" in failure(result)


def test_partial_force_and_accept_are_run_options(project, dagster):
    single(project, BROKEN)
    accepted = dagster.materialize("jobless", accept=True, partial=True)
    assert accepted.success
    assert verdicts(accepted)["quality_gate"] is False
    (run,) = catalog.runs(project.home, "jobless")
    assert run.accepted and run.partial
    assert "silver" in made(dagster.materialize("jobless"))
    assert len(catalog.runs(project.home, "jobless")) == 1
    dagster.materialize("jobless", force=True)
    assert len(catalog.runs(project.home, "jobless")) == 2


def test_drift_and_a_wrong_total_warn_without_blocking(project, dagster):
    single(project, "judet;someri;femei\nAlba;10;1\nArad;20;2\nCluj;30;3\nTotal;600;6\n")
    result = dagster.materialize("jobless")
    assert result.success
    assert [name for name, passed in verdicts(result).items() if not passed] == ["schema_drift", "control_totals"]


def test_reconciled_counts_the_stored_rows(project, dagster):
    single(project, month())
    dagster.materialize("jobless")
    (run,) = catalog.runs(project.home, "jobless")
    (silver,), (empty,) = project.home.paths(run.silver), project.home.paths(run.quarantine)
    empty.unlink()
    empty.write_bytes(silver.read_bytes())
    checks = {dg.AssetCheckKey(dg.AssetKey(["jobless", "silver"]), "reconciled")}
    job = dagster.defs.resolve_implicit_global_asset_job_def()
    result = job.get_subset(asset_selection=set(), asset_check_selection=checks).execute_in_process()
    assert verdicts(result) == {"reconciled": False}


def test_each_stage_can_run_alone(project, dagster):
    single(project, month())
    assert "has not been loaded" in failure(dagster.materialize("jobless", stages=["quality"]))
    assert made(dagster.materialize("jobless", stages=["raw"])) == ["raw"]
    assert catalog.runs(project.home, "jobless") == []
    single(project, month(1000))
    assert made(dagster.materialize("jobless", stages=["silver"])) == ["silver"]
    assert project.query(TOTAL) == [(60,)]
    assert made(dagster.materialize("jobless", stages=["quarantine", "quality"])) == ["quarantine", "quality"]


def test_a_missing_or_unreadable_file_fails_with_its_reason(project, dagster):
    project.config("jobless", columns=COLUMNS)
    assert "No file matches" in failure(dagster.materialize("jobless"))
    single(project, b"%PDF-1.4\n")
    result = dagster.materialize("jobless")
    assert made(result) == ["raw"]
    assert verdicts(result) == {"quality_gate": False}
    assert not result.success


def test_a_failure_shows_no_personal_number_from_a_files_name(project, dagster):
    project.config("jobless", releases="series")
    project.write("data/jobless/1800101221144.csv", month())
    assert "CNP.csv names no period" in failure(dagster.materialize("jobless", "all"))


def test_a_load_clears_its_files_line_in_the_queue_and_the_findings_of_the_load_before(project, dagster, cli):
    file = project.write("data/jobless/somaj.csv", b"%PDF-1.4")
    cli("onboard", file.parent)
    assert len(read_queue(project.configs)) == 1
    single(project, month())
    assert dagster.materialize("jobless").success and read_queue(project.configs) == []
    assert project.query("SELECT count(*) FROM meta.analyses") == [(1,)]
    single(project, month(11))
    assert dagster.materialize("jobless", stages=["raw", "silver"]).success
    assert project.query("SELECT run_id FROM meta.analyses") == project.query(
        "SELECT DISTINCT _run_id FROM silver.jobless"
    )


def test_executing_all_checks_of_a_series_checks_every_release_and_sends_no_alert(project, dagster, webhook):
    series(project, months={"2024-01": month()})
    assert "has not been loaded" in failure(dagster.execute_checks("jobless"))
    project.ingest("jobless")
    dagster.show_ledger()
    passed = dagster.execute_checks("jobless")
    assert list(verdicts(passed).values()) == [True] * 5
    assert "canovix/failure" not in dagster.instance.get_run_by_id(passed.run_id).tags
    series(project, months={"2023-12": BROKEN})
    project.ingest("jobless")
    gate, *_ = dagster.execute_checks("jobless").get_asset_check_evaluations()
    assert (gate.passed, gate.description[:8]) == (False, "2023-12:")
    dagster.tick("alerts")
    assert [message["title"] for message in webhook.messages] == ["[Canovix] jobless 2023-12: the quality gate failed"]


def test_silver_alone_fetches_a_file_that_was_corrected_after_it_failed(project, dagster):
    single(project, BROKEN)
    assert not dagster.materialize("jobless").success
    single(project, month())
    assert dagster.materialize("jobless", stages=["silver"]).success
    assert project.query(TOTAL) == [(60,)]
    dagster.show_ledger()
    assert dagster.shown("jobless/quality")["gate"] == "passed"


def test_an_absurd_limit_breaks_only_its_own_config_and_alerts(project, dagster, webhook):
    single(project, month())
    project.write("ancient.yaml", "source: {path: x.csv}\nstale_after_days: 9999999999\n")
    assert dagster.defs.resolve_asset_graph().has(dg.AssetKey(["_broken", "ancient"]))
    assert dagster.materialize("jobless").success
    dagster.tick("alerts")
    assert [message["title"] for message in webhook.messages] == ["[Canovix] ancient: the config is broken"]
