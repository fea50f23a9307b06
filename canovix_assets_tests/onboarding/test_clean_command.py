import json
import shlex
import subprocess
import sys
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

import canovix_assets as canovix
from canovix_assets_tests.servers.ckan import Ckan


def test_rows_go_to_stdout_and_the_summary_to_stderr(cli, inputs, project):
    result = cli("clean", inputs.text())
    assert (result.code, result.out) == (0, "county,women,rate\nAlba,2546,3.5\nArad,361,\nCluj,2100,12.0\n")
    for fact in ("split at ';'", "header on row 3", "3 served + 1 set aside", "row 7 “TOTAL”", "rate (%)", "own total"):
        assert fact in result.err
    assert not (project.root / ".canovix").exists()


def test_json_rows_have_numbers_as_numbers(cli, inputs):
    assert cli("clean", inputs.text(), "--json").json[0] == {"county": "Alba", "women": 2546, "rate": Decimal("3.5")}


def test_the_table_the_quarantine_and_the_report_can_be_written(cli, inputs, tmp_path):
    out, quarantine, report = (tmp_path / name for name in ("out.parquet", "left.csv", "report.json"))
    result = cli("clean", inputs.text(), "-o", out, "--quarantine", quarantine, "--report", report)
    assert (result.code, result.out) == (0, "")
    assert pq.read_table(out).select(["women"]).to_pydict() == {"women": [2546, 361, 2100]}
    assert "total_row" in quarantine.read_text()
    assert json.loads(report.read_text())["rows_served"] == 3


def test_a_stacked_sheet_is_refused_with_a_command_that_works(cli, inputs):
    refusal = cli("clean", inputs.stacked("două tabele.xlsx"))
    assert (refusal.code, refusal.out) == (1, "")
    command = shlex.split(refusal.err.partition("As a command: canovix")[2].splitlines()[0])
    assert cli(*command).out == "sex,canabis,opiacee\nMasculin,497,107\nFeminin,111,48\n"


def test_a_failed_gate_gives_no_rows_unless_accepted(cli, inputs):
    refusal, accepted = cli("clean", inputs.malformed()), cli("clean", inputs.malformed(), "--accept")
    assert (refusal.code, refusal.out) == (1, "")
    assert (accepted.code, len(accepted.out.splitlines())) == (0, 4)
    assert "1 malformed_row" in accepted.err


def test_bad_usage_names_the_cause(cli, inputs):
    file = inputs.text()
    for arguments, code, cause in [
        ((file, "-o", file), 2, "written over"),
        ((file, "-o", "out.txt"), 2, ".parquet"),
        ((file, "--header-row", "two"), 2, "header_row"),
        ((file.with_name("absent.csv"),), 1, "absent.csv"),
        ((file.parent,), 1, "no file"),
    ]:
        result = cli("clean", *arguments)
        assert (result.code, cause in result.err) == (code, True), result.err


def test_standard_input():
    command = [sys.executable, "-c", "from canovix_assets.cli.main import main; main()", "clean", "-"]
    assert subprocess.run(command, input=b"an;v\n2023;1,5\n", capture_output=True).stdout == b"year,v\n2023,1.5\n"


def test_a_url_is_cleaned_and_leaves_nothing_behind(cli, project):
    with Ckan() as server:
        [resource] = server.publish("someri", {"someri.csv": "an;v\n2023;1,5\n"})["resources"]
        assert cli("clean", resource["url"]).out == "year,v\n2023,1.5\n"
        assert cli("clean", f"{server.url}/absent.csv").code == 1
    assert not (project.root / ".canovix").exists()


def test_python_takes_any_kind_of_path_and_nothing_else(inputs):
    assert canovix.clean(bytes(inputs.text())).table.num_rows == 3
    for function in (canovix.clean, canovix.detect):
        with pytest.raises(canovix.ConfigError, match="path of a file"):
            function(None)
        with pytest.raises(canovix.Refused, match="no file"):
            function("x" * 5000)


def test_a_name_that_is_not_utf8_is_loaded_or_refused_by_name(cli, inputs, project):
    file = inputs.text("b\udce2d.csv")
    assert cli("clean", file, "--json", "--report", project.root / "report.json").code == 0
    assert cli("findings", file, "--json").code == 0
    project.config("d", source={"path": "../in/*"})
    assert cli("ingest", "d").code == 0
    assert cli("explain", "d", "--row", "4", "--json").json["source"]["name"] == "b\\xe2d.csv"
    for result in (cli("scaffold", file), cli("onboard", file.parent)):
        assert result.code == 1 and "b\\xe2d.csv, since the name is not UTF-8" in result.err
