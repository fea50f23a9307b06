import numpy as np
import pytest

from canovix_assets.config.table import Format
from canovix_assets.layout.table import locate
from canovix_assets_tests.layout.drawing import located, paths, sheet_of

#: Each with the row of its grand total.
TABLES = {
    "unlabelled, with rates": (
        """
        H Zona|Șomeri|Rata|Rata femei|Salariu mediu
        T ÎN ȚARĂ|6007|3,1|2,9|4410
        d Alba|2546|3,9|3,6|4102
        d Arad|1361|1,4|1,7|4388
        d Cluj|2100|1,2|1,1|5930
        """,
        2,
    ),
    "rounded": (
        """
        H Cultura|Mii ha|Mii tone
        d Grâu|2168,7|8684,2
        d Orz|425,9|1706,6
        d Porumb|2431,1|8037,1
        T Cereale|5025,6|18428,0
        """,
        5,
    ),
    "with suppressed cells": (
        """
        H Zona|Persoane|Greci|Cehi|Ruteni
        T ALBA|32594|14|7|*
        d Aiud|21307|*|3|*
        d Abrud|4360|9|*|-
        d Zlatna|6927|*|*|-
        """,
        2,
    ),
    "labelled and slightly off": ("H Județ|Ferme\n d Alba|412\n d Arad|173\n d Cluj|529\n T Total ferme|1120", 5),
    "only a label, over rates": ("H Județ|Rata\n T Total țară 1)|3,1\n d Alba|3,9\n d Arad|1,4", 2),
    "stated at both ends": ("H Județ|Ferme\n T Total|585\n d Alba|412\n d Arad|173\n T TOTAL|585", 2),
    "with no label at all": ("H Firma|Plătit|Rest\n d Alfa|1204,50|310\n d Beta|87,15|46\n T |1291,65|356", 4),
    "with negative amounts": (
        "H Luna|Sold\n d Mai|-4120,35\n d Iunie|9733,10\n d Iulie|-529,40\n T Trimestru|5083,35",
        5,
    ),
    "with grouped digits": ("H Județ|Ferme|Rata\n d Alba|1.412|3.5\n d Arad|973|1.25\n T România|2.385|2.1", 4),
    "a count in words": ("H Nr.|Firma|Oraș|Tip\n d 1|Alfa|Dej|SRL\n d 2|Beta|Cluj|SA\n T |Total: 2 firme", 4),
    "small subtotals that say so": (
        """
        H Județ|Oraș|Spitale
        d Alba|Aiud|1
        d Alba|Blaj|2
        T Total Alba||3
        d Arad|Ineu|1
        T Total Arad||1
        d Cluj|Dej|2
        d Cluj|Turda|2
        T Total Cluj||4
        T Total||8
        """,
        10,
    ),
    "a subtotal with an error among sound ones": (
        """
        H Comuna|Ferme
        d Bistra|412
        d Ciugud|173
        T Total Alba|585
        d Șiria|290
        d Vinga|77
        T Total Arad|467
        d Aiton|529
        d Baciu|61
        T Total Cluj|590
        """,
        None,
    ),
    "a group called total that has no rows of its own": (
        """
        H Drog|Ambulator|Internare
        T Opioide (Total)|611|317
        d Heroină|583|286
        d Metadonă|28|31
        T Sedative (Total)|37|44
        d Barbiturice|12|3
        d Altele|25|41
        d Canabis (Total)|1456|247
        T TOTAL|2104|608
        """,
        9,
    ),
    "the grand total above and subtotals below": (
        """
        H Comuna|Ferme|Ha
        T TOTAL|952|9170
        d Bistra|412|3310
        d Ciugud|173|1207
        T Alba|585|4517
        d Șiria|290|4046
        d Vinga|77|607
        T Arad|367|4653
        """,
        2,
    ),
    "a budget in chapters": (
        """
        H Denumire|Cod|Prevederi|Plăți
        T TOTAL CHELTUIELI|49.02|98412|87305
        T CHELTUIELI CURENTE|01|81209|75111
        T TITLUL I PERSONAL|10|60117|58020
        d Salarii|10.01|55310|53907
        d Contribuții|10.03|4807|4113
        T TITLUL II BUNURI|20|21092|17091
        d Utilități|20.01|14385|12760
        d Reparații|20.02|6707|4331
        T CHELTUIELI DE CAPITAL|70|17203|12194
        T TITLUL XIII ACTIVE|71|17203|12194
        d Construcții|71.01|17203|12194
        """,
        2,
    ),
    "din care, for only some": (
        """
        H Indicator|2022|2023
        d Impozite|55310|53907
        T din care: pe clădiri|20114|21377
        d Taxe|4807|4113
        d Amenzi|913|1266
        T Venituri proprii|61030|59286
        """,
        6,
    ),
    "din care, for all": (
        """
        H Indicator|2022|2023
        T Elevi|55310|53907
        d din care: urban|30114|31377
        d rural|25196|22530
        """,
        2,
    ),
    "set in, for only some": (
        """
        H Țara|Export|Import
        T Lume|92117|118020
        d Europa|80310|101907
        T   Germania|20114|23377
        T   Italia|9807|11113
        d Asia|11807|16113
        T   China|913|7266
        """,
        2,
    ),
    "a value of a column in a long table": (
        """
        H Județ|Sex|An|Valoare
        T TOTAL|Total|2022|1952
        T TOTAL|Total|2023|2071
        T TOTAL|Masculin|2022|1102
        T TOTAL|Masculin|2023|1160
        T TOTAL|Feminin|2022|850
        T TOTAL|Feminin|2023|911
        T Alba|Total|2022|785
        T Alba|Total|2023|843
        d Alba|Masculin|2022|412
        d Alba|Masculin|2023|437
        d Alba|Feminin|2022|373
        d Alba|Feminin|2023|406
        T Arad|Total|2022|1167
        T Arad|Total|2023|1228
        d Arad|Masculin|2022|690
        d Arad|Masculin|2023|723
        d Arad|Feminin|2022|477
        d Arad|Feminin|2023|505
        """,
        None,
    ),
    "a short summary above the detail": (
        """
        H Zona|Persoane|Copii
        T ROMÂNIA|21460|3727
        T Urban|12203|1845
        T Rural|9257|1882
        d Alba|3259|560
        d Arad|4101|702
        d Bihor|5512|941
        d Cluj|3419|636
        d Dolj|2447|395
        d Sibiu|2722|493
        """,
        2,
    ),
    "round subtotals that the grand total confirms": (
        "H Loc|Suma\n T Alba|570\n d Aiud|500\n d Blaj|70\n T Cluj|1230\n d Dej|900\n d Turda|330\n T Total|1800",
        8,
    ),
    "a chance sum": ("H Comuna|Școli\n d Bistra|5\n d Ciugud|2\n d Aiton|3", None),
    "round amounts": ("H Club|Grant\n d Alfa|30000\n d Beta|10000\n d Gama|20000", None),
    "multiples of one price": (
        """
        H Ferma|Capete|Subvenție|Cu TVA
        d Alfa|7|2461,97|2929,74
        d Beta|3|1055,13|1255,60
        d Gama|4|1406,84|1674,14
        """,
        None,
    ),
    "multiples of a rounded price": ("H Ferma|Subvenție\n d Alfa|2461,99\n d Beta|1055,14\n d Gama|1406,85", None),
    "equal neighbours": ("H Post|Brut|Net\n d Referent|5733|3354\n d Inspector|5733|3354\n d Șofer|4107|2403", None),
    "firms called Total": (
        """
        H Nr.|Firma|Cifra
        d 1|Total Construct|5400
        d 2|Alfa|3100
        d 3|Beta|2300
        d 4|Gama|77
        d 5|TOTAL S.R.L.|9877
        """,
        None,
    ),
    "Romania among countries": (
        "H Țara|Șomaj|Populație\n d România|5,4|19051\n d Bulgaria|4,3|6447\n d Ungaria|4,1|9597",
        None,
    ),
    "indicators called totals": (
        "H Indicator|2022|2023\n d Total venituri|9120|9733\n d Total salariați|41|44\n d Profit|310|502",
        None,
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_totals_are_set_aside_and_data_is_not(name):
    drawing, grand_total = TABLES[name]
    assert located(drawing).grand_total == grand_total


def test_regions_within_macroregions_become_the_section():
    table = located(
        """
        H Zona|Persoane|Femei
        T ROMÂNIA|38310|19702
        .
        T MACROREGIUNEA 1|14912|7630
        T NORD-VEST|8931|4577
        d Bihor|5512|2841
        d Cluj|3419|1736
        T CENTRU|5981|3053
        d Alba|3259|1660
        d Sibiu|2722|1393
        .
        T MACROREGIUNEA 2|6229|3177
        T NORD-EST|6229|3177
        d Iași|6229|3177
        .
        d BUCUREȘTI|17169|8895
        """
    )
    first = ["MACROREGIUNEA 1 > NORD-VEST"] * 2 + ["MACROREGIUNEA 1 > CENTRU"] * 2
    assert paths(table) == [*first, "MACROREGIUNEA 2 > NORD-EST", None]
    assert table.grand_total == 2


def test_a_second_breakdown_of_one_indicator_is_not_added_to_the_first():
    located(
        """
        H Indicator|2022|2023
        d Școli|412|409
        d Profesori|7310|7288
        d Autobuze|96|103
        T Elevi|55310|53907
        d urban|30114|31377
        d rural|25196|22530
        T fete|27041|26118
        T băieți|28269|27789
        """
    )


def _random_columns(random, kind, rows):
    counts = random.geometric(0.3, rows)
    return {
        "small counts": [counts],
        "several small counts": [counts, random.poisson(1, rows), random.poisson(2, rows)],
        "a heavy tail": [np.rint(random.lognormal(3, 2.5, rows)).astype(int)],
        "amounts": [np.round(random.lognormal(7, 1.5, rows), 2)],
        "priced quantities": [counts, np.round(counts * 351.713, 2), np.round(counts * 351.713 * 1.19, 2)],
        "a few tariffs": [random.choice([137, 274, 411, 1250, 1387], rows)],
        "columns that move together": [
            np.rint(size * random.normal(1, 0.01, rows)) for size in [random.lognormal(8, 1, rows)] * 6
        ],
        "each row twice": [np.repeat(random.integers(1000, 99999, rows // 2), 2) for _ in range(3)],
    }[kind]


KINDS = ("small counts", "several small counts", "a heavy tail", "amounts", "priced quantities", "a few tariffs")


@pytest.mark.parametrize("kind", [*KINDS, "columns that move together", "each row twice"])
@pytest.mark.parametrize(("rows", "tables"), [(12, 10), (200, 4), (20_000, 1)])
def test_chance_makes_no_totals(kind, rows, tables):
    random = np.random.default_rng(rows)
    for _ in range(tables):
        columns = _random_columns(random, kind, rows)
        header = ["nume", *(f"valoare {number}" for number in range(len(columns)))]
        body = [[f"loc {number}", *values] for number, values in enumerate(zip(*columns, strict=True))]
        assert not locate(sheet_of([header, *body]), Format()).set_aside


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("is_above", [True, False])
def test_every_unlabelled_subtotal_of_a_long_list_is_found(width, is_above):
    random = np.random.default_rng(width)
    rows, totals = [["loc", *(f"valoare {number}" for number in range(width))]], []
    for county in range(42):
        amounts = np.rint(random.lognormal(7, 1, (random.integers(1, 90), width))).astype(int)
        group = [[f"comuna {county}.{number}", *values] for number, values in enumerate(amounts)]
        group.insert(0 if is_above else len(group), [f"zona {county}", *amounts.sum(axis=0)])
        totals.append(len(rows) + (1 if is_above else len(group)))
        rows += group
    assert list(locate(sheet_of(rows), Format()).set_aside) == totals


def test_a_weak_subtotal_between_proven_ones_is_found():
    random, rows, totals = np.random.default_rng(1), [["loc", "valoare"]], []
    for county in range(30):
        amounts = random.integers(1000, 90_000, 12) if county != 14 else [1200, 300, 500]
        totals.append(len(rows) + 1)
        rows += [[f"zona {county}", sum(amounts) + (county == 14) * 9], *([f"comuna {n}", n] for n in amounts)]
    assert list(locate(sheet_of(rows), Format()).set_aside) == totals
