import csv
import re
from pathlib import Path

import pytest

from canovix_assets.config.dataset import Source
from canovix_assets.sources.families import discover
from canovix_assets.sources.packages import Package
from canovix_assets.sources.patterns import resource_pattern
from canovix_assets.sources.portal_offer import matching

REAL_PACKAGES = Path(__file__).parents[3] / "shared/corpus/packages.tsv"
MONTHS = ["ian", "feb", "mar", "apr", "mai", "iun", "iul", "aug", "sep", "oct", "noi", "dec"]


def package(name, title=None, organization="a", **fields):
    entry = {"name": name, "title": title, "organization": {"name": organization}, "resources": [{"url": "a.csv"}]}
    return Package.from_ckan(entry | fields)


def groups(*packages):
    return sorted([member.package.name for member in family.members] for family in discover(packages))


def test_word_order_grammar_typos_and_junk_names_do_not_split_a_family():
    assert groups(
        package("plati-isc-mai-2021", "Plăți ISC, mai 2021"),
        package("xdx", "Situația plăților I.S.C. în luna iunie 2021"),
        package("isc-plati-iulie-2021", "ISC - plati iulie 2021"),
    ) == [["plati-isc-mai-2021", "xdx", "isc-plati-iulie-2021"]]


def titled(*titles):
    publisher = {"name": "a", "title": "Ministerul Apelor, Pădurilor și Mediului Rural"}
    entries = ({"name": f"p{number}", "title": title} for number, title in enumerate(titles))
    return [
        Package.from_ckan(entry | {"organization": publisher, "resources": [{"url": "a.csv"}]}) for entry in entries
    ]


@pytest.mark.parametrize(
    "titles",
    [
        ("Stadiul actelor de control 2020", "Acte control 2021"),
        ("Situația achizițiilor directe 2020", "Date statistice privind achizitii directe 2021"),
        ("Amenzi aplicate în primele nouă luni din 2020", "Amenzi aplicate 2021"),
        ("Bilanț MAPMR 2020", "Bilanț MMAP 2021", "Bilanț 2022"),
        ("Calendarul lucrărilor în păduri 2020", "Calendarul lucrărilor 2021"),
        ("Vânat pe specii și fonduri 2020", "Vânat pe specii și fonduri cinegetice 2021"),
        ("Buletin fiscal nr. 1 2020", "Buletin fiscal nr. 2 2020"),
        ("Rezultate 2020, sesiunea 2", "Rezultate sesiunea 2 - 2021"),
        ("Avize de starre tehnică 2020", "Avize de stare tehnică 2021"),
    ],
)
def test_a_reworded_title_continues_its_series(titles):
    assert len(groups(*titled(*titles))) == 1


@pytest.mark.parametrize(
    "titles",
    [
        ("Proiecte de mediu contractate cu Serbia 2020", "Proiecte de mediu contractate cu Ucraina 2021"),
        ("Vânat pe specii și fonduri 2020", "Vânat pe specii și fonduri cinegetice 2020"),
        ("Registrul fondurilor de vânătoare active 2020", "Legenda registrului fondurilor de vânătoare active"),
        ("Rețea hidrografică, debite 2020", "Rețea hidrografică, stații 2020", "Rețea hidrografică 2021"),
        ("Plăți POC 2020", "Plăți POCA 2021"),
        ("Rezultate sesiunea 1 - 2021", "Rezultate sesiunea 2 - 2021"),
    ],
)
def test_titles_that_are_only_alike_stay_apart(titles):
    assert len(groups(*titled(*titles))) == len(titles)


def test_a_series_that_starts_as_another_ends_continues_it_under_a_freer_title():
    old = [f"Forțe și mijloace pentru afluxul de la graniță, {month} 2022" for month in MONTHS[:3]]
    new = "Forțe și mijloace angrenate în ajutorarea refugiaților, {} 2022"
    assert len(groups(*titled(*old, *map(new.format, MONTHS[3:6])))) == 1
    assert len(groups(*titled(*old, *map(new.format, MONTHS[2:6])))) == 2


@pytest.mark.parametrize(("month", "families"), [("mar", 1), ("feb", 2), ("dec", 2)])
def test_a_looser_title_joins_a_series_only_where_it_fills_a_gap(month, families):
    run = [f"Drepturi salariale {own} 2020" for own in ("ian", "feb", "apr", "mai")]
    assert len(groups(*titled(*run, f"Situația drepturilor {month} 2020"))) == families


@pytest.mark.parametrize(("day", "families"), [("2020-05-01", 2), ("2021-05-01", 1)])
def test_an_undated_title_is_a_new_edition_unless_it_was_uploaded_with_the_first(day, families):
    first = package("a", "Permise de vânătoare valide pe specii", metadata_created="2020-05-01")
    second = package("b", "Permise anuale de vânătoare valide pe specii", metadata_created=day)
    assert len(groups(first, second)) == families


def test_a_vague_title_does_not_bridge_two_datasets():
    assert len(groups(*titled("Lucrări silvice nord 2020", "Lucrări silvice 2021", "Lucrări silvice vest 2022"))) == 2


@pytest.mark.parametrize(
    "pair",
    [
        (package("plati-2020"), package("plati-2021", organization="b")),
        (package("buget-2020-formular-1"), package("buget-2021-formular-2")),
        (package("strazi-judetul-alba"), package("strazi-judetul-arad")),
        (package("acte-de-nastere-2020"), package("acte-de-deces-2021")),
        (package("x-2020", "Proiecte contractate 2020"), package("x-2021", "Plăți 2021")),
    ],
)
def test_different_datasets_stay_apart(pair):
    assert len(groups(*pair)) == 2


def test_a_familys_source_takes_its_next_release_and_no_neighbour():
    own = [package("plati-mai-2021"), package("plati-iunie-2021")]
    source = Source(**discover([*own, package("plati-isc-mai-2021")])[0].source)
    later = [package("plati-dcembrie2022"), package("plati-mai-2021_actualizat")]
    others = [package("plati-isc-2022"), package("plati-iulie-2021", organization="b")]
    assert matching(source, own + later + others) == own + later


def test_a_resource_pattern_takes_the_same_table_in_another_release():
    pattern = resource_pattern("rata_mai_2020.csv", "Rata șomajului, mai 2020")
    assert re.search(pattern, "rata_iunie_2021.xlsx")
    assert re.search(pattern, "Rata somajului, iulie 2021")
    assert not re.search(pattern, "rata_femei_mai_2020.csv")


def test_the_command_ranks_tabular_families(portal, cli):
    portal.publish("ghid", {"ghid.pdf": "%PDF"})
    portal.publish("lista", {"a.xlsx": "x"}, organization="b", publisher="Primăria Cluj")
    for month in ("iunie", "mai"):
        portal.publish(f"somaj-{month}-2024", {"a.csv": "x"})
    found = cli("discover", "--json").json
    assert [family["family"] for family in found] == ["somaj", "lista"]
    assert [(one["name"], one["release"]) for one in found[0]["packages"]] == [
        ("somaj-mai-2024", "2024-05"),
        ("somaj-iunie-2024", "2024-06"),
    ]
    assert [family["source"] for family in cli("discover", "--publisher", "primaria", "--json").json] == [
        {"package": "lista"}
    ]
    table = cli("discover", "șomaj").out
    assert "somaj-iunie-2024" in table
    assert "lista" not in table


@pytest.mark.skipif(not REAL_PACKAGES.exists(), reason="needs the portal's package list")
def test_every_real_unemployment_month_is_in_one_family_with_its_period():
    with REAL_PACKAGES.open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
    families = discover(package(row["name"], row["title"], row["organization"]) for row in rows)
    (family,) = [one for one in families if any(member.package.name.startswith("somaj") for member in one.members)]
    assert len(family.members) == sum(row["name"].startswith("somaj") for row in rows)
    for member in family.members:
        month, year = member.package.title.lower().split()[-2:]
        assert member.release == f"{year}-{MONTHS.index(month[:3]) + 1:02}"
    assert len({one.name for one in families}) == len(families)
