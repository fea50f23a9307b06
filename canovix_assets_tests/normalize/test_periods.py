import pytest
from hypothesis import given
from hypothesis import strategies as st

from canovix_assets.normalize.periods import period_key, period_of_key, title_period
from canovix_assets_tests.seeded import examples

PERIODS = {
    "somajul-inregistrat-dcembrie-2021": "2021-12",
    "somajul-inregistrat-sepembrie-2019": "2019-09",
    "salarii-ianaurie-2021": "2021-01",
    "somajul-inregistrat-mai2020": "2020-05",
    "Şomajul înregistrat, Aprilie 2019": "2019-04",
    "plati ian. 2023": "2023-01",
    "buget pe anul 2021 februarie": "2021-02",
    "rata_2018_08.csv": "2018-08",
    "rata_202403.csv": "2024-03",
    "plati 09-2018": "2018-09",
    "firme-05-03-2025": "2025-03-05",
    "date 5.3.2025.xlsx": "2025-03-05",
    "onrc31072018": "2018-07-31",
    "od_firme_20260102.csv": "2026-01-02",
    "export_2024-03-15T10:00:00.csv": "2024-03-15",
    "până la data de 02mai2020": "2020-05-02",
    "web_bl_bs_sl_an2024.txt": "2024",
    "contracte 2019 T1": "2019-Q1",
    "contracte, trim. II, 2023": "2023-Q2",
    "achizitii-t-iii-2019": "2019-Q3",
    "vanzari_2024Q4.csv": "2024-Q4",
    "ianuarie - martie 2020": "2020-Q1",
    "siruta_s1-2026": "2026-S1",
    "semestrul al II-lea din anul 2016": "2016-S2",
    "semestrul I si II 2020": "2020",
    "rapoarte 01.01.2022 - 31.12.2022": "2022",
    "retea-scolara-2025-2026": "2025-2026",
    "POCA 2014-2020: plati, oct. 2016": "2016-10",
    "iunie 2019, actualizat la 11.07.2019": "2019-06",
    "platitori_actualizate_iunie_2021": "2021-06",
    "Permise 2015 (se actualizeaza anual, pana la 31 martie)": "2015",
    "Legea nr. 544-2001 în anul 2021": "2021",
    "rpl2021_t1_03_varste.xls": "2021",
    "tabel_10_2024.csv": "2024",
    "cele mai mari firme 2022": "2022",
    "2024/date.csv": "2024",
    "2024/03/date.csv": "2024-03",
    "2024/03/15/date.csv": "2024-03-15",
    "2024/Martie/date_2024.csv": "2024-03",
    "2019/trim. II.csv": "2019-Q2",
}
CODES = [
    *("batch2019x.csv", "batch2019.csv", "part-2001.csv", "caen_rev2.xlsx", "cp1250.csv", "RO2019A", "v2021"),
    *("legea-52-din-2003", "oug-20-2022", "000a8540-2016-436d-ad66-25351e087fc6", "martie.csv", "cod_123456.csv"),
]


@pytest.mark.parametrize(("name", "key"), PERIODS.items())
def test_reads_the_period(name, key):
    assert period_key(name) == key


@pytest.mark.parametrize("name", CODES)
def test_a_code_is_no_period(name):
    assert period_key(name) is None


@pytest.mark.parametrize("key", sorted(set(PERIODS.values())))
def test_a_key_reads_as_itself(key):
    assert period_key(key) == period_of_key(key).key == key


@pytest.mark.parametrize(
    ("title", "key"),
    [
        ("Recensământul 2021 > Populația la 1 decembrie 2021", "2021-12-01"),
        ("Plăți conform Legii 544/2001, trimestrul II 2023", "2023-Q2"),
        ("Șomeri în mai 2024 față de mai 2023", None),
        ("Bugetul pe 2024 față de 2023", None),
        ("Bugetul pe 2023, tipărit la 05.02.2024", None),
    ],
)
def test_a_title_dates_its_table_only_if_it_names_one_period(title, key):
    assert title_period(title) == (key and period_of_key(key))


WORDS = ["2020", "2024", "1999", "31", "02", "0", "4", "mai", "dec", "t", "s", "iv", "sem", "luna", "/", "ş", "²", "٣"]


@examples(300)
@given(st.lists(st.sampled_from(WORDS), max_size=8), st.sampled_from(["", "-", " "]))
def test_any_name_gives_a_key_that_starts_with_a_year_or_none(words, gap):
    key = period_key(gap.join(words))
    assert key is None or 1949 <= int(key[:4]) < 2050
