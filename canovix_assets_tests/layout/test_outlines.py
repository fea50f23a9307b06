"""Rows inside other rows, as the words, the indents or the numbering show them."""

import pytest

from canovix_assets_tests.layout.drawing import located

TABLES = {
    "sectors with no city": "H Județ|Spitale\n d Olt|4\n d Satu Mare|5\n d Sector 1|2\n d Sector 2|3\n d Sibiu|9",
    "a county that is named once": "H Județ|Oraș|Școli\n d Alba|Aiud|5\n d |Blaj|2\n d |Cugir|3\n d Arad|Ineu|9",
    "a budget whose totals have codes": """
        H Denumire|Cod|Plan
        T TOTAL VENITURI|00.01|5200
        d Impozite|07.02|4200
        d Subvenții|42.02|1000
        T TOTAL CHELTUIELI|49.02|5000
        d Personal|10|3500
        d Bunuri|20|1500
        """,
    "din care, with no total": """
        H Indicator|2022|2023
        d Impozite|55310|53907
        T din care: pe clădiri|20114|21377
        d Taxe|4807|4113
        d Amenzi|913|1266
        """,
    "din care, set in": """
        H Indicator|2022|2023
        d Impozite|55310|53907
        T   din care: pe clădiri|20114|21377
        T   pe teren|10114|11377
        d Taxe|4807|4113
        d Amenzi|913|1266
        """,
    "din care, on a row of its own": """
        H Indicator|2022|2023
        d Impozite|55310|53907
        N din care:
        T - pe clădiri|20114|21377
        T - pe teren|10114|11377
        d Taxe|4807|4113
        d Amenzi|913|1266
        """,
    "din care, closing the label above": """
        H Indicator|2022|2023
        d Impozite, din care:|55310|53907
        T - pe clădiri|20114|21377
        T - pe teren|10114|11377
        d Taxe|4807|4113
        d Amenzi|913|1266
        """,
    "din care, under each record": """
        H Judet|Someri
        d Alba|5310
        T din care femei|2114
        d Arad|4807
        T din care femei|2001
        d Cluj|9130
        T din care femei|4400
        """,
    "din care, as all of the table": """
        H Categorie|Numar
        T Total, din care:|5310
        d Tineri|2114
        d Romi|807
        d Femei|1130
        """,
    "din care, under the last total": """
        H Judet|Ferme|Ha
        d Alba|412|3310
        d Arad|173|1207
        d Cluj|100|1000
        T TOTAL|685|5517
        T din care: ecologice|51|402
        """,
    "din care, under the first total": """
        H Judet|Ferme|Ha
        T TOTAL|685|5517
        T din care: ecologice|51|402
        d Alba|412|3310
        d Arad|173|1207
        d Cluj|100|1000
        """,
    "small chapters": """
        H Cod|Loc|Scoli
        T 1|Zona mare|5
        d 1.1|Aiud|4
        d 1.2|Blaj|1
        T 2|Zona mica|7
        d 2.1|Dej|2
        d 2.2|Turda|5
        """,
    "small, with their rows set in": """
        H Loc|Scoli
        T Zona mare|5
        d   Aiud|4
        d   Blaj|1
        T Zona mica|7
        d   Dej|2
        d   Turda|5
        """,
    "small, between blank rows": """
        H Loc|Scoli
        d Aiud|4
        d Blaj|1
        T Zona mare|5
        .
        d Dej|2
        d Turda|5
        T Zona mica|7
        """,
    "small, with no serial number": """
        H Nr|Loc|Scoli
        T |Zona mare|5
        d 1|Aiud|4
        d 2|Blaj|1
        T |Zona mica|7
        d 3|Dej|2
        d 4|Turda|5
        """,
    "a city and its sectors": """
        H Judet|Someri
        d Alba|5310
        d Arad|4807
        T Bucuresti|312
        d Sector 1|40
        d Sector 2|61
        d Sector 3|70
        d Sector 4|41
        d Sector 5|52
        d Sector 6|48
        d Cluj|9130
        d Dolj|7130
        """,
    "a quarter": "H Perioada|Cereri\n d Ianuarie|12\n d Februarie|9\n d Martie|14\n T Trim. I|35",
    "sums that give their formula": """
        H Indicator|Rd|Suma
        T Venituri totale (rd.2+rd.3)|1|90
        d Venituri din exploatare|2|70
        d Venituri financiare|3|20
        T Cheltuieli totale (rd.5+rd.6)|4|60
        d Cheltuieli de exploatare|5|50
        d Cheltuieli financiare|6|10
        """,
    "sums brought forward": """
        H Luna|Ziua|Suma|Explicatii
        T Subtotal 10.01.01||120450,00
        d martie|9|40211,00|salarii
        d martie|10|1507,00|impozit
        T Total 10.01.01||162168,00
        T Subtotal 10.01.05||8120,00
        d martie|9|3011,00|spor
        T Total 10.01.05||11131,00
        """,
    "a record equal to the unlabelled subtotal before it": """
        H Loc|Valoare
        d Aiud|1201
        d Blaj|4302
        T |5503
        d Ineu|5503
        d Lipova|3011
        d Pecica|2207
        T |10721
        d Dej|6001
        d Turda|2002
        T |8003
        """,
    "a share after the total": """
        H Judet|Ferme|Ha
        d Alba|412|3310
        d Arad|173|1207
        T TOTAL|585|4517
        T % din total|12,5|9,1
        """,
    "a total with a serial number": """
        H Nr|Unitate|Paturi
        d 1|Aiud|21
        d 2|Blaj|18
        d 3|Cugir|9
        T 4|Total judetul Alba|48
        """,
    "totals of rows that are mixed together": """
        H Loc|Mediu|Pop
        d Aiud|U|21307
        d Bistra|R|4540
        d Blaj|U|17816
        d Ciugud|R|3048
        d Sona|R|4067
        T Total urban||39123
        T Total rural||11655
        T Total judet||50778
        """,
}


@pytest.mark.parametrize("name", TABLES)
def test_no_amount_is_served_twice(name):
    located(TABLES[name])
