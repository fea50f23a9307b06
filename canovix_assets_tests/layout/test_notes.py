import pytest

from canovix_assets_tests.layout.drawing import located, paths

BODIES = {
    "signatures": """
        H Nr. crt.|Operator|Localitate|Capacitate
        d 1|Alfa SRL|Aiud|410
        d 2|Beta SA|Blaj|733
        .
        N |Director general,||Întocmit,
        N |Ion Exemplu||Ana Exemplu
        N |Data:|12.03.2024
        """,
    "signatures with no gap": """
        H Operator|Localitate|Capacitate
        d Alfa SRL|Aiud|410
        d Beta SA|Blaj|733
        N Primar,||Secretar,
        N Ion Exemplu||Ana Exemplu
        """,
    "signatures under text": """
        H Operator|Localitate|Domeniu
        d Alfa SRL|Aiud|apă
        d Beta SA|Blaj|sol
        .
        N Director,||Întocmit,
        N Ion Exemplu||Ana Exemplu
        """,
    "a director among the staff": """
        H Funcția|Grad|Salariu
        d Consilier|I|7410
        d Referent|II|5733
        d Director|II|
        """,
    "a director with no values": "H Functie|Grad|Salariu\n d Consilier|I|7410\n d Referent|II|5733\n d Director",
    "a source of funds with no values": """
        H Finantare|2022|2023
        d Buget de stat|7410|100
        d Buget local|5733|200
        d Sursa externa
        """,
    "a count of the rows": "H Firma|Suma\n d Alfa|410\n d Beta|733\n N Nr. inregistrari|2",
    "the date of an export": "H Firma|Oras|Suma\n d Alfa|Dej|410\n d Beta|Cluj|733\n N Data generarii|12.03.2024",
    "a source with no colon": "H Județ|Ferme|Ha\n d Alba|41|1203\n d Arad|17|866\n N Sursa APIA",
    "a count of something else": "H Indicator|Valoare\n d Cereri|410\n d Avize|733\n d Nr. înregistrări|96",
    "signed under posts": "H Funcția|Grad|Brut\n d Primar|I|13520\n d Consilier|II|7410\n N Primar,\n N Ion Exemplu",
    "a legend": """
        H Județ|Ferme|Hectare
        d Alba|41|1203
        d Arad|*|866
        N *|date confidențiale
        N 1) Inclusiv pășunile
        """,
    "numbered footnotes": """
        H Nr.|Județ|Ferme|Hectare
        d 1|Alba|41|1203
        d 2|Arad|17|866
        .
        N 1|Date provizorii
        N 2|Fără pășuni
        """,
    "numbered footnotes, then signatures": """
        H Județ|Ferme|Hectare
        d Alba|41|1203
        d Arad|17|866
        d Cluj|52|390
        .
        N 1|Date provizorii
        .
        N Director,||Întocmit,
        N Ion Exemplu||Ana Exemplu
        """,
    "a source in a table of two columns": "H Județ|Ferme\n d Alba|41\n d Arad|\n d Cluj|9\n d Dolj|\n N Sursa: APIA",
    "records with no values": """
        H Județ|Ferme|Hectare
        d Alba|41|1203
        d Arad||
        d Cluj|-|-
        d Dolj|17|866
        d Gorj||
        """,
    "a record after a gap": "H Județ|Oraș|Ferme\n d Alba|Aiud|41\n d Arad|Ineu|17\n .\n d Cluj|Dej|",
    "a record with words for its values": """
        H Județ|Cazuri|Decese
        d Alba|41|3
        d Arad|nu a raportat|nu a raportat
        d Cluj|77|9
        d Dolj|sub 5|lipsă
        d Gorj|12|1
        d Olt|30|2
        d Sibiu|nu a raportat|
        """,
    "printed pages": """
        . Lista fermelor
        H Județ|Ferme|Hectare
        H A|1|2
        d Alba|41|1203
        d Arad|17|866
        N Pagina 1 din 2
        .
        N Lista fermelor
        R Județ|Ferme|Hectare
        R A|1|2
        d Cluj|52|390
        N Pagina 2 din 2
        """,
    "records that were never split": """
        H Firma|Oraș|Cifra
        d ALFA SRL;DEJ;410
        d Beta|Cluj|733
        d Gama Distribuție și Logistică SRL;Huedin;90312
        """,
    "sums left below the total": "H Județ|Ferme|Ha\n d Alba|41|1203\n d Arad|17|866\n T Total|58|2069\n N |57",
    "odd records after gaps": """
        H Nr.|Firma|Oraș|Tip
        d 1|Alfa|Dej|SRL
        .
        d 1 bis|Beta|Cluj|SRL
        d 2|Gama|Huedin|SA
        d 3|Delta|Turda|SRL
        """,
    "a sparse list of words": "H Cult|Eparhie|Note\n d ortodox\n d ortodox|Alba\n d reformat\n d catolic|Iași",
    "a first record with only its name": "H Firma|Oraș|Cifra\n d Alfa\n d Beta|Dej|41\n d Gama|Cluj|7",
    "keys with no values": "H cod|nume|suma\n d k11\n d k8|Alfa|1.5\n d k0\n d k2|Beta|0.25",
    "the header again, in capitals": "H firma|n\n d Alfa|10\n R FIRMA|N\n d Beta|31",
    "spaced": "H Firma|Oraș|CUI" + "\n .\n d Alfa|Dej|41" * 6 + "\n .\n d Beta|nou|în curs\n .\n d Gama|Dej|7",
    "a secret salary": "H Funcția|Nume|Salariu\n d Referent|Pop|100\n d Director general|Rus|confidențial",
    "a key to the marks": "H Județ|2022|2023\n d Alba|1204|1377\n d Arad|2011|2260\n N p : date provizorii",
    "sparse codes": "d 5000.01.01\n d 5037.02|X-1\n d 5074.03\n .\n d 6100.03.01|X-2\n d 5481.05|X-7",
    "a rate among indicators": "H Indicator|Valoare\n d PIB|1409\n d Export|910\n .\n d Curs de schimb|4,93",
    "a rate for each year": "H Denumire|2022|2023\n d PIB|1409|1605\n d Export|910|77\n .\n d Curs euro|4,93|4,95",
    "a loss on the exchange": "H Cheltuiala|Suma\n d Salarii|1409\n d Chirii|910\n .\n d Curs de schimb|312",
    "the rate of the amounts": "H Firma|Suma\n d Alfa|1409\n d Beta|910\n d Gama|12\n .\n N Curs euro|4,9746",
    "a rate with its day": "H Firma|Lei|Euro\n d Alfa|1409|285\n d Beta|910|184\n .\n N Curs euro|31.12.2023|4,97",
    "a rate under the total": "H Indicator|Suma\n d Taxe|1409\n d Chirii|910\n T Total|2319\n .\n N Curs BNR|4,93",
    "work that reads as a signature": "H Lucrare|Suma\n d Pod|1409\n d Drum|910\n .\n d Elaborat studiu|12000",
    "a signature with a number": "H Firma|Suma\n d Alfa|1409\n d Beta|910\n d Gama|33\n .\n N Întocmit Ion Pop|1234",
    "a source with its year": "H Firma|Suma\n d Alfa|1409\n d Beta|910\n d Gama|33\n .\n N Sursa INS|2023",
    "a source of funds": "H Finanțare|Lei|Euro\n d Buget|1409|285\n d Credite|910|184\n .\n d Sursa A|40",
    "items numbered as footnotes": "H Venit|Lei|Euro\n d 1) Taxe|1409|285\n d 2) Chirii|910|184\n d 3) Dobânzi",
    "a footnote in two cells": "H Firma|Oraș|Suma\n d Alfa|Dej|1409\n d Beta|Cluj|910\n N * Date provizorii|Dej",
    "the next number": "H Nr.|Firma|Oraș|Suma\n d 1|Alfa|Dej|410\n d 2|Beta|Cluj|733\n .\n d 3|Gama",
    "a telephone bill": "H Cheltuiala|Suma\n d Salarii|1409\n d Chirii|910\n d Apă|33\n .\n d Telefon|12500.50",
    "a date alone": "H Firma|Oraș|Suma\n d Alfa|Dej|410\n d Beta|Cluj|733\n .\n N 12.03.2024",
    "a link": "H Firma|Oraș|Suma\n d Alfa|Dej|410\n d Beta|Cluj|733\n N https://example.org/date",
    "a key to the codes": "H Firma|Tip|Suma\n d Alfa|CJ|410\n d Beta|CL|733\n .\n N Legendă\n N CJ|consiliu județean",
    "a balance below the total": """
        H Nr.|Firma|Oraș|Suma
        d 1|Alfa|Dej|410
        d 2|Beta|Cluj|733
        T |Total||1143
        .
        N |Disponibil||2945
        """,
    "votes below the signatures": """
        H Firma|Suma
        d Alfa|410
        d Beta|733
        d Gama|9
        .
        N Președinte,|Secretar,
        N Ion Exemplu|Ana Exemplu
        N Voturi pentru|11
        """,
    "a note among the records": "H Județ|Ferme|Ha\n d Alba|41|1203\n N * revizuit\n d Arad|17|866",
}


@pytest.mark.parametrize("name", BODIES)
def test_rows_that_are_not_records(name):
    assert not located(BODIES[name]).sections


def test_section_labels_nest_into_a_path():
    table = located(
        """
        H Unitate|Paturi|Medici
        N JUDEȚUL ALBA
        N Urban:
        d Spitalul Aiud|210|31
        d Spitalul Blaj|187|26
        N Rural:
        d Centrul Bistra|15|2
        N JUDEȚUL ARAD
        N Urban:
        d Spitalul Ineu|140|19
        """
    )
    assert paths(table) == ["JUDEȚUL ALBA > Urban"] * 2 + ["JUDEȚUL ALBA > Rural", "JUDEȚUL ARAD > Urban"]


def test_a_label_that_a_column_repeats_makes_no_section():
    table = located(
        """
        H Județ|Comuna|Ferme
        N Județul Alba
        d Alba|Bistra|41
        d Alba|Ciugud|17
        N Județul Cluj
        d Cluj|Aiton|52
        """
    )
    assert not table.sections


def test_a_label_and_its_subtotal_are_said_once():
    table = located(
        """
        H Nr.|Comuna|Ferme|Hectare
        N Județul Alba
        d 1|Bistra|41|1203
        d 2|Ciugud|17|866
        T |Total Alba|58|2069
        N Județul Cluj
        d 3|Aiton|52|390
        T |Total Cluj|52|390
        T |TOTAL GENERAL|110|2459
        """
    )
    assert paths(table) == ["Județul Alba", "Județul Alba", "Județul Cluj"]
    assert table.grand_total == 9


def test_a_merged_header_is_known_again_on_the_next_page():
    page = "\n H Județ|Ferme\n H |Mici|Mari\n d Alba|41|12"
    located(page + page.replace("H", "R").replace("Alba|41", "Arad|17"), merges="A1:A2 B1:C1 A4:A5 B4:C4")


def test_a_wrapped_label_is_joined_on_its_record():
    table = located(
        "H Cauza|Femei|Bărbați\n N Afecțiuni ale pielii și ale\n d țesutului moale|60|71\n d Alte cauze|5|9"
    )
    assert table.sheet.columns[0][2].as_py() == "Afecțiuni ale pielii și ale țesutului moale"


def test_a_table_of_two_columns_has_sections_where_their_words_say_so():
    table = located("H Comuna|Ferme\n N Județul Alba\n d Bistra|41\n d Ciugud\n d Blaj|9\n N Județul Cluj\n d Aiton|5")
    assert paths(table) == ["Județul Alba"] * 3 + ["Județul Cluj"]


def test_a_record_with_words_for_its_value_opens_no_table_under_a_section_label():
    section = "\n .\n N Județul {}\n d Alfa|SRL|{}\n d Beta|SA|733\n d Gama|SRL|9"
    table = located("H Firma|Forma|CUI" + section.format("Alba", 41) + section.format("Cluj", "radiată"))
    assert paths(table) == ["Județul Alba"] * 3 + ["Județul Cluj"] * 3


def test_a_label_inside_a_subtotal_does_not_end_the_one_above_it():
    table = located(
        """
        H Etnia|Persoane|Copii
        N URBAN
        T Ambele sexe|8931|1577
        N ETNIA
        d Români|5512|941
        d Maghiari|3419|636
        N RURAL
        T Ambele sexe|4354|811
        N ETNIA
        d Români|2671|487
        d Maghiari|1683|324
        """
    )
    assert [path.split(" > ")[0] for path in paths(table)] == ["URBAN", "URBAN", "RURAL", "RURAL"]


def test_a_label_that_is_copied_across_its_row_is_one_label():
    table = located(
        """
        . Plăți|Plăți|Plăți
        H Comuna|Mici|Mari
        N Județul Alba|Județul Alba|Județul Alba
        d Bistra|41|12
        d Ciugud|17|9
        N Județul Cluj|Județul Cluj|Județul Cluj
        d Aiton|5|77
        """
    )
    assert (table.title, paths(table)) == ("Plăți", ["Județul Alba", "Județul Alba", "Județul Cluj"])
    located("H Județ|Reședința|Oraș\n d Arad|Arad|Arad\n d Alba|Alba Iulia|Aiud\n d Cluj|Cluj-Napoca|Dej")
