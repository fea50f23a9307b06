from pathlib import Path

import pyarrow as pa
import pytest

from canovix_assets.config.columns import Column
from canovix_assets.errors import Refused
from canovix_assets.semantics.transforms import build_transform

# Made-up codes, in the shape of the real list.
PLACES = [
    (10, "JUDEŢUL CLUJ", 1, 1),
    (1100, "MUNICIPIUL TÂRGU NOU", 10, 2),
    (1101, "TÂRGU NOU", 1100, 3),
    (1102, "DEALU", 1100, 3),
    (1200, "SĂLIŞTEA", 10, 2),
    (1201, "SĂLIŞTEA", 1200, 3),
    (1202, "DEALU", 1200, 3),
    (1203, "SATU MIC", 1200, 3),
    (20, "JUDEŢUL IAŞI", 1, 1),
    (2100, "SĂLIŞTEA", 20, 2),
    (2101, "SĂLIŞTEA", 2100, 3),
    (40, "MUNICIPIUL BUCUREŞTI", 1, 1),
    (4100, "MUNICIPIUL BUCUREŞTI", 40, 2),
    (4103, "BUCUREŞTI SECTORUL 3", 4100, 3),
]
SIRUTA = pa.table(list(zip(*PLACES, strict=True)), names=["siruta", "name", "parent_siruta", "level"])


def code(name, *within, level="locality", siruta=SIRUTA):
    column = Column(name="code", from_="place", canonical="locality", level=level)
    transform = build_transform(column, Path(), {"siruta": siruta}.get)
    return transform(pa.array([name], pa.string()), pa.array(within) if within else None)[0].as_py()


@pytest.mark.parametrize(
    ("name", "within", "village", "uat"),
    [
        ("Târgu Nou", "Jud. Cluj", "1101", "1100"),
        ("TIRGU-NOU", "CJ", "1101", "1100"),
        ("Mun. Tg. Nou", "CJ", "1101", "1100"),
        ("S?li?tea", "Iasi", "2101", "2100"),
        ("Satu Mic", "CJ", "1203", "1200"),
        ("Comuna Satu Mic", "CJ", None, None),
        ("Dealu", "CJ", None, None),
        ("Dealul (Săliștea)", "CJ", "1202", "1200"),
        ("Com. Săliștea, sat Dealu, jud. Cluj", "CJ", "1202", "1200"),
        ("Dealu", 1100, "1102", "1100"),
        ("Siliștea", "CJ", None, None),
        ("Săliștea, jud. Iași", "CJ", None, None),
        ("Satu Mic", "IS", None, None),
        ("Satu Mic", "Ungaria", None, None),
        ("Satu Mic", None, None, None),
        ("Sector 3", "B", "4103", "4103"),
        ("București, Sectorul 3", "Mun. Buc.", "4103", "4103"),
        ("Municipiul Bucuresti", "B", "4100", "4100"),
        ("-", "CJ", None, None),
        (None, "CJ", None, None),
    ],
)
def test_a_place_is_found_only_when_one_fits(name, within, village, uat):
    assert (code(name, within), code(name, within, level="uat")) == (village, uat)


def test_with_no_county_a_name_must_be_alone_in_the_country():
    assert [code("Satu Mic"), code("Săliștea"), code("Săliștea, jud. Iași")] == ["1203", None, "2101"]


@pytest.mark.parametrize(("siruta", "way_out"), [(None, "canovix ingest siruta"), (SIRUTA.drop("level"), "'level'")])
def test_without_the_list_of_places_the_way_out_is_named(siruta, way_out):
    with pytest.raises(Refused, match=way_out):
        code("Dealu", siruta=siruta)
