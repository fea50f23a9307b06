import datetime as dt
from decimal import Decimal

import pytest

from canovix_assets_tests.editions import statuses


def write(project, month, *values):
    project.write(f"data/d/2024-{month:02}.csv", "k;v\n" + "".join(f"k{n};{value}\n" for n, value in enumerate(values)))


def series(project, kind, **keys):
    columns = [{"name": "k"}, {"name": "v", "type": kind, **keys}] if kind else []
    project.config("d", releases="series", columns=columns)


def february(project):
    return [value for (value,) in project.query("SELECT v FROM silver.d WHERE _release = '2024-02' ORDER BY _row")]


@pytest.mark.parametrize("is_january_first", [True, False])
@pytest.mark.parametrize(
    ("kind", "proof", "ambiguous", "wanted"),
    [
        ("decimal", "895.298,31", "966.868", 966868),
        (None, "895.298,31", "966.868", 966868),
        ("decimal", "4,9751", "4.975", Decimal("4.975")),
        ("date", "01/25/2024", "02/03/2024", dt.date(2024, 2, 3)),
    ],
)
def test_other_releases_settle_a_value_in_any_order(project, is_january_first, kind, proof, ambiguous, wanted):
    series(project, kind)
    months = [(1, proof), (2, ambiguous)]
    for month, value in months if is_january_first else reversed(months):
        write(project, month, value)
        project.ingest("d", release=f"2024-{month:02}")
    assert february(project) == [wanted]
    assert set(statuses(project.ingest("d")).values()) == {"unchanged"}


def test_the_declared_type_is_the_last_resort_and_warns(project, cli):
    series(project, "decimal")
    write(project, 2, "966.868")
    assert "only because the type is decimal" in cli("ingest", "d").out
    assert february(project) == [Decimal("966.868")]
    assert "d 2024-02: served, with warnings" in cli("alerts", "--json").out
    write(project, 1, "895.298,31")
    project.ingest("d")
    assert cli("alerts", "--json").json == []


@pytest.mark.parametrize("kind", ["date", None])
@pytest.mark.parametrize(
    ("dates", "warns"), [("3/1/2024 4/1/2024", True), ("3/1/2024 14/1/2024", False), ("3.1.2024 4.1.2024", False)]
)
def test_dates_whose_order_nothing_shows_warn(project, cli, kind, dates, warns):
    series(project, kind)
    write(project, 2, *dates.split())
    assert ("is read with the day first" in cli("ingest", "d").out) == warns
    assert february(project)[0] == dt.date(2024, 1, 3)


def test_releases_that_disagree_fail_the_gate_and_name_the_key(project):
    series(project, "decimal")
    for month, value in ((1, "895.298,31"), (3, "895,298.31"), (2, "966.868")):
        write(project, month, value)
        [outcome] = project.ingest("d", release=f"2024-{month:02}")
    assert (outcome.status, "`decimal_mark: ','`" in outcome.reason) == ("failed", True)
    series(project, "decimal", decimal_mark=",")
    project.ingest("d")
    assert february(project) == [966868]


@pytest.mark.parametrize("blank", ["", ":"])
def test_a_blank_month_does_not_turn_a_series_into_text(project, blank):
    series(project, None)
    write(project, 1, 5, 70)
    write(project, 2, blank, blank)
    project.ingest("d")
    assert project.query("SELECT sum(v), any_value(typeof(v)), count(*) FROM silver.d") == [(75, "BIGINT", 4)]


def test_the_ingest_line_counts_values_that_could_not_be_read(project, cli):
    series(project, "integer")
    write(project, 1, *range(20), "1039595 lei", "cca. 500")
    assert "1 value unreadable and NULL (v)" in cli("ingest", "d").out
