"""The other endpoints, and the OpenAPI description of them all."""

import subprocess
import sys

from canovix_assets.onboarding.queue import Queued, enqueue
from canovix_assets.problems import ProblemKind
from canovix_assets.settings import Settings

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


def test_the_catalogue_is_searched_and_paged(stocked):
    assert [found["id"] for found in stocked.read("datasets?q=ȘOMERI+monthly")["data"]] == ["sample_unemployment"]
    paged = [found["id"] for page in stocked.pages("datasets", limit=2) for found in page["data"]]
    assert paged == [found["id"] for found in stocked.read("datasets")["data"]] and len(paged) > 2


def test_a_dataset_is_described_by_what_it_serves(stocked):
    described, report = (stocked.read(f"datasets/sample_unemployment{part}") for part in ("", "/quality"))
    assert described["latest_ingestion"] == report["ingestion"]
    assert (described["status"], described["release"], report["gate"]["passed"]) == ("failed", "2024-03", True)
    assert [release["status"] for release in described["releases"]] == ["published"] * 3 + ["failed"]
    assert [failed["ingestion"]["release"] for failed in report["failed_loads"]] == ["2024-04"]
    assert stocked.read("datasets/sample_unemployment/quality?release=2024-04")["measured"] is False


def test_provenance_asks_which_row_is_meant(stocked):
    fields = stocked.read("datasets/towns/provenance?row=2&file=a.csv")["fields"]
    assert [(field["value"], field["raw_value"]) for field in fields if field["name"] == "open"] == [(True, "da")]
    assert stocked.problem("datasets/towns/provenance?row=2") == (400, "file")
    assert stocked.problem("datasets/sample_unemployment/provenance?row=9") == (400, "release")
    assert stocked.problem("datasets/towns/provenance?row=99") == (404, "row")
    assert stocked.problem("datasets/towns/provenance") == (400, "row")


def test_not_analysed_differs_from_nothing_found(stocked):
    assert stocked.read("datasets/sample_vehicles/findings")["findings"][0]["column"] == "make"
    assert "findings" not in stocked.read("datasets/towns/findings")
    assert "Not analysed" in stocked.get("/datasets/towns/quality").text


def test_metadata_points_at_this_server(stocked):
    for standard in ("croissant", "datapackage"):
        assert f"{stocked.url}/v1/datasets/towns/export.parquet" in stocked.get(f"/v1/datasets/towns/{standard}").text


def test_the_top_of_a_queued_sheet_needs_a_key(project, serve):
    entry = Queued(
        "census", "people.xlsx", "It holds 2 tables side by side.", "canovix scaffold people.xlsx --header-row 3"
    )
    problem = ProblemKind("made_up", "{cell}", "It holds several tables.")(cells={"cell": "raw"})
    enqueue(Settings.from_environment(), entry, problem, [{"sheet": "S", "rows": [["<b>raw</b>"]]}])
    api = serve(is_public=True)
    assert api.stranger.get("/v1/queue").json()["data"] == [entry._asdict() | {"reason": "It holds several tables."}]
    assert "&lt;b&gt;raw" in api.get("/queue").text
    assert entry.command in (page := api.stranger.get("/queue").text) and "raw" not in page


def test_a_stranger_sees_no_cell_and_no_folder_in_the_queue(project, serve):
    entry = Queued(
        "/srv/inbox", "a.xlsx", "/srv/inbox/a.xlsx is cut short at “inbox”.", "canovix clean /srv/inbox/a.xlsx"
    )
    enqueue(Settings.from_environment(), entry)
    api = serve(is_public=True)
    assert api.read("queue?q=inbox")["data"] == [entry._asdict()]
    for path in ("/queue", "/v1/queue"):
        assert "Sign in to see why it waits." in (page := api.stranger.get(path).text) and "inbox" not in page
    assert api.stranger.get("/v1/queue?q=inbox").json()["total"] == 0


def test_a_parameter_that_would_do_nothing_is_refused(stocked):
    for path in ("queue", "datasets/towns", "datasets/towns/croissant", "datasets/towns/datapackage"):
        assert stocked.problem(path, colour="red") == (400, "colour")


def test_each_dataset_has_its_columns_described(stocked):
    operation = stocked.get("/openapi.json").json()["paths"]["/v1/datasets/towns/rows"]["get"]
    types = {parameter["name"]: parameter["schema"]["type"] for parameter in operation["parameters"]}
    assert (types["amount"], types["limit__eq"], types["open"]) == ("number", "integer", "boolean")


def test_schemathesis_finds_no_fault(stocked, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\ninclude-path-regex = "^/v1/datasets/.id."\nparameters = { "path.id" = "sample_companies" }\n'
    )
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{stocked.url}/openapi.json", "--checks", CHECKS]
    options = ["--header", f"Authorization: Bearer {stocked.key}", "--phases", "fuzzing", "--max-examples", "12"]
    run = subprocess.run([*command, *options, "--seed", "1"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and "passed" in run.stdout, run.stdout + run.stderr
