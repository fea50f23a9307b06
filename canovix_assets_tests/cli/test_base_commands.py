import csv
import io
import os
import pkgutil
import signal
import subprocess
import sys
from decimal import Decimal

import pytest

from canovix_assets.cli import commands
from canovix_assets_tests.editions import COLUMNS, edition, loaded

SAMPLES = ["sample_companies", "sample_schools", "sample_unemployment", "sample_vehicles"]
REPORT_IMPORTS = """
import atexit, sys
from canovix_assets.cli.main import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


def test_a_new_project_loads_its_samples(project, cli):
    project.write("samples/sample_schools.yaml", "source: {path: data/scoli.xlsx}  # mine")
    assert cli("init", project.root).code == 0
    assert "# mine" in (project.configs / "samples/sample_schools.yaml").read_text()
    result = cli("ingest", *SAMPLES, "--json")
    assert result.code == 1 and "'#REF!'" in result.err
    assert [(entry["dataset"], entry["release"]) for entry in result.json if entry["status"] != "published"] == [
        ("sample_unemployment", "2024-04")
    ]
    rows = {entry["id"]: entry["rows"] for entry in cli("list", "--json").json}
    assert [rows[name] for name in SAMPLES] == [38, 20, 60, 180]
    report = cli("quality", "sample_unemployment", "--json").json
    assert report["ingestion"]["release"] == "2024-03" and all(total["agrees"] for total in report["control_totals"])
    assert "Gate: failed" in cli("quality", "sample_unemployment", "--latest").out


def test_one_broken_config_does_not_stop_the_others(project, cli):
    project.write("bad.yaml", "source: {pth: x}")
    project.config("d", columns=COLUMNS)
    project.write("data/d/f.csv", edition(1))
    result = cli("ingest", "--all")
    assert result.code == 2 and "bad.yaml" in result.err and "d current: published" in result.out
    assert [entry["status"] for entry in cli("list", "--json").json] == ["broken config", "ok"]


def test_a_dataset_that_was_never_loaded_is_not_measured(project, cli):
    project.config("d")
    report = cli("quality", "d", "--json").json
    assert (report["measured"], report["rows_served"]) == (False, None)
    assert cli("quality", "e").code == 2


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["ingest"], 2, "--all"),
        (["ingest", "e"], 2, "nearest are d"),
        (["ingest", "--all", "--file", "x.csv"], 2, "one dataset"),
        (["ingest", "d", "--file", "absent.csv"], 1, "no file absent.csv"),
        (["scaffold", "a.csv", "--family"], 2, "no file"),
        (["records", "d", "--reason", "typo"], 2, "--set"),
        (["query", "SELEC 1"], 2, "syntax error"),
        (["query", " "], 2, "no SQL"),
        (["query", "CREATE TABLE t AS FROM silver.d"], 2, "--save"),
        (["query", "WITH c AS (DELETE FROM silver.d RETURNING *) FROM c"], 2, "--save"),
        (["query", "SELECT amont FROM silver.d", "--save", "m"], 2, "amount"),
        (["query", "FROM silver.d", "--save", "d"], 2, "d.yaml exists"),
        (["query", "FROM silver.d", "--save", "../m"], 2, "lower-case"),
        (["query", "SELECT amont FROM silver.d"], 2, "amount"),
        (["query", "FROM silver.e"], 2, "nearest that are loaded: d"),
        (["query", "FROM d"], 2, "silver.d"),
        (["query", "FROM records.d"], 2, "`key`"),
        (["query", "SELECT name::INT FROM silver.d", "--json"], 1, "Could not convert"),
        (["query", "SELECT name::INT FROM silver.d", "--format", "csv"], 1, "Could not convert"),
    ],
)
def test_a_mistake_gets_a_message(project, cli, arguments, code, message):
    loaded(project, "single", {"f": 1})
    result = cli(*arguments)
    assert result.code == code and message in result.err
    assert [file.name for file in project.root.rglob("*.yaml")] == ["d.yaml"]


def test_json_keeps_every_digit_and_every_column(cli):
    sql = """SELECT 12345678901234567890.123456789::DECIMAL(38, 9) AS n, 0::DECIMAL(18, 8) AS n, 'nan'::DOUBLE AS f,
        DATE '2024-03-01' AS d, TIMESTAMPTZ '2024-03-01 02:00+02' AS t, [1.5] AS l, 'ș"' AS s"""
    assert cli("query", sql, "--json").json == [
        {
            "n": Decimal("12345678901234567890.123456789"),
            "n_1": 0,
            "f": None,
            "d": "2024-03-01",
            "t": "2024-03-01T00:00:00Z",
            "l": [Decimal("1.5")],
            "s": 'ș"',
        }
    ]
    assert cli("query", "SELECT 1 WHERE false", "--json").json == []


def test_json_is_the_same_whether_duckdb_or_python_writes_it(cli):
    columns = """-0.125::DECIMAL(3, 3) AS d, 10.50 AS d, 1 AS d_1, 1 / 3 AS f, 1 / 0 AS inf, NULL::INT AS "'{n}",
        true AS b, 'ș"' || chr(10) AS s, DATE '2024-03-01' AS day,
        TIMESTAMP '2024-03-01' + to_milliseconds(range) AS t"""
    by_duckdb = cli("query", f"SELECT {columns} FROM range(2)", "--json").out
    by_python = cli("query", f"SELECT {columns}, [] AS list FROM range(2)", "--json").out
    assert by_duckdb == by_python.replace(', "list": []', "")


def test_sql_from_standard_input_is_saved_as_a_model_and_written_to_a_file(project, cli, monkeypatch):
    loaded(project, "single", {"f": 1})
    for name, sql in (
        ("m", "SELECT 'ș: #' AS a,\r\n\tsum(amount) AS b \r\nFROM silver.d;"),
        ("n", "SELECT a, b\nFROM gold.m"),
    ):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sql.encode("utf-8-sig"))))
        assert cli("query", "--save", name, "-o", project.root / "out.csv").code == 0
        assert (project.root / "out.csv").read_text("utf-8") == "a,b\nș: #,4\n"
        assert cli("ingest", name).out == f"{name} current: unchanged.\n"
    assert (project.configs / "n.yaml").read_text() == "source:\n  sql: |\n    SELECT a, b\n    FROM gold.m\n"


def test_text_stays_text_in_a_terminal_and_in_a_spreadsheet(cli):
    sql = "SELECT '[bold]x[/oops]' || chr(27) || '[2J' AS \"[red]\", '=1+1' AS f, -5 AS n"
    table = cli("query", sql).out
    assert "[bold]x[/oops]\\x1b[2J" in table and "[red]" in table
    assert list(csv.reader(io.StringIO(cli("query", sql, "--format", "csv").out)))[1][1:] == ["'=1+1", "-5"]


def test_csv_can_hold_any_result(project, cli):
    project.config("d")
    assert cli("query", "SELECT INTERVAL 2 DAY AS i, 'ab'::BLOB AS b", "--format", "csv").out == "i,b\n2 days,ab\n"
    for arguments in (["verify"], ["quality", "d"]):
        result = cli(*arguments, "--format", "csv")
        assert (result.code, result.out) == (0, "")


def test_a_table_keeps_codes_and_lines_up_numbers(cli):
    lines = cli("query", "FROM (VALUES ('0012', 1.50), ('1e3', 100.25)) t(code, n)").out.splitlines()
    assert lines[2:] == ["0012      1.50", "1e3     100.25"]


def test_every_module_of_commands_is_in_the_help():
    listed = [name for names in commands.PANELS.values() for name in names]
    assert sorted(listed) == sorted(module.name for module in pkgutil.iter_modules(commands.__path__))


def test_a_long_table_says_that_it_is_cut(cli):
    assert "first 1,000 rows" in cli("query", "FROM range(1001)").err


def test_start_up_imports_only_what_the_work_needs(project):
    project.config("d", columns=COLUMNS)
    project.write("data/d/f.csv", edition(1))

    def imports(*arguments):
        done = subprocess.run([sys.executable, "-c", REPORT_IMPORTS, *arguments], capture_output=True, check=True)
        return set(done.stderr.decode().split())

    assert imports("ingest", "d").isdisjoint({"dagster", "pandas", "httpx", "alembic", "apprise"})
    assert imports("ingest", "d").isdisjoint({"pyarrow", "duckdb", "numpy"})
    assert imports("query", "FROM silver.d").isdisjoint({"pyarrow", "numpy"})


@pytest.mark.parametrize("form", ["json", "csv"])
def test_a_closed_pipe_is_quiet(project, form):
    script = "from canovix_assets.cli.main import main; main()"
    command = [sys.executable, "-c", script, "query", "FROM range(1000000)", "--format", form]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_ctrl_c_stops_a_long_query(project):
    script = "from canovix_assets.cli.main import main; main()"
    sql = f"FROM read_text('{project.root}/started'); SELECT sum(hash(range)) FROM range(1000000000000)"
    os.mkfifo(project.root / "started")
    with subprocess.Popen([sys.executable, "-c", script, "query", sql]) as process:
        try:
            # Opening the pipe waits until the first statement reads it.
            (project.root / "started").write_text("")
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT
        finally:
            process.kill()
