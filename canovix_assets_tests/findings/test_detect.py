"""What `canovix.detect` gives, whichever detector found it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given
from hypothesis import strategies as st

import canovix_assets as canovix
from canovix_assets.findings import search, table
from canovix_assets.reading import text
from canovix_assets_tests.seeded import examples

SHARED = Path(__file__).parents[3] / "shared"
CNP = "1800101221144"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data is not here")


def test_a_finding_counts_every_row_and_shows_five(tmp_path):
    rows = [f"pupil {n};{-n if n % 25 == 0 else 7 + n % 11}" for n in range(1, 201)]
    (path := tmp_path / "pupils.csv").write_text("\n".join(["Pupils in 2024;", ";", "Nume;Varsta", *rows]))
    detected = canovix.detect(path)
    (finding,) = detected.findings
    assert (finding["column"], finding["errorType"], finding["totalAffectedRows"]) == ("age", "value_error", 8)
    assert [(e["value"], e["row"], e["sourceRow"]) for e in finding["examples"]] == [
        (str(-n), n, n + 3) for n in (25, 50, 75, 100, 125)
    ]
    first = {"_sheet": None, "_row": 28, "position": 2, "column": "age", "error_type": "value_error"}
    assert detected.cells.to_pylist()[0] == first
    assert detected.summary == "Found 1 error pattern (1 of value) in 1 column of 200 rows."


def test_nothing_found_is_an_empty_list_and_an_unreadable_file_is_refused(saved, tmp_path):
    detected = canovix.detect(saved({"name": ["a", "b"], "size": [1, 2]}))
    assert (detected.findings, len(detected.cells)) == ([], 0)
    assert detected.summary == "No error patterns were found in 2 rows."
    (tmp_path / "report.csv").write_bytes(b"%PDF-1.4\n")
    for name in ("report.csv", "absent.csv"):
        with pytest.raises(canovix.Refused, match=name):
            canovix.detect(tmp_path / name)


def test_a_crash_is_recorded_and_the_other_detectors_still_report(saved, monkeypatch):
    def outliers(column):
        return 1 / 0

    monkeypatch.setattr(search, "OF_A_COLUMN", (outliers, *search.OF_A_COLUMN))
    detected = canovix.detect(saved({"town": ["Bra?ov", "Cluj"], "size": [1, 2]}))
    assert detected.faults == ["outliers: ZeroDivisionError: division by zero"]
    assert [finding["detector"] for finding in detected.findings] == ["lost_letters"]
    assert detected.summary.endswith("; 1 check did not finish.")


def test_personal_numbers_are_masked_and_dropped_columns_are_not_read(saved):
    path = saved({"note": ["fine", f"{'a' * 290} Bra?ov {CNP}", f"Bra?ov {CNP}"], "home": ["Arad", "Ia?i", "Cluj"]})
    detected = canovix.detect(path, columns=[{"name": "note"}, {"name": "home", "personal": "drop"}])
    shown = json.dumps(detected.findings)
    assert "Bra?ov CNP-" in shown
    assert CNP[:2] not in shown.replace("CNP-", "")
    assert {finding["column"] for finding in detected.findings} == {"note"}


def test_a_long_file_is_counted_whole_and_its_total_is_no_outlier(saved, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 200_000)
    monkeypatch.setattr(table, "MANY_VALUES", 10_000)
    monkeypatch.setattr(table, "HELD_BYTES", 0)
    rows = range(60_000)
    amounts = [10 + n % 80 for n in rows]
    columns = {
        "firm": [*(f"Firm {n}" if n % 7_000 else f"Bra?ov {n}" for n in rows), "Total"],
        "day": [*(f"{n % 28 + 1}.03.2021" if n < 45_000 else "2021-03-14" for n in rows), ""],
        "town": [*(f"Town {n % 500}" for n in rows), ""],
        "county": [*(f"County {n % 20 if n != 31_234 else 3}" for n in rows), ""],
        "amount": [*amounts, sum(amounts)],
    }
    found = {(f["detector"], f["column"]): f["totalAffectedRows"] for f in canovix.detect(saved(columns)).findings}
    assert found == {("lost_letters", "firm"): 9, ("shapes", "day"): 15_000, ("dependencies", "county"): 1}


_CELLS = st.sampled_from(
    ["", "-", "0", "007", "-5", "1,5", "1.234", "1e308", "12 kg", "9%", "1.2.2020", "a?b", "(", "Ș"]
)


@examples(40, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(_CELLS, min_size=1, max_size=3), min_size=5, max_size=5), st.integers(1, 40))
def test_no_detector_crashes_on_odd_cells(saved, pools, height):
    names = ("age", "postal_code", "cui", "day", "note")
    columns = {name: [pool[n % len(pool)] for n in range(height)] for name, pool in zip(names, pools, strict=True)}
    path = saved({"name": [f"row {n}" for n in range(height)], **columns})
    assert canovix.detect(path, format={"header_row": 1, "delimiter": ","}).faults == []


@needs_shared
def test_the_public_benchmarks():
    scorer = [sys.executable, SHARED / "tools/score.py", "errors"]
    for score in json.loads(subprocess.run(scorer, check=True, capture_output=True).stdout).values():
        assert score["f1"] >= 0.9
        assert score["flagged_in_clean_pct"] <= 1.5


@needs_shared
@pytest.mark.parametrize(
    ("file", "detector", "rows"),
    [
        ("anofm_somaj_rata_2019_04.csv", "total_row", 42),
        ("anofm_somaj_rata_2024_03.csv", "lost_letters", 1),
        ("ins_siruta_2025_s1.csv", "lost_zeros", 280),
        ("drpciv_parc_auto_2013.xlsx", "spreadsheet_damage", 17),
    ],
)
def test_mistakes_that_were_really_published(file, detector, rows):
    findings = canovix.detect(SHARED / "corpus/files" / file).findings
    assert rows in [finding["totalAffectedRows"] for finding in findings if finding["detector"] == detector]
