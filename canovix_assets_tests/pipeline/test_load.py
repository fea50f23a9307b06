import json
from decimal import Decimal

import numpy as np
import pytest

from canovix_assets.errors import Refused
from canovix_assets.pipeline import block_loading
from canovix_assets.pipeline.clean import spec_of
from canovix_assets.pipeline.identity import rules_fingerprint
from canovix_assets.pipeline.job import Baseline, Surroundings

TOWNS = [{"name": "oras", "required": True}, {"name": "suma", "type": "integer"}]
CNP = "1800101221144"


def towns(count, start=0):
    return "".join(f"Sat {number};{number * number + 101}\n" for number in range(start, start + count))


def test_the_quarantine_has_every_reason_and_the_row_as_published(load):
    columns = [
        {"name": "oras", "pattern": r"\w+"},
        {"name": "suma", "type": "decimal", "max": "9.5"},
        {"name": "zi", "type": "date"},
    ]
    result = load('oras;suma;zi;nota\nIași;9,5;1.2.2020;\nSat "Nou" ;9,51;ieri;a\\b\n', columns=columns)

    [row] = result.quarantine
    assert row["reason_codes"] == ["out_of_range", "pattern_mismatch", "cast_failed"]
    assert [reason["column"] for reason in row["reasons"]] == ["suma", "oras", "zi"]
    assert json.loads(row["raw_payload"]) == {"oras": 'Sat "Nou" ', "suma": "9,51", "zi": "ieri", "nota": "a\\b"}
    assert result.report["warnings"] == ["The column 'nota' is not declared, so it is not served."]


def test_a_rejected_value_is_not_in_the_served_file(load):
    columns = [{"name": "oras", "allowed": ["Arad"]}, TOWNS[1]]
    result = load("oras;suma\n" + "Arad;1\n" * 2000 + "Zzyzx;2\n", columns=columns)

    assert b"Zzyzx" not in result.loaded.silver[0].read_bytes()
    assert result.loaded.categories == {"oras": ["Arad"]}


def test_personal_numbers_show_nowhere(load):
    columns = [TOWNS[0], {"name": "cnp", "type": "integer"}, {"name": "adresa", "personal": "drop"}]
    text = f"oras;cnp;adresa;nota\nArad;{CNP};Str. Mare;\n;{CNP};Str. Mare;vezi {CNP}\nDeva;7;;\n"
    shifted = "Sat;Nou;7;Str. Mare;x\n7;Str. Mare;x\n"
    result = load(text + shifted, columns=columns)

    assert len(result.quarantine) == 3
    assert CNP not in str((result.rows, result.quarantine, result.report))
    assert "Str. Mare" not in str((result.rows, result.quarantine, result.report))


@pytest.mark.parametrize("is_above", [False, True])
def test_a_long_table_has_its_total_and_closing_note_set_aside(load, in_blocks, is_above):
    in_blocks(500)
    total = f"ROMANIA;{sum(number * number + 101 for number in range(200))}\n"
    body = total + towns(200) if is_above else towns(200) + total

    result = load(f"oras;suma\n{body};\nSursa: made up;\n", columns=TOWNS)

    assert len(result.rows) == 200
    assert [row["reason_codes"] for row in result.quarantine] == [["total_row"], ["note_row"]]
    assert [total["agrees"] for total in result.report["control_totals"]] == [True]
    assert [row["why"] for row in result.quarantine] == [f"It adds up rows {2 + is_above} to {201 + is_above}.", None]


def test_a_long_table_has_its_unlabelled_subtotals_set_aside(load, in_blocks):
    in_blocks(500)
    halves = [sum(number * number + 101 for number in range(start, start + 100)) for start in (0, 100)]

    result = load(f"oras;suma\n{towns(100)}NORD;{halves[0]}\n{towns(100, 100)}SUD;{halves[1]}\nROMANIA;{sum(halves)}\n")

    assert [row["_row"] for row in result.quarantine] == [102, 203, 204]


def test_a_total_that_differs_is_a_warning_and_a_rate_is_not(load):
    result = load("judet;someri;rata\nAlba;2546;3,1\nArad;1361;1,2\nCluj;2100;1,4\nTOTAL;6017;1,7\n")

    assert result.report["control_totals"] == [
        {"column": result.table.column_names[1], "stated": 6017, "computed": 6007, "agrees": False}
    ]
    assert result.report["gate"]["passed"]
    assert "6,017" in result.report["warnings"][0]


def test_keys_that_share_a_fingerprint_are_both_served(load, monkeypatch):
    real = block_loading.fingerprints
    monkeypatch.setattr(block_loading, "fingerprints", lambda parts, salt: real(parts, salt) * np.uint64(salt > 0))

    result = load("oras;suma\nArad;1\nDeva;20\nArad;1\n", columns=TOWNS, key=["oras"])

    assert result.rows == [("Arad", 1), ("Deva", 20)]


def test_exact_repeats_lose_nothing_but_differing_ones_fail_the_gate(load):
    def reasons(repeat):
        return load(f"oras;suma\n{towns(30)}{repeat}\n", columns=TOWNS, key=["oras"]).report["gate"]["reasons"]

    assert reasons("Sat 29;942") == []
    assert "hold 943 of suma" in reasons("Sat 29;943")[0]


def test_a_gap_can_be_rejected(load):
    config = {"columns": TOWNS, "sequence": {"column": "suma", "step": 5}, "anomalies": {"sequence_gap": "reject"}}

    assert load("oras;suma\na;5\nb;25\nc;10\n", **config).rows == [("a", 5), ("c", 10)]


def test_the_release_before_is_compared(load):
    before = Surroundings(baseline=Baseline(rows=5))

    report = load("oras;suma\nIASI;1\nArad;20\n", around=before, columns=TOWNS).report

    assert "60.0% fewer" in report["gate"]["reasons"][0]


def test_each_file_has_its_own_convention_and_all_have_one_scale(load):
    files = {"a.csv": "oras;suma\nArad;1.234\nDeva;2,5\n", "b.csv": "oras;suma\nAiud;1.234\nBlaj;0.12345\n"}

    result = load(files, columns=[TOWNS[0], {"name": "suma", "type": "decimal"}])

    assert [row[1] for row in result.rows] == [1234, Decimal("2.5"), Decimal("1.234"), Decimal("0.12345")]
    assert [file["rows_served"] for file in result.report["files"]] == [2, 2]


def test_the_table_that_fits_best_is_loaded_once(load):
    files = {
        "fuel.csv": "oras;motor;suma\nArad;diesel;1\n",
        "legend.csv": "cod;sens\nI1;active\n",
        "towns.csv": "oras;suma\nArad;1\nDeva;20\n",
        "copy.csv": "oras;suma\nArad;1\nDeva;20\n",
        "towns.txt": "oras\tsuma\nDeva\t20\nArad\t1\n",
        "notes.pdf": "%PDF-1.4\n",
    }

    result = load(files, columns=TOWNS)

    assert result.rows == [("Arad", 1), ("Deva", 20)]
    assert [file["name"] for file in result.report["files"] if not file["skipped"]] == ["towns.csv"]


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ({"b.csv": "oras;suma;luna\nArad;1;mai\n"}, "neither fits the config better"),
        ({"b.csv": "<html><body>502 Bad Gateway</body></html>"}, "b.csv"),
        ({"a.txt": "oras|suma|an\nArad|1|2020\nDeva|21|2020\nAiud|300|2020\n"}, "mostly the same rows"),
    ],
)
def test_a_doubt_about_which_files_to_load_is_a_refusal(load, other, said):
    with pytest.raises(Refused, match=said):
        load({"a.csv": "oras;suma;an\nArad;1;2020\nDeva;20;2020\nAiud;300;2020\n", **other}, columns=TOWNS)


def test_a_part_with_a_renamed_column_fails_the_gate(load):
    report = load({"a.csv": "oras;suma\nArad;1\n", "b.csv": "oras;suma totala\nDeva;20\n"}, columns=TOWNS).report

    assert "b.csv: The column suma" in report["gate"]["reasons"][0]
    assert "'suma totala'" in report["gate"]["reasons"][0]


def test_a_stopped_load_goes_on_from_its_finished_files(load, tmp_path, monkeypatch):
    monkeypatch.setattr("canovix_assets.pipeline.bundles.MOST_TABLES", 2)
    files = {f"part{number}.csv": "oras;suma\n" + towns(3, 2 * number) for number in range(40)}
    done = []

    def stop_late(size):
        done.append(size)
        if len(done) == 18:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(files, tmp_path, Surroundings(on_progress=stop_late), columns=TOWNS, key=["oras"])
    redone = []
    resumed = load(files, tmp_path, Surroundings(on_progress=redone.append), columns=TOWNS, key=["oras"])

    assert len(redone) < 12
    assert resumed.rows == load(files, columns=TOWNS, key=["oras"]).rows
    assert set(tmp_path.iterdir()) == {*resumed.loaded.silver, *resumed.loaded.quarantine}


def test_the_rules_are_the_same_with_a_default_written_out_and_not_with_it_changed(tmp_path):
    def rules(**gate):
        return rules_fingerprint(spec_of({"columns": TOWNS, "gate": gate}), tmp_path)

    assert rules() == rules(max_rejected_pct=10.0) != rules(max_rejected_pct=11)


def test_a_missing_column_is_offered_only_a_header_that_is_new(load):
    columns = [TOWNS[0], {"name": "total", "source": "Total someri"}]
    text = "oras;Persoane;Total someri femei;Total posturi\nArad;20;11;7\n"
    before = Surroundings(baseline=Baseline(None, undeclared_headers=["Total posturi"]))

    [reason] = load(text, around=before, columns=columns).report["gate"]["reasons"]

    assert "now called 'Persoane', add" in reason
    assert "optional" in reason


def test_sections_split_the_path_above_a_record_into_columns(load):
    text = "Loc;Locuitori\n"
    text += "MASCULIN;11358\nJudețul Alba;3434\nAiud;2301\nBlaj;1133\nJudețul Arad;7924\nIneu;7287\nLipova;637\n"
    text += "FEMININ;12069\nJudețul Alba;3655\nAiud;2417\nBlaj;1238\nJudețul Arad;8414\nIneu;7705\nLipova;709\n"

    result = load(text, sections=["sex", "judet"])

    assert result.table.column_names[2:4] == ["sex", "judet"]
    assert result.rows[4] == ("Aiud", 2417, "FEMININ", "Județul Alba")
    assert result.quarantine[1]["why"] == "It adds up rows 4 to 5."
    assert load(text, sections="path").rows[4][2] == "FEMININ > Județul Alba"


def test_a_code_that_an_exporter_protected_is_unwrapped(load):
    text = 'cod;nume;n\n="0123";"Alba";1\n"=""0789""";Olt;3\n="0456";=1+1;7\n'

    assert load(text).rows == [("0123", "Alba", 1), ("0789", "Olt", 3), ("0456", "=1+1", 7)]


@pytest.mark.parametrize(
    ("header", "values", "read"),
    [
        ("Latitudine", ["44.432", "45", "46.771"], str),
        ("Rata șomajului", ["4,975", "5", "6,771"], str),
        ("Capitol", ["51.02", "54.1", "54.10"], str),
        ("Rata lunară", ["4.975", "520", "6.771"], lambda value: int(value.replace(".", ""))),
        ("Șomeri", ["4.975", "5", "6.771"], lambda value: int(value.replace(".", ""))),
    ],
)
def test_a_header_can_forbid_a_guess(load, header, values, read):
    text = f"oras;{header}\n" + "".join(
        f"{town};{value}\n" for town, value in zip(("Arad", "Deva", "Aiud"), values, strict=True)
    )

    assert [value for _, value in load(text).rows] == list(map(read, values))


@pytest.mark.parametrize(
    ("second", "is_served"),
    [
        ("Beta;din care 3 luni restante", True),
        ("D.C. Construct;nou", True),
        ("Alfa;din care restante", False),
        (";din care restante", False),
        ("d.c. restante;", False),
    ],
)
def test_a_row_with_its_own_name_is_no_part_of_the_one_above(load, second, is_served):
    rows = load(f"firma;obs;suma\nAlfa;nou;1000\n{second};400\nGama;vechi;5000\nDelta;nou;3100\n").rows

    assert [row[2] for row in rows] == [1000, *[400] * is_served, 5000, 3100]
