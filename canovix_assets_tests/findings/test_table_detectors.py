"""Errors that only show between columns, in made-up tables whose wrong cells are known."""

import random

import pytest

import canovix_assets as canovix
from canovix_assets_tests.findings.flights import WORLDS, flight_times


def word(chance):
    return "".join(chance.choice("bcdfglmnprstv") + chance.choice("aeiou") for _ in range(4)).title()


@pytest.fixture
def schools():
    """Ten rows about each of thirty schools."""
    chance = random.Random(1)
    counties = [word(chance) for _ in range(6)]
    things = [(f"S{100 + n}", f"{word(chance)} {word(chance)}", word(chance), counties[n % 6]) for n in range(30)]
    rows = [(*thing, str(chance.randint(20, 400))) for thing in things for _ in range(10)]
    return dict(zip(("school", "name", "town", "county", "pupils"), map(list, zip(*rows, strict=True)), strict=True))


def cells(found):
    return {(column, row) for (_, column), rows in found.items() for row in rows}


def test_a_table_that_keeps_its_dependencies_is_clean(flagged, schools):
    assert flagged(schools) == {}


def test_a_row_that_contradicts_its_fellows(flagged, schools):
    schools["county"][3] = schools["county"][15]
    assert flagged(schools) == {("dependencies", "county"): [3]}


def test_the_column_that_the_others_outvote_is_blamed(flagged, schools):
    schools["town"][3] = schools["town"][15]
    assert flagged(schools) == {("dependencies", "town"): [3]}


def test_two_towns_of_one_name_are_no_contradiction(flagged, schools):
    schools["town"][10:12] = [schools["town"][0]] * 2
    assert flagged({name: values[:12] + values[20:] for name, values in schools.items()}) == {}


def test_slips_of_the_keyboard_in_every_column(flagged, schools):
    chance, wrong = random.Random(2), set()
    for name in ("school", "name", "town", "county"):
        for row in chance.sample(range(300), 10):
            value = schools[name][row]
            at = chance.randrange(len(value))
            schools[name][row] = value[:at] + chance.choice(("q", "qq", "")) + value[at + 1 :]
            wrong.add((name, row))
    assert cells(flagged(schools)) == wrong


def test_a_code_that_was_mixed_up_in_many_rows(flagged, schools):
    chance = random.Random(6)
    wrong = {(name, row) for name in ("school", "name", "town") for row in chance.sample(range(300), 18)}
    right = {name: list(values) for name, values in schools.items()}
    for name, row in sorted(wrong):
        schools[name][row] = right[name][(row + chance.randrange(10, 290)) % 300]
    found = cells(flagged(schools))
    assert found <= wrong
    assert len(found) >= 0.8 * len(wrong)


def test_villages_that_differ_by_an_accent_are_two_places_unless_they_share_a_county(flagged):
    chance = random.Random(7)
    rows = [(village, f"County {n % 12}") for n in range(90) for village in [word(chance)] * 4]
    rows += [*[("Șușani", "County 1")] * 4, ("Susani", "County 2"), ("Şuşani", "County 1")]
    villages, counties = zip(*rows, strict=True)
    assert flagged({"village": villages, "county": counties}) == {("spellings", "village"): [365]}


def test_values_that_changed_columns(flagged, schools):
    for row in (4, 57):
        schools["town"][row], schools["county"][row] = schools["county"][row], schools["town"][row]
    assert flagged(schools) == {("misplaced", "town"): [4, 57], ("misplaced", "county"): [4, 57]}


def test_two_values_run_together(flagged, schools):
    for row in (4, 57, 200):
        schools["town"][row], schools["county"][row] = f"{schools['town'][row]}, {schools['county'][row]}", ""
    assert flagged(schools) == {("misplaced", "town"): [4, 57, 200]}


def test_half_of_a_pair_is_empty(flagged, schools):
    schools["latitude"] = [f"46.{n:03}1" if n % 2 else "" for n in range(300)]
    schools["longitude"] = [f"23.{n:03}1" if n % 2 and n != 41 else "" for n in range(300)]
    assert flagged(schools) == {("emptiness", "longitude"): [41]}


def test_a_cell_is_empty_only_when_another_is_filled(flagged, schools):
    schools["remark"] = [str(n + 30) if n % 50 == 7 else "" for n in range(300)]
    schools["pupils"] = ["" if n % 50 == 7 else value for n, value in enumerate(schools["pupils"])]
    assert flagged(schools) == {("emptiness", "pupils"): [7, 57, 107, 157, 207, 257]}


def timetable(unreliability):
    """Sites that report the times of trains, and the cells in which they depart from the truth."""
    chance, wrong = random.Random(3), set()
    sites = {word(chance): unreliability * chance.choice((0.1, 0.5, 1, 1.5)) for _ in range(24)}
    trains = {f"IR-{1500 + 7 * n}": [chance.randrange(300, 700) for _ in range(3)] for n in range(60)}
    table = {name: [] for name in ("site", "train", "planned", "left", "arrived")}
    for site, train in ((site, train) for site in sites for train in trains if chance.random() < 0.7):
        for name, minute, share in zip(("planned", "left", "arrived"), trains[train], (0.2, 1, 1), strict=True):
            if chance.random() < share * sites[site]:
                minute += chance.choice((-9, 1, 1, 14))
                wrong.add((name, len(table["site"])))
            table[name].append(f"{minute // 60}:{minute % 60:02}")
        table["site"].append(site)
        table["train"].append(train)
    return table, wrong


def test_independent_sources_are_blamed_for_what_the_others_contradict(flagged):
    table, wrong = timetable(unreliability=0.55)
    found = cells(flagged(table))
    assert len(wrong) > 700
    assert len(found & wrong) > 0.98 * len(found)
    assert len(found & wrong) > 0.5 * len(wrong)


@pytest.mark.parametrize("world", WORLDS)
def test_a_mistake_does_not_win_by_being_copied(saved, world):
    table, wrong = flight_times(WORLDS[world], seed=1)
    detected = canovix.detect(saved(table))
    blamed = {(cell["column"], cell["_row"] - 2) for cell in detected.cells.to_pylist()}
    assert len(blamed & wrong) >= 0.85 * len(blamed) > 20
    assert any(not finding["blamesCells"] for finding in detected.findings)


def test_sources_that_agree_are_clean_although_trains_share_times(flagged):
    assert flagged(timetable(unreliability=0)[0]) == {}


def test_a_figure_that_moves_from_year_to_year_is_no_disagreement(flagged):
    table = timetable(unreliability=0.55)[0]
    years = {site: str(2000 + n) for n, site in enumerate(dict.fromkeys(table["site"]))}
    table["site"] = [years[site] for site in table["site"]]
    assert not any(detector == "disagreements" for detector, _ in flagged(table))


@pytest.fixture
def unemployed():
    chance = random.Random(4)
    women, men = ([chance.randint(900, 5000) for _ in range(20)] for _ in range(2))
    table = {"people": [sum(pair) for pair in zip(women, men, strict=True)], "women": women, "men": men}
    rates = [f"{chance.uniform(1, 8):.2f}" for _ in range(20)]
    counts = {name: [*values, sum(values)] for name, values in table.items()}
    return {"county": [*(word(chance) for _ in range(20)), "Total"], **counts, "rate": [*rates, "2.90"]}


def test_parts_that_miss_their_total(flagged, unemployed):
    assert flagged(unemployed) == {}
    for row in (5, 20):
        unemployed["people"][row] += 90
    assert flagged(unemployed) == {("row_sums", "people"): [5]}


def test_a_total_row_that_its_rows_miss(saved, unemployed):
    unemployed["men"][20] += 21
    (finding,) = canovix.detect(saved(unemployed)).findings
    stated = unemployed["men"][20]
    assert finding["description"] == f"The total row says {stated}, but the rows add up to {stated - 21}."
    assert (finding["totalAffectedRows"], finding["examples"][0]["row"]) == (1, 21)


def test_the_national_rate_in_every_row(flagged, unemployed):
    unemployed["rate"] = ["2.90"] * 21
    assert flagged(unemployed) == {("total_row", "rate"): list(range(20))}
