"""The lookups and the documented recipes on real files, against the files' own codes and plain arithmetic."""

import csv
import io
import re
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from canovix_assets.entities.updating import update as update_register

ROOT = Path(__file__).parents[2]
FILES = ROOT.parent / "shared/corpus/files"
CENSUS = FILES / "ins_rpl2021_t2_02_etnie.xlsx"

pytestmark = pytest.mark.skipif(not FILES.is_dir(), reason="the public data is not here")


def recipe(title, language="sql"):
    page = (ROOT / "docs/recipes.md").read_text("utf-8")
    return re.search(rf"## {title}.*?```{language}\n(.*?)```", page, re.DOTALL)[1]


def text_rows(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))[1:]


def sheet_rows(name):
    return CalamineWorkbook.from_path(FILES / name).get_sheet_by_index(0, load_merged_cells=False).to_python()


def load(project, dataset_id, *files):
    project.write(f"{dataset_id}.yaml", (ROOT / f"configs/{dataset_id}.yaml").read_bytes())
    for file in files:
        assert all(outcome.ok for outcome in project.ingest(dataset_id, file=str(file)))


@pytest.mark.parametrize(
    ("name", "county", "place", "code", "level", "least"),
    [
        ("primarii_date_contact.csv", "Judet", "Localitate", "SIRUTA", "uat", 0.998),
        ("medu_retea_scolara_2024_2025.xlsx", "Judet PJ", "Localitate unitate", "Cod SIRUTA unitate", "locality", 0.96),
    ],
)
def test_places_get_the_code_that_their_file_prints(project, name, county, place, code, level, least):
    load(project, "siruta", FILES / "ins_siruta_2025_s1.csv")
    read = [{"name": key, "source": header} for key, header in (("county", county), ("place", place), ("code", code))]
    found = {"name": "found", "from": "place", "canonical": "locality", "within": "county", "level": level}
    project.config("places", source={"path": str(FILES / name)}, columns=[*read, found])
    project.ingest("places")
    [(same, other)] = project.query(
        "SELECT count_if(found = code) / count(*), count_if(found <> code) FROM silver.places"
    )
    assert same >= least
    assert other == 0


def test_unemployment_by_county_and_month(project):
    files = sorted(FILES.glob("anofm_somaj_rata_*.csv"))
    load(project, "unemployment_rate", *files)
    load(project, "population", CENSUS)
    load(project, "unemployment_per_1000")
    assert project.ingest("unemployment_per_1000")[0].ok
    assert ("2024-03", "Dolj", 18664, Decimal("31.14")) in project.query(recipe("Unemployed"))
    served = project.query("""SELECT month, county_plate, u.unemployed, rate FROM gold.unemployment_per_1000
        JOIN (SELECT _release AS month, * FROM silver.unemployment_rate) AS u USING (month, county_plate)""")
    printed = [
        (file.stem[-7:].replace("_", "-"), int(re.sub(r"\D", "", row[1])), Decimal(row[6].strip()))
        for file in files
        for row in text_rows(file)[:42]
    ]
    # April 2019 prints the national rate for every county, so the config's patch makes it NULL.
    expected = [(month, people, None if month == "2019-04" else rate) for month, people, rate in printed]
    assert Counter((month, people, rate) for month, _, people, rate in served) == Counter(expected)
    assert Counter(Counter(plate for _, plate, *_ in served).values()) == {len(files): 42}


def test_a_makers_share_by_county(project):
    files = sorted(FILES.glob("drpciv_parc_auto_*.csv"))
    load(project, "vehicle_registry", *files)
    cars, dacias = Counter(), Counter()
    for file in files:
        for county, category, _, make, _, count in text_rows(file):
            if category == "AUTOTURISM":
                cars[county, file.stem[-4:]] += int(count)
                dacias[county, file.stem[-4:]] += int(count) * (make == "DACIA")
    expected = [(place[1], total, round(100 * dacias[place] / total, 1)) for place, total in cars.items()]
    assert sorted(row[1:] for row in project.query(recipe("One maker"))) == sorted(expected)


def test_schools_per_thousand_people(project):
    load(project, "schools", FILES / "medu_retea_scolara_2024_2025.xlsx")
    load(project, "population", CENSUS)
    project.write("schools_per_1000.yaml", recipe("Schools", "yaml"))
    assert project.ingest("schools_per_1000")[0].ok
    served = project.query("SELECT county_plate, units, people, per_1000 FROM gold.schools_per_1000")
    schools = Counter(row[1] for row in sheet_rows("medu_retea_scolara_2024_2025.xlsx") if row[14][:7] == "Unitate")
    census = {row[0].strip(): row[1] for row in sheet_rows("ins_rpl2021_t2_02_etnie.xlsx")}
    assert {plate: units for plate, units, *_ in served} == schools
    assert sum(people for _, _, people, _ in served) == census["ROMANIA"]
    assert ("CJ", schools["CJ"], census["CLUJ"], round(1000 * schools["CJ"] / Decimal(census["CLUJ"]), 2)) in served


def test_everything_about_one_town_hall(project):
    for config in recipe("Everything", "yaml").split("---\n"):
        dataset_id, file = re.match(r"id: (\w+)\nsource: {path: data/(.+)}", config).groups()
        project.write(f"{dataset_id}.yaml", config)
        project.write(f"data/{file}", (FILES / file).read_bytes())
        project.ingest(dataset_id)
    update_register(project.home)
    listed = (FILES / "mf_entitati_publice_2025.csv").read_text("utf-8-sig")
    bodies = {row["CIF"]: row for row in csv.DictReader(io.StringIO(listed), delimiter=";")}
    [hall] = [row for row in text_rows(FILES / "primarii_date_contact.csv") if row[3] == bodies["4613636"]["ENTITATE"]]
    [(name, _, siruta, domain, contacts, dependants)] = project.query(recipe("Everything"))
    assert (name, str(siruta), contacts) == (hall[3], hall[2], f"+40{hall[7]}, {hall[5]}") and domain in hall[4]
    assert dependants == sum(body["PARENT1"] == "4613636" for body in bodies.values())

    def place(text):
        return re.sub(r"^(COMUNA|ORAS(UL)?|MUNICIPIUL) |\W", "", text.upper())

    rows = "meta.entities JOIN meta.entity_rows USING (entity_id) JOIN silver.town_halls hall USING (_run_id, _row)"
    links = project.query(f"SELECT hall.name, hall.county, cui FROM {rows} WHERE cui IS NOT NULL")
    assert len(links) == len({cui for *_, cui in links}) == 2958
    assert all(place(county) == place(bodies[cui]["JUDET"]) for _, county, cui in links)
    assert sum(place(name) == place(bodies[cui]["UAT"]) for name, _, cui in links) >= 0.99 * len(links)
