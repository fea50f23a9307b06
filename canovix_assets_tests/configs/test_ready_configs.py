"""Each shipped portal config, run through the command line against a portal that holds files of its kind."""

import csv
import io
import json
import random
import shutil
from pathlib import Path

import openpyxl
import pytest

ROOT = Path(__file__).parents[2]
CORPUS = ROOT.parent / "shared/corpus"
MONTHS = "ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie decembrie"
UNEMPLOYMENT = {"rata": "rate", "medii": "by_residence", "educatie": "by_education", "varste": "by_age"}

needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="needs the corpus of real files")


def real(name):
    return (CORPUS / "files" / name).read_bytes()


def truth():
    return {entry["file"]: entry for entry in map(json.loads, (CORPUS / "truth.jsonl").read_text().splitlines())}


@pytest.fixture
def ingest(project, portal, cli):
    def ingest(*ids):
        for dataset_id in ids:
            shutil.copy(ROOT / "configs" / f"{dataset_id}.yaml", project.configs)
        result = cli("ingest", *ids)
        assert result.code == 0, result.out + result.err

    return ingest


@needs_corpus
def test_unemployment_months_load_as_four_series_in_any_order(project, portal, ingest):
    entries = [entry for name, entry in truth().items() if name.startswith("anofm_somaj")]
    random.Random(1).shuffle(entries)
    ids = [f"unemployment_{name}" for name in UNEMPLOYMENT.values()]
    for batch in (entries[:16], entries[16:]):
        for entry in batch:
            year, month = entry["period"].split("-")
            name = f"somajul-inregistrat-{MONTHS.split()[int(month) - 1]}-{year}"
            portal.publish(name, {f"{entry['family'].split('_')[-1]}.csv": real(entry["file"])})
        ingest(*ids)
    ingest(*ids)
    assert len(portal.downloads) == len(entries)
    for entry in entries:
        table = f"silver.unemployment_{UNEMPLOYMENT[entry['family'].split('_')[-1]]}"
        month = f"FROM {table} WHERE _release = '{entry['period']}'"
        assert project.query(f"SELECT count(*), count(DISTINCT county_plate) {month}") == [(42, 42)], entry["file"]
        (sums,) = project.query(f"SELECT sum(COLUMNS(lambda c: c NOT LIKE 'county%' AND c[1] != '_')) {month}")
        # The rates of April 2019 are patched away.
        for probe in entry["probes"] if None not in sums else entry["probes"][:1]:
            assert "sum" not in probe or probe["sum_without_totals"] in map(float, filter(None, sums)), entry["file"]
    assert project.query("SELECT DISTINCT _release FROM silver.unemployment_rate WHERE rate IS NULL") == [("2019-04",)]


@needs_corpus
def test_any_month_of_one_rate_is_served_without_it_and_one_of_nearly_one_rate_is_not(project, portal, cli):
    one_rate = real("anofm_somaj_rata_2019_04.csv")
    portal.publish("somajul-inregistrat-iulie-2019", {"rata.csv": one_rate})
    portal.publish("somajul-inregistrat-mai-2026", {"rata.csv": one_rate.replace(b" 2.90 ", b" 2.91 ", 1)})
    shutil.copy(ROOT / "configs/unemployment_rate.yaml", project.configs)
    [failed] = [outcome for outcome in project.ingest("unemployment_rate") if not outcome.ok]
    assert "count(DISTINCT rate)" in failed.reason
    counts = "count(unemployed), count(rate), count(women_rate), count(men_rate)"
    served = project.query(f"SELECT _release, {counts} FROM silver.unemployment_rate GROUP BY 1")
    assert served == [("2019-07", 42, 0, 0, 0)]
    assert "repeats the national rate" in cli("explain", "unemployment_rate", "--release", "2019-07", "--row", "2").out


@needs_corpus
def test_unemployment_tables_are_told_apart_by_their_columns(project, portal, ingest):
    files = {f"tabel_{n}.csv": real(f"anofm_somaj_{kind}_2024_03.csv") for n, kind in enumerate(UNEMPLOYMENT)}
    portal.publish("somajul-inregistrat-martie-2024", files)
    ingest(*(f"unemployment_{name}" for name in UNEMPLOYMENT.values()))
    for name in UNEMPLOYMENT.values():
        assert project.query(f"SELECT count(*) FROM silver.unemployment_{name}") == [(42,)]


@needs_corpus
def test_vehicles_of_every_header(project, portal, ingest):
    years = ("2012", "2013", "2014")
    portal.publish(
        "parc-auto-romania", {f"parc-auto-{year}.csv": real(f"drpciv_parc_auto_{year}.csv") for year in years}
    )
    ingest("vehicle_registry")
    sums = dict(project.query("SELECT _release, sum(vehicles) FROM releases.vehicle_registry GROUP BY 1"))
    assert sums == {year: truth()[f"drpciv_parc_auto_{year}.csv"]["probes"][0]["sum"] for year in years}


def test_vehicles_leave_out_the_file_by_fuel(project, portal, ingest):
    header = ";JUDET;CATEGORIE_NATIONALA;CATEGORIE_COMUNITARA;MARCA;DESCRIERE_COMERCIALA;TOTAL_VEHICULE\n"
    rows = header + "1;CLUJ;AUTOTURISM;M1;VW;GOLF;1.250\n2;IASI;AUTOTURISM;M1;DACIA;LOGAN;30\n"
    portal.publish("parc-auto-romania")
    portal.upload("parc-auto-romania", "parc-auto-fara-combustibil.csv", rows, "Parc auto 2025 fără combustibil")
    portal.upload("parc-auto-romania", "parc-auto-cu-combustibil.csv", "VALUE_NAME", "Parc auto 2025 cu combustibil")
    ingest("vehicle_registry")
    assert project.query("SELECT county_plate, vehicles FROM silver.vehicle_registry") == [("CJ", 1250), ("IS", 30)]
    assert len(portal.downloads) == 1


@needs_corpus
@pytest.mark.parametrize("edition", ["2025_s1.csv", "2023_is_xlsx.csv", "cp1250.csv", "dbf_headers.csv"])
def test_siruta(project, portal, ingest, edition):
    files = {"siruta.csv": real(f"ins_siruta_{edition}"), "siruta-judete.csv": real("ins_siruta_judete.csv")}
    portal.publish("siruta_s1-2026", files)
    ingest("siruta")
    counts = project.query("SELECT count(*), sum(county_code), count(DISTINCT county_plate) FROM silver.siruta")
    assert counts == [(16978, 346714, 42)]


@needs_corpus
def test_schools(project, portal, ingest):
    portal.publish("retea-scolara-2024-2025", {"retea.xlsx": real("medu_retea_scolara_2024_2025.xlsx")})
    ingest("schools")
    counts = project.query("SELECT count(*), count(county_plate), min(_release) FROM silver.schools")
    assert counts == [(18200, 18200, "2024-2025")]


@needs_corpus
def test_postal_codes_from_three_sheets(project, portal, ingest):
    cities = (
        "Judet,Localitate,Tip artera,Denumire artera,Numar,Codpostal,SIRUTA,SIRSUP,NIV\n"
        "Cluj,Cluj-Napoca,Strada,Mare,nr. 1-T,400001,54984,54975,3"
    )
    sheets = {
        "Bucuresti": real("posta_coduri_bucuresti.csv").decode(),
        "Localitati peste 50.000 loc": cities,
        "Localitati sub 50.000 loc": real("posta_coduri_sate.csv").decode(),
    }
    workbook, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, text in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in csv.reader(text.splitlines()):
            sheet.append(row)
    workbook.save(saved)
    portal.publish("coduri-postale-romania", {"infocod-mai-2016.xls": saved.getvalue()})
    expected = {"postal_codes_bucharest": 12371, "postal_codes_cities": 1, "postal_codes": 13803}
    ingest(*expected)
    assert {name: project.query(f"SELECT count(*) FROM silver.{name}")[0][0] for name in expected} == expected
    assert project.query("SELECT siruta, parent_siruta FROM silver.postal_codes_cities") == [(54984, 54975)]


def test_companies_withhold_addresses(project, portal, ingest):
    header = (
        "DENUMIRE^CUI^COD_INMATRICULARE^DATA_INMATRICULARE^EUID^FORMA_JURIDICA^ADR_TARA^ADR_JUDET^ADR_LOCALITATE^"
        "ADR_DEN_STRADA^ADR_NR_STRADA^ADR_BLOC^ADR_SCARA^ADR_ETAJ^ADR_APARTAMENT^ADR_COD_POSTAL^ADR_SECTOR^"
        "ADR_COMPLETARE^WEB^TARA_FIRMA_MAMA"
    )
    address = "România^Cluj^Dej^Str. Ascunsă^7^^^^^405200^^^^"
    rows = [
        f'"EXEMPLU" SRL^18547290^J12/1/2006^13/02/2006^ROONRC.J12/1/2006^SRL^{address}',
        f"ATELIER DE PROBĂ PFA^0^F12/2/2010^14/08/2010 09:23:04^ROONRC.F12/2/2010^PFA^{address}",
        f'MODEL "UNU^0^C12/3/1991^01/03/1991^ROONRC.C12/3/1991^N/A^{address}',
    ]
    portal.publish(
        "firme-02-01-2026", {"od_firme.csv": "\ufeff" + "\r\n".join([header, *rows]), "od_stare_firma.csv": "x"}
    )
    ingest("companies")
    assert project.query("SELECT name, cui, legal_form, year(registered_on) FROM silver.companies") == [
        ('"EXEMPLU" SRL', "18547290", "SRL", 2006),
        ("ATELIER DE PROBĂ PFA", None, "PFA", 2010),
        ('MODEL "UNU', None, "N/A", 1991),
    ]
    assert "Ascuns" not in str(project.query("SELECT * FROM silver.companies"))


def test_a_company_whose_number_is_rewritten_is_the_same_company(project, portal, cli, ingest):
    header = "DENUMIRE^CUI^COD_INMATRICULARE^DATA_INMATRICULARE^EUID^FORMA_JURIDICA^ADR_TARA^ADR_JUDET^ADR_LOCALITATE"
    editions = {"01-02-2024": ("J40/15812/2017", "F5/7/2010"), "01-02-2025": ("J2017015812405", "F2010000007051")}
    for day, numbers in editions.items():
        rows = [f"FIRMA {number[0]}^0^{number}^13/02/2006^x^SRL^România^Cluj^Dej" for number in numbers]
        portal.publish(f"firme-{day}", {"od_firme.csv": "\n".join([header, *rows])})
    ingest("companies")
    assert portal.downloads == ["/dataset/firme-01-02-2025/download/od_firme.csv"]
    assert cli("ingest", "companies", "--backfill").code == 0
    keys = project.query("SELECT register_number, count(*) FROM releases.companies GROUP BY 1 ORDER BY 1")
    assert keys == [("F5/7/2010", 2), ("J40/15812/2017", 2)]


INDICATORS = """Active imobilizate - total|Active circulante - total, din care:|Stocuri|Creanțe|Casa și conturi la bănci
Cheltuieli în avans|Datorii|Venituri în avans|Provizioane|Capitaluri - total, din care:|Capital subscris vărsat
Patrimoniul regiei|Cifra de afaceri netă|Venituri totale|Cheltuieli totale|Profitul brut|Pierdere brută|Profitul net
Pierdere netă|Număr mediu de salariați""".replace("\n", "|").split("|")


def statements(form, year, indicators):
    """Two firms. Each amount is the indicator's place in INDICATORS, times 7 or 3."""
    header = "CUI,CAEN," + ",".join(f"I{number}" for number in range(1, 21))
    rows = [
        f"{cui},6201," + ",".join(str((INDICATORS.index(name) + 1) * scale) for name in indicators)
        for cui, scale in ((18547290, 7), (14399840, 3))
    ]
    legend = ["CUI;CUI", "CAEN;CAEN", *(f"{name};i{number}" for number, name in enumerate(indicators, 1))]
    return {f"web_{form}_an{year}.txt": "\n".join([header, *rows]), f"web_{form}_an{year}.csv": "\n".join(legend)}


def test_financial_statements_follow_each_years_legend(project, portal, ingest):
    reordered = INDICATORS[10:] + INDICATORS[:10]
    portal.publish("situatii_financiare2023", statements("bl_bs_sl", 2023, reordered))
    portal.publish("situatii_financiare_2024", statements("bl_bs_sl", 2024, INDICATORS))
    portal.publish("situatii_financiare_2024", statements("uu", 2024, reordered))
    portal.publish("situatii_financiare_2012", statements("bl_bs_sl", 2012, INDICATORS))
    ingest("financial_statements", "financial_statements_small")
    sums = "SELECT _release, sum(turnover), sum(employees) FROM silver.{} GROUP BY 1 ORDER BY 1"
    assert project.query(sums.format("financial_statements")) == [("2023", 130, 200), ("2024", 130, 200)]
    assert project.query(sums.format("financial_statements_small")) == [("2024", 130, 200)]
    assert len(portal.downloads) == 6


@needs_corpus
def test_financial_statements_by_the_real_legend_survive_a_correction_of_the_data(project, portal, ingest):
    files = statements("bl_bs_sl", 2023, INDICATORS)
    corrected = {"web_bl_bs_sl_an2023_actualizat.txt": files["web_bl_bs_sl_an2023.txt"].replace(",91,", ",95,")}
    legend = {"web_bl_bs_sl_an2023.csv": real("mf_legenda_bilant_bl_bs_sl_2023.csv")}
    portal.publish("situatii_financiare2023", files | legend)
    portal.publish("situatii_financiare2023_actualizat", corrected)
    ingest("financial_statements")
    assert project.query("SELECT sum(turnover), sum(net_loss) FROM silver.financial_statements") == [(134, 190)]
